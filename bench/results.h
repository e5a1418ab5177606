#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/machine.h"
#include "bench/process.h"
#include "bench/statistics.h"
#include "datasets/manifest.h"

namespace freshet {

/// One thing that a run measured. bench/figure_names.h has the names that other code reads.
struct Figure {
  std::string name;
  double value = 0;
  std::string unit;
};

/// How the latencies of one run were spread.
struct Distribution {
  struct Point {
    /// From 0 to 100, rising.
    double percentile = 0;
    double milliseconds = 0;
  };
  /// What was waited for: "discovery" or "commit".
  std::string name;
  std::vector<Point> points;
};

/// One run of one system.
struct BenchSample {
  ProcessUsage usage;
  uint64_t rows = 0;
  uint64_t parquet_bytes = 0;
  /// Why the run is invalid: how it failed, or how its output differs from the dataset's manifest.
  std::vector<std::string> faults;
  /// The table's live data files.
  uint64_t data_files = 0;
  /// The same ones in each valid run of a case.
  std::vector<Figure> figures;
  std::vector<Distribution> distributions;

  std::optional<double> figure(std::string_view name) const;
};

/// The subject is Freshet with default settings on the case's dataset. It is compared with each peer, with itself on
/// the twin dataset or with other settings (a variant), and with the bare system calls for the same work (the ceiling).
enum class Role { subject, peer, twin, variant, ceiling };

/// The runs of one system on one dataset.
struct Series {
  Role role = Role::subject;
  std::string system;
  /// Results files keep its name, seed, format, compression, tree shape, digest and counts, but not its columns.
  DatasetManifest dataset;
  bool schema_given = false;
  std::vector<BenchSample> samples;

  /// Whether it has samples, and none has a fault.
  bool is_valid() const;
  /// The median times, figures and Parquet bytes, the highest memory, and the distributions of the middle run. There is
  /// at least one sample.
  BenchSample typical() const;
  /// Of each sample, in the order of the rounds.
  template <typename Value>
  std::vector<double> each(Value value_of) const {
    std::vector<double> found;
    found.reserve(samples.size());
    for (const BenchSample& sample : samples) found.push_back(static_cast<double>(value_of(sample)));
    return found;
  }
  std::vector<double> seconds() const;
  /// The same for a figure, from the samples that have it.
  std::vector<double> values(std::string_view figure) const;
};

/// Ratios of typical samples. Each is absent unless the series that it needs are valid.
struct Ratios {
  std::string fastest_peer;
  /// The fastest peer's time over Freshet's.
  std::optional<double> speedup;
  /// Freshet's Parquet bytes over DuckDB's.
  std::optional<double> parquet_to_duckdb;
  /// Freshet's time a byte of text over the same on the twin.
  std::optional<double> time_to_twin;
  /// Freshet's time over that of the bare system calls.
  std::optional<double> time_to_ceiling;
  std::optional<Interval> speedup_interval;
  /// Of a rescan: its time over that of `list --stat`, and its time with --immutable over that of `list`.
  std::optional<double> rescan_to_stat;
  std::optional<double> immutable_to_list;
};

struct SystemVersion {
  std::string name;
  std::string version;
  /// Why it was not run, or empty.
  std::string not_run;
};

struct CaseResult {
  std::string name;
  /// The subject's is first.
  std::vector<Series> series;
  /// Whether its samples have figures of their own, in place of rivals.
  bool has_figures = false;
  /// One of kMeasureNames.
  std::string measure = "load";
  /// The case as the scenario names it, which all points of its sweep share.
  std::string family;
  /// What sets this point apart, and what else a reader needs to know of it, as the scenario spells it: `files`,
  /// `file_bytes`, `columns`, `threads`, `tree`, `cache`, `stat`, `storage`, `known_files`, `rate`. Numbers are in
  /// plain digits.
  std::map<std::string, std::string> parameters;
  /// Systems that are installed but have no series here, each with its reason.
  std::vector<SystemVersion> left_out;
  /// Sentences that qualify the figures, such as a weaker check of the output.
  std::vector<std::string> notes;

  Ratios ratios() const;
  /// Whether its work is to read a dataset's text, so that bytes a second mean something.
  bool reads_text() const;
  /// Whether its size is a count of rows, and not of files.
  bool counts_rows() const { return measure == "sync" || measure == "stream"; }
  /// The first series of that system, or null.
  const Series* find(std::string_view system) const;
  /// Nothing if the case lacks the parameter, or it is no number.
  std::optional<double> number(const std::string& parameter) const;
};

/// A case that this machine, or this user, cannot run.
struct CaseNotRun {
  std::string name;
  std::string reason;
};

struct BenchResults {
  std::string scenario;
  int64_t started_ms = 0;
  double scale = 1;
  Machine machine;
  std::string commit;
  /// Freshet, the peers, and the reader that checked their output.
  std::vector<SystemVersion> systems;
  /// Empty if none could run.
  std::vector<CaseResult> cases;
  std::vector<CaseNotRun> cases_not_run;

  bool is_valid() const;
};

/// One line of versioned JSON, with every sample.
std::string results_json(const BenchResults& results);
/// The results of each line of a file, at least one, in which every case has a series. Throws, naming the file and the
/// line, if it is damaged, holds something else, or is of a newer version.
std::vector<BenchResults> read_results_file(const std::string& path);
/// The same for a file's text.
std::vector<BenchResults> parse_results(std::string_view text, const std::string& path);
/// Tables for a terminal: each system's figures, then the ratios.
std::string results_text(const BenchResults& results);

}  // namespace freshet
