#pragma once

// A source's files as rows of one schema, for no table.
//
// The schema must stand before the first row goes out. A source that fits in memory is read whole at once, as a load
// would read it. A larger one is sampled, and then read under that schema a window at a time: small files together,
// and a large one alone and as it is parsed. What the schema has no place for is rescued.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/ingest/execute.h"
#include "engine/ingest/load.h"
#include "engine/ingest/reading/file_list.h"
#include "engine/ingest/reading/row_outlet.h"

namespace freshet {

struct SampleSettings {
  /// All of the source if it is unset.
  std::optional<uint64_t> bytes = 16 * kMiB;
};

/// What one reading of a source met.
struct RowsReport {
  static constexpr size_t kMostBadKept = 1000;

  struct Bad {
    std::string path;
    RejectedRecord record;
  };

  LoadSummary summary;
  /// The first of them.
  std::vector<Bad> bad;
  std::vector<Hold> holds;
  /// Whether a file that is held had given rows before it failed.
  bool has_partial_file = false;
};

class SourceRows {
 public:
  /// Lists the source and settles the schema. Throws as a load would.
  SourceRows(const LoadSettings& settings, const SampleSettings& sample, Progress& progress);
  SourceRows(const SourceRows&) = delete;

  const Type& type() const { return type_; }

  /// The files that are known to give no rows before any reading.
  const std::vector<Hold>& known_holds() const { return whole_ ? whole_->report.holds : list_.holds; }

  /// Gives all rows, by path and then by their place in the file, and says what became of the rest. `take` is called by
  /// one thread at a time. Any number of readings may run at once. Throws if the settings' limits are passed.
  RowsReport read(const std::function<void(PackedRows)>& take, Progress& progress) const;

 private:
  class Reading;

  bool read_whole(Progress& progress);
  void fix_schema(Evidence evidence);

  LoadSettings settings_;
  FileList list_;
  Job job_;
  Type type_;
  Evidence evidence_;

  /// Set if the source was read whole.
  struct Whole {
    std::vector<PackedRows> rows;
    RowsReport report;
  };
  std::optional<Whole> whole_;
};

}  // namespace freshet
