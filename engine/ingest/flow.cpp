#include "engine/ingest/flow.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/delta/log.h"
#include "engine/ingest/changes.h"
#include "engine/ingest/source_identity.h"
#include "engine/ingest/stream_guard.h"
#include "engine/io/cloud/location.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

bool needs_known_source(Purpose purpose) { return purpose == Purpose::repair || purpose == Purpose::inspect; }

void exclude(LoadSettings& settings, std::string_view what, const std::string& location) {
  if (location.empty()) return;
  std::string folder = canonical_location(location);
  if (folder == settings.source) {
    fail(Exit::usage, "{} is both the source and {}; give each a folder of its own", printable(folder), what);
  }
  if (is_within(folder, settings.source)) settings.selection.excluded_folders.push_back(std::move(folder));
}

void exclude_own_folders(LoadSettings& settings, const Storage& storage) {
  exclude(settings, "the table", storage.location());
  exclude(settings, "the state folder", std::string(local_path(state_folder(settings.state))));
  exclude(settings, "badRecordsPath", settings.bad_records_path);
  if (!settings.clean.destination.empty() && is_remote(settings.clean.destination) != is_remote(settings.source)) {
    fail(Exit::usage, "cleanSource.moveDestination must be {}, as the source is",
         is_remote(settings.source) ? "in a bucket" : "a local folder");
  }
  exclude(settings, "cleanSource.moveDestination", settings.clean.destination);
}

/// Makes the source remember this run's own folders, and this run leave out those of earlier ones.
void share_own_folders(LoadSettings& settings, KnownSource& source) {
  std::vector<std::string>& excluded = settings.selection.excluded_folders;
  const std::string root = settings.source + (settings.source.ends_with('/') ? "" : "/");
  for (const std::string& folder : excluded) {
    if (!folder.starts_with(root)) continue;
    std::string below = folder.substr(root.size());
    if (!std::ranges::contains(source.own_folders, below)) source.own_folders.push_back(std::move(below));
  }
  for (const std::string& below : source.own_folders) {
    std::string folder = join_path(settings.source, below);
    if (!std::ranges::contains(excluded, folder)) excluded.push_back(std::move(folder));
  }
}

[[noreturn]] void fail_not_adopted(const LoadSettings& settings) {
  const std::string command =
      formatted("freshet adopt {} {}{}", shell_word(settings.table), shell_word(settings.source),
                settings.source_id.empty() ? "" : " --source-id " + shell_word(settings.source_id));
  fail(
      "another tool has filled {}, which may already hold files of {}; say which with `{} --before TIME` or "
      "`--from-list FILE`, or if it holds none, run `{} --none`",
      printable(settings.table), printable(settings.source), command, command);
}

}  // namespace

Flow::Flow(const LoadSettings& settings, Purpose purpose, Progress& progress)
    : settings_(settings),
      purpose_(purpose),
      progress_(progress),
      owned_storage_(open_storage(settings.table)),
      storage_(*owned_storage_),
      table_(storage_) {
  open();
}

Flow::Flow(const LoadSettings& settings, Purpose purpose, Progress& progress, Storage& storage)
    : settings_(settings), purpose_(purpose), progress_(progress), storage_(storage), table_(storage_) {
  open();
}

Flow::~Flow() = default;

void Flow::open() {
  const InStage stage(Stage::open);
  start_reading();
  if (!needs_known_source(purpose_)) resolve();
  KnownSource source = settle_identity();
  // A run that was killed may have left its commit visible but not durable. This one is about to say that those files
  // are loaded, and perhaps to clean them away.
  if (!read_only() && table_.exists()) storage_.sync_names({{commit_path(table_.version())}});
  if (!read_only() && !settings_.state.empty()) {
    // A small table has no index yet. One that cannot be kept there is built elsewhere, so a failure is no error.
    std::error_code ignored;
    std::filesystem::create_directories(settings_.state, ignored);
  }
  ledger_ = std::make_unique<Ledger>(table_, source.id, settings_.state, access());

  restore_ = find_restore(table_, *ledger_, ledger_->last_note().seen_version, access());
  checked_version_ = table_.version();
  if (needs_known_source(purpose_)) {
    settings_.source = source.root;
    exclude_own_folders(settings_, storage_);
    share_own_folders(settings_, source);
    return;
  }
  if (restore_) fail_restored(*restore_);

  const std::string old_root = std::exchange(source.root, root());
  source.options = settings_.stored_options;
  share_own_folders(settings_, source);
  ledger_->set_source(std::move(source));
  read_as(settings_);
  if (old_root != root()) take_over(old_root);
}

