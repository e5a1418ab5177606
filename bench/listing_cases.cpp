#include "bench/listing_cases.h"

#include <algorithm>

#include "bench/listing_bare.h"
#include "bench/listing_programs.h"
#include "bench/listing_volume.h"
#include "bench/page_cache.h"
#include "datasets/generate.h"
#include "engine/base/error.h"
#include "engine/io/paths.h"
#include "engine/io/ring.h"

namespace freshet {
namespace {

/// What a warm run may read all the same, such as a page of its own program. It may also read a byte for
/// each file, a 256th of their inodes, since a kernel trims its caches during a long run.
constexpr uint64_t kStrayReadBytes = 64 * kKiB;
/// The least that ext4 stores of a generated file's name, and of its inode.
constexpr uint64_t kEntryBytes = 24;
constexpr uint64_t kInodeBytes = 128;
/// Mounting reads the root's inode, and ahead of it 32 blocks of others.
constexpr uint64_t kInodesReadByMount = 512;

struct ListingKeys {
  explicit ListingKeys(const BenchCase& work)
      : shape(work.toml.choice<TreeShape>("tree", kTreeShapeNames)),
        cache(work.toml.choice<CacheState>("cache", kCacheStateNames).value_or(CacheState::warm)),
        stat(work.toml.flag("stat").value_or(false)) {}

  std::optional<TreeShape> shape;
  CacheState cache;
  bool stat;
};

/// The peers that can run. Each is looked for once in a scenario.
struct InstalledPeers {
  explicit InstalledPeers(BenchContext& context) {
    for (const std::string& name : context.peers) {
      if (has_adapter(name)) continue;
      ListingPeer peer = find_listing_peer(name, context.settings.python, context.progress);
      if (context.versions.emplace_back(peer.system).not_run.empty()) all.push_back(std::move(peer));
    }
  }

  std::vector<ListingPeer> all;
};

/// The cold tree in hand, which the next case may want too.
struct ColdTree {
  std::string fingerprint;
  std::optional<LoopVolume> volume;
};

DatasetSpec spec_of(const BenchCase& work, const BenchSettings& settings) {
  const uint64_t files = settings.scaled(work.files.value_or(read_spec(work.dataset).tree.files));
  return read_spec(work.dataset, {.files = files, .seed = settings.seed, .tree = ListingKeys(work).shape});
}

ListedTotals totals_of(const DatasetManifest& manifest) {
  uint64_t digest = 0;
  for (uint64_t file = 0; file < manifest.tree.files; ++file) digest += path_digest(manifest.tree.path(file));
  return {manifest.tree.files, manifest.stored_bytes, digest};
}

void check_totals(const ListedTotals& found, const ListedTotals& wanted, std::vector<std::string>& faults) {
  if (found.files != wanted.files) {
    faults.push_back(formatted("it listed {}, not {}", counted(found.files, "file"), format_count(wanted.files)));
  } else if (found.digest && wanted.digest && found.digest != wanted.digest) {
    faults.emplace_back("it listed other paths than the tree's");
  } else if (found.bytes && wanted.bytes && found.bytes != wanted.bytes) {
    faults.push_back(formatted("the sizes add up to {}, not {}", *found.bytes, *wanted.bytes));
  }
}

/// One tree, and what a run on it must find.
class ListingField {
 public:
  ListingField(const BenchCase& work, BenchContext& context) : keys_(work), cold_(context.shared<ColdTree>()) {
    const BenchSettings& settings = context.settings;
    if (settings.source.empty()) {
      tree_ = stock(spec_of(work, settings), context);
      all_ = selected_ = totals_of(tree_.manifest);
      write_back(tree_.folder);
      // Caches that were given up since the tree was made are filled again.
      if (keys_.cache == CacheState::warm) BareListing(tree_.folder, keys_.stat).run();
    } else {
      all_ = BareListing(settings.source, keys_.stat).run().found;
      selected_ = freshet_listing(settings.program, settings.source, keys_.stat).run(context.progress).found;
      tree_ = {settings.source, {.name = std::string(name_part(settings.source)), .tree = {.files = selected_.files}}};
      tree_.manifest.digest = selected_.digest.value_or(0);
    }
  }

  const ListingKeys& keys() const { return keys_; }
  const Dataset& tree() const { return tree_; }

  /// Calls `run` with the caches in the case's state, and checks both that and what it found.
  BenchSample measure(const Series& series, const std::function<ListingRun()>& run) const {
    ListingRun outcome = keys_.cache == CacheState::warm ? run_warm(run) : run_cold(run);
    const bool is_freshet = series.role == Role::subject || series.role == Role::variant;
    if (outcome.sample.faults.empty())
      check_totals(outcome.found, is_freshet ? selected_ : all_, outcome.sample.faults);
    return outcome.sample;
  }

