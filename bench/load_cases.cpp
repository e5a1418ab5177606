#include "bench/load_cases.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "bench/bare_reads.h"
#include "bench/figure_names.h"
#include "bench/load_keys.h"
#include "bench/loader.h"
#include "bench/page_cache.h"
#include "bench/user_source.h"
#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

constexpr int64_t kDefaultPeerSeconds = 300;
/// Plain calls keep a device busy only when many threads wait on it.
constexpr unsigned kColdReaders = 64;

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word.begin(), word.end());
  }
  return words;
}

/// The keys that only a load has.
struct RivalKeys {
  explicit RivalKeys(const BenchCase& work)
      : twin(work.dataset_at("twin")),
        convert(work.toml.choice<DatasetFormat>("convert", kDatasetFormatNames)),
        give_schema(work.toml.flag("give_schema")),
        cache(work.toml.choice<CacheState>("cache", kCacheStateNames).value_or(CacheState::warm)),
        variants(work.toml.texts("variants").value_or(std::vector<std::string>())),
        peers(work.toml.texts("peers")),
        peer_limit(work.toml.integer("peer_seconds", 1, 1'000'000).value_or(kDefaultPeerSeconds)) {
    check_flags(work.toml, "variants", variants);
    if (convert && std::cmp_less(std::to_underlying(*convert), kGeneratedFormats))
      work.toml.refuse("convert", "must be parquet, orc, avro or xml; a spec's `format` chooses JSON or CSV");
    for (const std::string& variant : variants) {
      if (std::ranges::count(variants, variant) > 1)
        work.toml.refuse("variants", formatted("repeats \"{}\"", excerpt(variant)));
      if (!variant.starts_with('-'))
        work.toml.refuse("variants", "must each be flags of `load`, such as \"--io sync\"");
    }
    for (const std::string& peer : peers.value_or(std::vector<std::string>())) {
      if (!has_adapter(peer)) work.toml.refuse("peers", formatted("names \"{}\", which has no adapter", excerpt(peer)));
    }
  }

  std::optional<std::string> twin;
  std::optional<DatasetFormat> convert;
  std::optional<bool> give_schema;
  CacheState cache;
  std::vector<std::string> variants;
  /// Of the scenario's, those that run in this case.
  std::optional<std::vector<std::string>> peers;
  std::chrono::seconds peer_limit;
};

class LoadCase : public std::enable_shared_from_this<LoadCase> {
 public:
  LoadCase(const BenchCase& work, BenchContext& context) : context_(context), keys_(work), rivals_(work) {
    const BenchSettings& settings = context.settings;
    if (!settings.source.empty()) {
      folder_ = settings.folder;
      datasets_ = {source_.emplace(settings.source, new_table(settings.source), keys_.flags).dataset()};
      return;
    }
    folder_ = folder_for(keys_.storage, settings);
    std::vector specs = {keys_.spec(work.dataset, settings)};
    if (rivals_.twin && settings.contenders.empty()) specs.push_back(keys_.spec(*rivals_.twin, settings));
    datasets_ = context.shelf.stock(specs, keys_.storage);
    gives_schema_ = rivals_.give_schema.value_or(std::ranges::any_of(datasets_, needs_schema, &Dataset::manifest));
    is_clean_ = !specs.front().has_dirt_or_drift();
    if (rivals_.convert) convert(*rivals_.convert);
  }

  Contest contest() {
    const Dataset& dataset = datasets_.front();
    Contest contest = {{.parameters = keys_.parameters(dataset)}};
    contest.result.parameters["cache"] = kCacheStateNames[std::to_underlying(rivals_.cache)];
    if (source_) contest.result.notes = source_->notes();
    take_profile(contest.result);

    const auto self = shared_from_this();
    const auto enter_freshet = [&](Role role, const std::string& flags, const Dataset& data) {
      contest.entrants.push_back(
          {{role, flags.empty() ? "freshet" : "freshet " + flags, data.manifest, gives_schema_},
           [self, role, flags, &data](const Series&) { return self->run_freshet(role, data, words_of(flags)); }});
    };
    enter_freshet(Role::subject, "", dataset);
    if (datasets_.size() > 1) enter_freshet(Role::twin, "", datasets_.back());
    for (const std::string& flags : rivals_.variants) enter_freshet(Role::variant, flags, dataset);
    for (const std::string& peer : context_.peers) {
      if (!has_adapter(peer) || (rivals_.peers && !std::ranges::contains(*rivals_.peers, peer))) continue;
      contest.entrants.push_back(
          {{Role::peer, peer, dataset.manifest, true}, [self, peer](const Series&) { return self->run_peer(peer); }});
    }
    contest.entrants.push_back(
        {{Role::ceiling, "bare", dataset.manifest}, [self](const Series&) { return self->run_bare(); }});
    return contest;
  }

 private:
  Loader new_table(const std::string& source) const { return {context_.systems, source, folder_, context_.progress}; }

  /// Replaces the case's dataset, and not its twin, by one in another format.
  void convert(DatasetFormat format) {
    if (!is_clean_) fail("only a dataset with no dirt and no drift can be converted");
    const std::string folder = converted_.emplace(folder_).path() + "/files";
    context_.systems.convert(datasets_.front().folder, folder, kDatasetFormatNames[std::to_underlying(format)]);
    datasets_.front() = {folder, *read_dataset_manifest(folder)};
    if (format != DatasetFormat::xml) return;
    keys_.flags.insert(keys_.flags.end(), {"-o", "rowTag=row", "-o", "ignoreSurroundingSpaces=false"});
  }