void Flow::read_as(const LoadSettings& settings) {
  settings_.read = settings.read;
  settings_.schema = settings.schema;
  settings_.statement.query = settings.statement.query;
  settings_.reading_options = settings.reading_options;
  KnownSource source = ledger_->source();
  reading_ = std::ranges::find(source.readings, settings.reading_options) - source.readings.begin();
  if (reading_ == source.readings.size()) source.readings.push_back(settings.reading_options);
  ledger_->set_source(std::move(source));
}

void Flow::resolve() {
  Source source = resolve_source(settings_.source, settings_.selection);
  settings_.source = std::move(source.root);
  settings_.selection = std::move(source.selection);
  exclude_own_folders(settings_, storage_);
}

/// Whatever refuses the run is found before the lock, whose file is the first change to the table. What was decided is
/// decided again under the lock, since the run that held it may have added or moved a source.
KnownSource Flow::settle_identity() {
  for (std::string locked_id;;) {
    if (purpose_ != Purpose::inspect) table_.check_appendable();
    if (purpose_ == Purpose::adopt && !table_.exists()) {
      fail("there is no table at {} to adopt files into; `freshet load` makes one", printable(settings_.table));
    }
    const std::vector<KnownSource> known = sources_of(table_);
    KnownSource source;
    if (const KnownSource* found = find_source(known, settings_.source_id, root())) {
      check_kind(*found, SourceKind::files);
      source = *found;
    } else if (needs_known_source(purpose_)) {
      fail("{} has no source {}{}", printable(settings_.table),
           printable(settings_.source_id.empty() ? root() : settings_.source_id), describe_sources(known));
    } else {
      source = {new_source_id(known, settings_.source_id, root()), root(), static_cast<uint32_t>(known.size()), {}};
      vet(source, known);
    }
    if (read_only() || source.id == locked_id) return source;
    lock_ = await_lock(storage_, flow_lock(source.id), "is working on " + printable(source.root), progress_.stop);
    locked_id = source.id;
    table_.refresh();
  }
}

/// Throws unless a new source may be added.
void Flow::vet(const KnownSource& source, const std::vector<KnownSource>& known) {
  refuse_nested(known, source);
  if (std::exchange(sources_vetted_, known.size()) != known.size()) {
    refuse_matching(table_, known, source, !settings_.source_id.empty(), settings_.state);
  }
  if (purpose_ == Purpose::adopt || !table_.exists()) return;
  if (has_lost_its_txn(table_, source.id)) {
    progress_.say(
        formatted("the log has lost its record of the source {}, as when another engine expires it", source.id));
    fail_not_adopted(settings_);
  }
  if ((!table_.is_ours() || known.empty()) && !table_.files().empty()) fail_not_adopted(settings_);
}

void Flow::take_over(const std::string& old_root) {
  const std::unique_ptr<Lock> adding = read_only() ? nullptr : await_register_lock(storage_, progress_.stop);
  refresh();
  refuse_nested(sources_of(table_), ledger_->source());
  std::vector<FileRecord> records = rerooted(*ledger_, old_root, root());
  if (read_only()) {
    ledger_->assume(records);
    return;
  }
  commit_records(records, {.kind = BatchKind::reroot});
  progress_.say(
      formatted("the source {} is now {}; it was {}", ledger_->source().id, printable(root()), printable(old_root)));
}

void Flow::refresh() {
  table_.refresh();
  check_restore();
}

void Flow::check_restore() {
  if (checked_version_ == table_.version()) return;
  if (const auto restore = find_restore(table_, *ledger_, checked_version_, access())) fail_restored(*restore);
  checked_version_ = table_.version();
}

