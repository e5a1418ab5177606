#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/call.h"
#include "engine/ingest/reading/source_rows.h"

namespace freshet {

/// A call of `read`: a source whose rows may be asked for any number of times, by any threads once it is open.
class SourceRead {
 public:
  /// Throws a usage error for an option that is not about choosing or reading files.
  SourceRead(const std::string& source, const std::vector<Keyword>& keywords);

  /// Lists the source and settles the schema. Throws if files are already known to be unreadable.
  Exit open(Front& front);
  const Type& type() const { return rows_->type(); }

  /// Gives all rows. Throws at the end if a file was unreadable, unless `ignoreCorruptFiles` lets it give no rows.
  Exit read(const std::function<void(PackedRows)>& take, Front& front);

  /// The summary of the last reading that ended, with its bad records and held files, as JSON; empty before any has.
  /// Throws what that reading threw.
  std::string report() const;

 private:
  void check_holds(const std::vector<Hold>& holds, bool has_partial_file) const;

  Arguments arguments_;
  bool skips_corrupt_files_ = false;
  std::optional<SourceRows> rows_;

  mutable std::mutex mutex_;
  std::string report_;
  std::optional<ShownError> failure_;
};

}  // namespace freshet