 private:
  Dataset stock(const DatasetSpec& spec, BenchContext& context) {
    if (keys_.cache == CacheState::warm) return context.shelf.stock({spec}).front();
    if (!cold_.volume || cold_.fingerprint != spec.fingerprint()) {
      cold_.volume.emplace(context.settings.folder, spec, context.progress);
      cold_.fingerprint = spec.fingerprint();
    }
    const std::string folder = cold_.volume->path() + "/tree";
    return {folder, generate_or_reuse(spec, folder, context.progress)};
  }

  ListingRun run_warm(const std::function<ListingRun()>& run) const {
    ListingRun last;
    last.sample = run_while_warm([&] { return (last = run()).sample; }, kStrayReadBytes + all_.files);
    return last;
  }

  ListingRun run_cold(const std::function<ListingRun()>& run) const {
    cold_.volume->remount();
    ListingRun outcome = run();
    const uint64_t read = outcome.sample.usage.disk_read_bytes;
    const uint64_t inodes = keys_.stat ? all_.files - std::min(all_.files, kInodesReadByMount) : 0;
    const uint64_t least = all_.files * kEntryBytes + inodes * kInodeBytes;
    if (read < least && outcome.sample.faults.empty()) {
      outcome.sample.faults.push_back(
          formatted("the run was not cold: it read {} from the device, and needs at least {}", format_bytes(read),
                    format_bytes(least)));
    }
    return outcome;
  }

  ListingKeys keys_;
  ColdTree& cold_;
  Dataset tree_;
  /// Every regular file, and those that Freshet's rules select.
  ListedTotals all_;
  ListedTotals selected_;
};

CaseResult describe(const ListingField& field, bool is_users) {
  const ListingKeys& keys = field.keys();
  CaseResult result;
  result.parameters = {{"files", std::to_string(field.tree().manifest.tree.files)},
                       {"cache", std::string(kCacheStateNames[std::to_underlying(keys.cache)])},
                       {"stat", keys.stat ? "true" : "false"}};
  if (is_users) {
    result.notes.emplace_back(
        "The folder has no manifest. Peers must find as many files as the bare system calls do, and Freshet, which "
        "skips hidden and unfinished names, the same paths as in a first run.");
  } else {
    result.parameters["tree"] = kTreeShapeNames[std::to_underlying(field.tree().manifest.tree.shape)];
  }
  return result;
}

Contest prepare_listing(const BenchCase& work, BenchContext& context) {
  const auto field = std::make_shared<const ListingField>(work, context);
  const Dataset& tree = field->tree();
  const bool stat = field->keys().stat;
  Contest contest = {describe(*field, !context.settings.source.empty())};
  const auto enter = [&](Role role, const std::string& system, const ListingCommand& command) {
    contest.entrants.push_back({{role, system, tree.manifest}, [field, command, &context](const Series& series) {
                                  return field->measure(series, [&] { return command.run(context.progress); });
                                }});
  };
  const ListingCommand freshet = freshet_listing(context.settings.program, tree.folder, stat);
  enter(Role::subject, "freshet", freshet);
  // io_uring cannot read a folder, so for names alone there is one way.
  for (const std::string& io : stat ? std::vector<std::string>{"uring", "sync"} : std::vector<std::string>()) {
    ListingCommand variant = freshet;
    variant.words.insert(variant.words.end(), {"--io", io});
    if (io == "uring" && !Ring::if_permitted()) {
      contest.result.left_out.push_back({.name = "freshet --io uring", .not_run = "io_uring is not permitted here"});
    } else {
      enter(Role::variant, "freshet --io " + io, variant);
    }
  }
  for (const ListingPeer& peer : context.shared<InstalledPeers>(context).all) {
    enter(Role::peer, peer.system.name, peer.command(tree.folder, stat));
  }
  contest.entrants.push_back({{Role::ceiling, "bare", tree.manifest}, [field](const Series& series) {
                                BareListing bare(field->tree().folder, field->keys().stat);
                                return field->measure(series, [&] { return bare.run(); });
                              }});
  return contest;
}

std::string listing_obstacle(const BenchCase& work, const BenchSettings& settings) {
  if (ListingKeys(work).cache == CacheState::warm) return "";
  if (!settings.source.empty()) return "the caches of --source cannot be emptied without those of the whole machine";
  if (storage_of(settings.folder) == StorageKind::tmpfs) return "a cold listing needs --dir to be on a disk";
  try {
    const Progress progress;
    const LoopVolume trial(settings.folder, DatasetSpec(), progress);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

Method listing_method() {
  return {.keys = {"tree", "cache", "stat"},
          .check = [](const BenchCase& work) { std::ignore = ListingKeys(work); },
          .obstacle = listing_obstacle,
          .prepare = prepare_listing,
          .takes_source = true,
          .checks_tables = false,
          .peers = {"find", "fd"}};
}

}  // namespace freshet