void Flow::fail_restored(const Restore& restore) const {
  if (rests_on_more_than_files(*this)) fail_stream_restored(settings_.table, restore);
  const std::string table = shell_word(settings_.table);
  fail(
      "version {} of {} is a RESTORE, which may have taken away rows of files that count as loaded; `freshet reload "
      "{}` brings those files back, and `freshet skip {}` accepts the loss",
      restore.version, printable(settings_.table), table, table);
}

void Flow::start_reading() { reading_since_ns_ = file_clock_ns(); }

/// Whether a batch that was made for the table as it was, and as its n-th source, still fits.
bool Flow::may_register() {
  const int64_t version = table_.version();
  const std::optional<Type> schema = table_.exists() ? std::optional(table_.schema()) : std::nullopt;
  table_.refresh();
  const std::vector<KnownSource> known = sources_of(table_);
  KnownSource source = ledger_->source();
  if (table_.version() == version && known.size() == source.ordinal) return true;
  if (find_source(known, source.id, {}) != nullptr) return true;  // The ledger will refuse the commit.

  table_.check_appendable();
  vet(source, known);
  const bool keeps_labels = (source.ordinal == 0) == known.empty();
  source.ordinal = known.size();
  ledger_->set_source(std::move(source));
  return keeps_labels && schema == table_.schema();
}

Ledger::Batch Flow::as_partner(std::span<FileRecord> records, const BatchNote& note) {
  for (FileRecord& record : records) {
    if (record.state == FileState::loaded) record.version = trusted_part(record.version, reading_since_ns_);
  }
  return {*ledger_, records, note};
}

bool Flow::commit(const Transaction& transaction, std::span<FileRecord> records, const BatchNote& note,
                  const std::optional<Bookmark>& bookmark, const Ledger::Batch* partner) {
  std::unique_ptr<Lock> adding;
  if (ledger_->batches() == 0 && !read_only()) {
    adding = await_register_lock(storage_, progress_.stop);
    if (!may_register()) return false;
  }
  check_restore();
  std::vector batches = {as_partner(records, note)};
  if (partner != nullptr) batches.push_back(*partner);
  Bookmark before = ledger_->bookmark();
  if (bookmark) ledger_->set_bookmark(*bookmark);
  if (!Ledger::commit(table_, transaction, batches, settings_.resources.threads)) {
    ledger_->set_bookmark(std::move(before));
    check_restore();
    table_.check_appendable();
    if (ledger_->batches() == 0) may_register();
    return false;
  }
  restore_.reset();
  if (table_.version() == checked_version_ + 1) checked_version_ = table_.version();
  return true;
}

void Flow::commit_records(std::span<FileRecord> records, const BatchNote& note) {
  for (int conflicts = 0; !commit({}, records, note);) {
    if (++conflicts == kMostConflicts) {
      fail_busy("other writers changed {} during each of {} tries to commit; run again", printable(settings_.table),
                conflicts);
    }
  }
}

std::vector<std::unique_ptr<Flow>> open_flows(const LoadSettings& settings, Purpose purpose, Progress& progress,
                                              const std::function<LoadSettings(const KnownSource&)>& configure) {
  const std::unique_ptr<Storage> storage = open_storage(settings.table);
  const DeltaTable table(*storage);
  if (!table.exists()) fail("there is no Delta table at {}; `freshet load` makes one", printable(settings.table));
  const std::vector<KnownSource> known = sources_of(table);
  const KnownSource* chosen = settings.source_id.empty() ? nullptr : find_source(known, settings.source_id, {});
  if (!settings.source_id.empty() && chosen == nullptr) {
    fail("{} has no source {}{}", printable(settings.table), printable(settings.source_id), describe_sources(known));
  }

  std::vector<std::unique_ptr<Flow>> flows;
  for (const KnownSource& source : known) {
    if (chosen != nullptr ? chosen != &source : source.kind != SourceKind::files) continue;
    LoadSettings own = configure ? configure(source) : settings;
    own.source = source.root;
    own.source_id = source.id;
    own.table = settings.table;
    flows.push_back(std::make_unique<Flow>(own, purpose, progress));
  }
  return flows;
}

}  // namespace freshet
