#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/results.h"
#include "datasets/embedded.h"
#include "reports/plan/curve.h"
#include "reports/plan/observations.h"

namespace freshet {

/// The files of reports/results.
std::span<const EmbeddedFile> built_in_results();
/// Of these files or folders; the built-in ones if there are none.
std::vector<BenchResults> results_for_plan(const std::vector<std::string>& paths);

/// What each part of the work costs on local storage, fitted to one machine's results, for one format.
class Calibration {
 public:
  /// Uses the results of one machine: that of the `calibrate` scenario if it is among them, or else the first. Throws a
  /// usage error that names what they lack for files of about this size.
  Calibration(std::vector<BenchResults> results, DatasetFormat format, double file_bytes);

  const Machine& machine() const { return machine_; }
  bool is_of(const Machine& other) const { return other.cpu == machine_.cpu && other.threads == machine_.threads; }
  const std::string& commit() const { return commit_; }
  /// Where the results fell short, and what was done about it.
  const std::vector<std::string>& notes() const { return notes_; }

  /// A batch of next to no files, from its start until it is durable.
  Estimate commit_seconds() const { return commit_seconds_; }
  /// A whole `load` that finds nothing new among this many known files.
  Estimate scan_seconds(double files, unsigned cores, Cache cache) const;
  Estimate scan_cpu_seconds(double files, Cache cache) const;
  /// What one more file adds to a load.
  Estimate file_seconds(unsigned cores, Cache cache) const;
  /// A whole `load` of this many files into a new table.
  Estimate load_seconds(double files, unsigned cores, Cache cache) const;
  /// The share of a load's work that more cores do not shorten.
  Estimate serial_share() const { return load_share_; }
  /// A plan asks for no larger machine: on it a core would do less than half of what it does alone.
  unsigned most_useful_cores() const;

  /// The CPU time that a file takes on Spark, of the driver and of a worker. Absent if the results have no such load.
  std::optional<Estimate> spark_driver_seconds() const;
  std::optional<Estimate> spark_worker_seconds() const;

  Estimate ledger_bytes(double files) const;
  Estimate parquet_bytes(double files) const;
  /// The peak of a process that loads this many files in one run.
  Estimate memory_bytes(double files, unsigned cores) const;

 private:
  void fit_scans(const std::vector<Observation>& scans);
  void fit_loads(const std::vector<Observation>& loads);
  void add_load(const Observation& run);
  void fit_spark(std::vector<SparkObservation> loads, DatasetFormat format);
  Estimate on_cores(Estimate seconds, Estimate serial_share, unsigned cores) const;
  Basis basis_of(double files) const;

  double file_bytes_;
  Machine machine_;
  std::string commit_;
  std::vector<std::string> notes_;

  /// The seconds of a process that has next to nothing to do.
  double start_ = 0;
  Estimate commit_seconds_;
  Estimate load_share_;
  Estimate scan_share_;
  /// Of the load whose size of file is nearest to ours.
  double most_files_ = 0;
  double nearest_memory_ = 0;
  /// These are by Cache. The cold ones may be empty.
  std::array<Curve, 2> file_seconds_by_size_;
  std::array<Curve, 2> scan_seconds_by_files_;
  std::array<Curve, 2> scan_cpu_by_files_;
  Curve ledger_by_size_;
  Curve parquet_by_size_;
  Curve memory_by_files_;
  Curve driver_by_size_;
  Curve worker_by_size_;
};

}  // namespace freshet
