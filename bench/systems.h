#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bench/results.h"
#include "bench/rounds.h"
#include "bench/workspace.h"
#include "engine/base/progress.h"

namespace freshet {

/// What `load --json` says of a run, and `watch --json` of a batch.
struct LoadReport {
  uint64_t files_loaded = 0;
  int64_t table_version = 0;
  double seconds = 0;
  uint64_t files_held = 0;
  uint64_t rows_written = 0;
  uint64_t rows_rescued = 0;
  uint64_t bad_records = 0;
  /// After `--profile`: `requests`, and one for each stage.
  std::vector<Figure> profile;
};

/// Throws if the line is no such report.
LoadReport read_load_report(const std::string& line);

/// What a table took of one `_source_file`.
struct CommittedFile {
  /// Of the first commit that brought any of it.
  int64_t version = 0;
  uint64_t rows = 0;
};
using CommittedFiles = std::unordered_map<std::string, CommittedFile>;

/// Knows which Freshet is measured, runs its peers, a process a run, and has Arrow check what each wrote.
class Systems {
 public:
  /// `program` is Freshet's, and `python` runs the adapters. Their scripts are put below `folder`.
  Systems(std::string program, std::string python, const std::string& folder, const Progress& progress);

  /// Says why the peer cannot run, if it cannot.
  SystemVersion probe_peer(const std::string& peer) const;
  /// Throws if output cannot be checked.
  SystemVersion probe_reader() const;

  /// Has a peer load the dataset in `source` into the new folder `output`. A run that fails gives a sample with a
  /// fault; one that the adapter declines, or that passes the limit, gives the reason. With an `endpoint`, the
  /// files are read from the BucketServer there.
  RunOutcome run_peer(const std::string& peer, const std::string& source, const std::string& output, Duration limit,
                      const std::string& endpoint = {}) const;

  /// Has a writer that is not ours put the dataset in `source` into the new folder `output` in another format, with a
  /// manifest. Throws if it fails.
  void convert(const std::string& source, const std::string& output, std::string_view format) const;

  /// The command that runs one of bench/peers.
  std::vector<std::string> script(const std::string& name, const std::vector<std::string>& arguments = {}) const;
  const std::string& program() const { return program_; }
  /// Sets the sample's counts, and adds a fault for each way in which `output` differs from all these datasets
  /// together.
  void check(std::vector<std::string> datasets, const std::string& output, BenchSample& sample) const;
  /// The same where there is no manifest, and only the count of rows is known.
  void check_rows(uint64_t rows, const std::string& output, BenchSample& sample) const;
  /// What the commits from version `first` on brought. Throws if it cannot tell.
  CommittedFiles commits_of_files(const std::string& table, int64_t first) const;

 private:
  /// Has bench/peers/checker.py do one of its tasks. The result is as if that had been a process of its own.
  ProcessResult ask_checker(const std::vector<std::string>& task) const;
  void read_output(const std::vector<std::string>& task, BenchSample& sample) const;

  std::string program_;
  std::string python_;
  Workspace workspace_;
  const Progress& progress_;
  /// It waits between checks, since starting Python and Arrow takes longer than most of them.
  mutable std::optional<RunningProcess> checker_;
};

}  // namespace freshet