  /// On the case's cores, and with the page cache in its state.
  RunOutcome timed(const Dataset& dataset, const std::function<RunOutcome()>& run) const {
    const auto limited = [&] {
      const CoreLimit limit(keys_.threads);
      return run();
    };
    return run_with_cache(rivals_.cache, dataset, limited, context_.progress);
  }

  /// Leaves the table in `loader`.
  BenchSample load(const Dataset& dataset, const std::vector<std::string>& own_flags,
                   std::optional<Loader>& loader) const {
    return *timed(dataset, [&] {
      loader.emplace(context_.systems, dataset.folder, folder_, context_.progress);
      std::vector<std::string> flags = own_flags;
      for (size_t index = 0; index < keys_.flags.size(); ++index) {
        // A variant's --threads or --io stands in for the case's.
        const std::string& flag = keys_.flags[index];
        if ((flag == "--threads" || flag == "--io") && std::ranges::contains(own_flags, flag)) {
          ++index;
        } else {
          flags.push_back(flag);
        }
      }
      if (gives_schema_) flags.append_range(loader->schema_flags(dataset.manifest));
      if (const std::string& column = dataset.manifest.partition_by; !column.empty())
        flags.push_back("--partition-by=" + column);
      return loader->load(flags, LoadCounts::of(dataset.manifest)).sample;
    });
  }

  /// From a run of its own, since a profile costs time.
  void take_profile(CaseResult& result) {
    std::optional<Loader> loader;
    const BenchSample sample = load(datasets_.front(), {"--profile"}, loader);
    if (!sample.faults.empty()) {
      result.notes.push_back(
          formatted("There is no time by stage, since the run with --profile failed: {}", sample.faults.front()));
      return;
    }
    profile_ = sample.figures;
    std::erase_if(profile_, [](const Figure& one) { return one.name == figure::kLedgerBytes; });
  }

  void check(const Dataset& dataset, const std::string& output, BenchSample& sample) const {
    if (!sample.faults.empty()) return;
    if (source_) {
      context_.systems.check_rows(dataset.manifest.rows, output, sample);
    } else {
      context_.systems.check({dataset.folder}, output, sample);
    }
  }

  RunOutcome run_freshet(Role role, const Dataset& dataset, const std::vector<std::string>& flags) const {
    std::optional<Loader> loader;
    BenchSample sample = load(dataset, flags, loader);
    if (loader) check(dataset, loader->table(), sample);
    if (role == Role::subject) sample.figures.append_range(profile_);
    return sample;
  }

  RunOutcome run_peer(const std::string& peer) {
    if (source_ && !source_->beyond_peers().empty()) return std::unexpected(source_->beyond_peers());
    const Dataset& dataset = datasets_.front();
    const std::string& input = source_ ? source_->links(folder_) : dataset.folder;
    std::optional<Workspace> place;
    std::string output;
    RunOutcome outcome = timed(dataset, [&] {
      output = place.emplace(folder_).path() + "/output";
      return context_.systems.run_peer(peer, input, output, rivals_.peer_limit);
    });
    if (!outcome) return outcome;
    const bool has_failed = !outcome->faults.empty();
    check(dataset, output, *outcome);
    // The adapters are made for clean, generated files. Others hold much that they stop at, and none rescues a value.
    if (!outcome->faults.empty() && (source_ ? has_failed : !is_clean_)) {
      return std::unexpected(
          formatted("it failed on these {}files: {}", source_ ? "" : "dirty or drifting ", outcome->faults.front()));
    }
    return outcome;
  }

  RunOutcome run_bare() {
    const BareReads& reads = bare_ ? *bare_ : bare_.emplace(datasets_.front());
    const unsigned threads =
        rivals_.cache == CacheState::cold ? kColdReaders : keys_.threads.value_or(available_threads());
    return timed(datasets_.front(), [&] { return reads.run(threads); });
  }

  BenchContext& context_;
  LoadKeys keys_;
  RivalKeys rivals_;
  /// Output goes below it.
  std::string folder_;
  std::optional<UserSource> source_;
  std::optional<Workspace> converted_;
  /// The case's, and then its twin.
  std::vector<Dataset> datasets_;
  bool gives_schema_ = false;
  /// Whether the files are generated, with no dirt and no drift.
  bool is_clean_ = false;
  std::optional<BareReads> bare_;
  std::vector<Figure> profile_;
};

std::string load_obstacle(const BenchCase& work, const BenchSettings& settings) {
  const LoadKeys keys(work);
  const std::string place = !settings.source.empty()                       ? settings.source
                            : keys.storage || settings.data_folder.empty() ? folder_for(keys.storage, settings)
                                                                           : settings.data_folder;
  if (RivalKeys(work).cache == CacheState::cold && storage_of(place) == StorageKind::tmpfs) {
    return formatted("its files would be on tmpfs, in {}, where they cannot be cold", printable(place));
  }
  return keys.obstacle(work.dataset, settings);
}

}  // namespace

Method load_method() {
  Method method = {.keys = LoadKeys::names(), .obstacle = load_obstacle, .takes_source = true};
  method.keys.insert(method.keys.end(),
                     {"twin", "convert", "give_schema", "cache", "variants", "peers", "peer_seconds"});
  method.check = [](const BenchCase& work) {
    if (LoadKeys(work).storage == StorageKind::tmpfs && work.toml.text("cache") == "cold") {
      work.toml.refuse("cache", "cannot be cold on tmpfs; use `storage = \"disk\"`");
    }
    std::ignore = RivalKeys(work);
  };
  method.prepare = [](const BenchCase& work, BenchContext& context) {
    return std::make_shared<LoadCase>(work, context)->contest();
  };
  return method;
}

}  // namespace freshet
