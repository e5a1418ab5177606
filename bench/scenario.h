#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/embedded.h"
#include "engine/base/toml_table.h"

namespace freshet {

inline constexpr uint64_t kMaxBenchRuns = 10'000;
inline constexpr double kMaxBenchScale = 10'000;

/// What a case measures. method_of gives each one's keys and how it runs, and docs/benchmarks.md the methods.
enum class Measure {
  load,
  rescan,
  latency,
  burst,
  idle,
  aging,
  ledger,
  kernel,
  listing,
  discovery,
  max_rate,
  bucket_load,
  bucket_discovery,
  sync,
  stream,
  python,
  spark
};
inline constexpr auto kMeasureNames = std::to_array<std::string_view>(
    {"load", "rescan", "latency", "burst", "idle", "aging", "ledger", "kernel", "listing", "discovery", "max-rate",
     "bucket-load", "bucket-discovery", "sync", "stream", "python", "spark"});

/// One piece of work that Freshet and its rivals each do in turn: a case of the scenario, or one point of its sweep.
struct BenchCase {
  /// Its keys, with this point's values in place of `sweep`. A measure reads its own keys here.
  TomlTable toml;
  /// The family's, then " KEY=VALUE" for each key of the sweep.
  std::string name;
  std::string family;
  /// The keys of the sweep.
  std::map<std::string, std::string> parameters;
  Measure measure = Measure::load;
  /// As read_spec takes it. Empty for a measure that has none.
  std::string dataset;
  /// In place of the dataset's own count.
  std::optional<uint64_t> files;
  /// 0 stands for the scenario's, which a Method is given instead.
  uint64_t runs = 0;

  /// For `latency`, `discovery` and `max-rate`: how many other files the table has loaded before, and how many arrive
  /// in a second.
  uint64_t known_files = 0;
  uint64_t rate = 1000;
  /// The file that it is written in, where its relative paths start.
  std::string origin;

  /// The dataset that `key` names. Its spec is read too, so that a wrong one is refused before anything has run.
  std::optional<std::string> dataset_at(std::string_view key) const;
};

struct Scenario {
  std::string name;
  std::string description;
  uint64_t runs = 3;
  /// Where it works unless told.
  std::string folder = "/dev/shm";
  /// Each has an adapter, bench/peers/NAME_peer.py, or is one of a Method's own.
  std::vector<std::string> peers;
  std::vector<BenchCase> cases;
  /// Peers that the suite which includes it leaves out, as it knows them to be slower than another.
  std::vector<std::string> slower_peers;
  /// As the suite that includes it says. It multiplies the user's.
  double scale = 1;
};

/// The files of bench/scenarios, and the Python files of bench/peers.
std::span<const EmbeddedFile> built_in_scenarios();
std::span<const EmbeddedFile> peer_scripts();
bool has_adapter(const std::string& peer);

/// A scenario file, with those that it includes.
struct Suite {
  std::string description;
  /// At least one, each with a case. The file's own cases are last.
  std::vector<Scenario> scenarios;
};

/// Reads a built-in scenario by its name, or a file that ends in `.toml`. Throws a usage error.
Suite read_suite(std::string_view name);
/// The same for one that includes no others.
Scenario read_scenario(std::string_view name);

/// Keep the cases (by name or family), or the peers, that are named. They throw a usage error for a name that no
/// scenario has.
void keep_cases(Suite& suite, const std::vector<std::string>& names);
void keep_peers(Suite& suite, const std::vector<std::string>& names);
/// In place of the scenario's count, and of its cases' own.
void set_runs(Scenario& scenario, uint64_t runs);

}  // namespace freshet
