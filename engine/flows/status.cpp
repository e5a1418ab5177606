#include "engine/flows/status.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/connectors/sync.h"
#include "engine/flows/file_census.h"
#include "engine/flows/flow_settings.h"
#include "engine/flows/named_table.h"
#include "engine/flows/open_run.h"
#include "engine/ingest/planner.h"
#include "engine/ingest/stray_messages.h"
#include "engine/ingest/watch_state.h"
#include "engine/io/paths.h"
#include "engine/streaming/mark.h"
#include "engine/streaming/table_backlog.h"

namespace freshet {
namespace {

constexpr uint64_t kTrendBatches = 20;
/// Batches that read no record, such as cleaning's, may lie between those that count.
constexpr size_t kNotesRead = 10 * kTrendBatches;
/// More files than this are found sooner by a listing.
constexpr size_t kMostNamedPaths = 1000;

/// A run waits far longer for the lock than this holds it. Whoever may not write there goes by the heartbeat.
bool is_running(Storage& storage, const SourceStatus& status) {
  try {
    return storage.is_locked(flow_lock(status.id));
  } catch (const Error&) {
    return status.heartbeat && !status.heartbeat->ended && !status.heartbeat->is_stale();
  }
}

void add_history(const Ledger& ledger, SourceStatus& status) {
  status.position = ledger.bookmark().shown;
  status.gauges = ledger.bookmark().gauges;
  const std::vector<BatchNote> notes = ledger.history(kNotesRead);
  if (!notes.empty()) status.last_batch = notes.back();
  for (const BatchNote& note : notes | std::views::reverse) {
    BatchTotals& totals = status.recent.batches < kTrendBatches ? status.recent : status.earlier;
    if (note.rows + note.bad_records == 0 || totals.batches == kTrendBatches) continue;
    totals = {totals.batches + 1, totals.rows + note.rows, totals.rows_rescued + note.rows_rescued,
              totals.bad_records + note.bad_records};
  }
}

/// A file arrived at its ctime, which unlike the mtime no copy carries over.
int64_t first_arrival_ns(const Flow& flow, std::vector<std::string> paths) {
  int64_t first_ns = now_ns();
  std::mutex mutex;
  std::ranges::sort(paths);
  const ListVisitor visitor{.files = [&](const ListedBatch& batch) {
    std::vector<uint32_t> chosen;
    for (uint32_t i = 0; i < batch.files.size(); ++i) {
      if (std::ranges::binary_search(paths, join_path(batch.folder, batch.files[i].name))) chosen.push_back(i);
    }
    for (const FileStat& found : batch.stat(chosen)) {
      const std::scoped_lock lock(mutex);
      if (found.error == 0) first_ns = std::min(first_ns, found.version.ctime_ns);
    }
  }};
  paths.size() > kMostNamedPaths ? list_source(flow.source(), {}, visitor)
                                 : list_paths(flow.source(), paths, {}, visitor);
  return first_ns;
}

/// Counts what a load would read now.
void list_backlog(const LoadSettings& given, const KnownSource& source, SourceStatus& status, Progress& progress) {
  LoadSettings settings = settings_from({}, source.options);
  settings.source = source.root;
  settings.source_id = source.id;
  settings.table = given.table;
  settings.state = given.state;
  Flow flow(settings, Purpose::preview, progress);
  Planner planner(flow, false);
  planner.survey();

  std::set<std::string_view> held;
  for (const Hold& hold : status.held) held.insert(hold.path);
  std::vector<std::string> backlog;
  while (std::optional<Work> work = planner.next()) {
    for (WorkFile& file : work->files) {
      if (!held.contains(file.path)) backlog.push_back(std::move(file.path));
    }
  }
  status.backlog = backlog.size();
  if (!backlog.empty()) status.lag_ms = now_ms() - first_arrival_ns(flow, std::move(backlog)) / 1'000'000;
}

/// A table may be another's, so ODBC, whose address names a library to load, is never asked.
void add_retained_log(const KnownSource& source, const LoadSettings& given, const StatusQuery& query,
                      SourceStatus& status, Progress& progress) {
  GivenOptions stored = source.options;
  const auto url = std::ranges::find(stored, kUrlOption, &GivenOptions::value_type::first);
  if (url == stored.end() || url->second.starts_with("odbc:")) return;
  const std::string address = url->second;
  stored.erase(url);
  FlowSettings settings = flow_settings_from(FlowKind::sync, {}, stored);
  if (settings.sync.mode != SyncMode::cdc) return;

  std::optional<int64_t>& bytes = status.gauges.retained_log_bytes;
  bytes = status.activity == Activity::watching ? status.heartbeat->retained_log_bytes : std::nullopt;
  status.retained_log_doubt = "the server was not asked";
  if (query.is_offline) return;
  settings.source = address;
  settings.source_id = source.id;
  settings.table = given.table;
  settings.sync.password_variable = query.password_variable;
  settings.sync.password_file = query.password_file;
  try {
    bytes = ask_retained_log(sync_request(settings, progress));
    status.retained_log_doubt = "the server keeps nothing for this source";
  } catch (const Error& error) {
    status.retained_log_doubt = error.what();
  }
}

/// The source whose flow holds the state and the heartbeat of the join that `ledger` is the right side of, if it is
/// one.
std::optional<std::string> left_side_of(const DeltaTable& table, const Ledger& ledger) {
  if (ledger.bookmark().bytes != kPartnerBookmark) return std::nullopt;
  return std::ranges::min(sources_of(table), {}, &KnownSource::ordinal).id;
}

void count_commits(std::string_view mark, size_t side, SourceStatus& status) {
  const TableBacklog backlog = find_table_backlog(status.root, mark, side);
  status.backlog = backlog.commits;
  status.lag_ms = WatchState{.behind_since_ms = backlog.since_ms}.lag_ms(now_ms());
}

SourceStatus status_of(const DeltaTable& table, const KnownSource& source, const LoadSettings& settings,
                       const StatusQuery& query, Progress& progress) {
  const Ledger ledger(table, source.id, {}, Access::read_only);
  const std::optional<std::string> left = left_side_of(table, ledger);
  SourceStatus status{.id = source.id,
                      .root = source.root,
                      .kind = source.kind,
                      .heartbeat = read_heartbeat(table.storage(), left.value_or(source.id))};
  if (is_running(table.storage(), status)) {
    status.activity = status.heartbeat && !status.heartbeat->ended ? Activity::watching : Activity::busy;
  }
  add_history(ledger, status);
  status.messages_set_aside = count_strays(table.storage(), source.id);
  status.held = read_holds(table.storage(), source.id);
  status.files_waiting = std::erase_if(status.held, [](const Hold& hold) { return hold.waiting; });
  if (source.kind == SourceKind::connector) add_retained_log(source, settings, query, status, progress);
  if (status.activity == Activity::watching) {
    const uint64_t files = left ? status.heartbeat->right_backlog : status.heartbeat->backlog;
    // A table's commits are counted below, once there is a batch. Until then all its files are one snapshot.
    if (source.kind != SourceKind::connector)
      status.backlog = source.kind == SourceKind::table ? std::min<uint64_t>(files, 1) : files;
    status.lag_ms = WatchState{.behind_since_ms = status.heartbeat->behind_since_ms}.lag_ms(now_ms());
  }
  if (!status.last_batch) return status;
  try {
    if (source.kind == SourceKind::table) {
      const Bookmark mark = left ? Ledger(table, *left, {}, Access::read_only).bookmark() : ledger.bookmark();
      count_commits(mark.bytes, left ? 1 : 0, status);
    } else if (source.kind == SourceKind::files && status.activity != Activity::watching) {
      list_backlog(settings, source, status, progress);
    }
  } catch (const Error& error) {
    status.backlog.reset();
    status.obstacle = error.what();
  }
  return status;
}

/// With those of watches that have had nothing to commit yet.
std::vector<KnownSource> all_sources(const DeltaTable& table) {
  std::vector<KnownSource> sources = sources_of(table);
  for (const std::string& id : uncommitted_flows(table.storage(), sources)) {
    if (const auto heartbeat = read_heartbeat(table.storage(), id)) {
      sources.push_back({.id = id, .root = heartbeat->root, .kind = heartbeat->kind});
    }
  }
  return sources;
}

[[noreturn]] void fail_no_source(const LoadSettings& settings) {
  const NamedTable must_exist(settings.table);
  const std::string place = printable(settings.table);
  if (settings.source_id.empty()) fail("Freshet has loaded no source into {}", place);
  fail("{} has no source '{}'; without --source-id all are shown", place, printable(settings.source_id));
}

}  // namespace

std::vector<SourceStatus> find_statuses(const LoadSettings& settings, const StatusQuery& query, Progress& progress) {
  const std::unique_ptr<Storage> storage = open_storage(settings.table);
  const DeltaTable table(*storage);
  std::vector<SourceStatus> found;
  for (const KnownSource& source : all_sources(table)) {
    if (!settings.source_id.empty() && source.id != settings.source_id) continue;
    found.push_back(status_of(table, source, settings, query, progress));
  }
  return found;
}

std::vector<std::string> print_status(const LoadSettings& settings, const StatusQuery& query, const Printer& printer,
                                      Progress& progress) {
  const std::vector<SourceStatus> sources = find_statuses(settings, query, progress);
  if (sources.empty()) fail_no_source(settings);
  std::vector<std::string> causes;
  for (const SourceStatus& source : sources) {
    const std::vector<std::string> problems = problems_of(source, query.limits);
    printer(query.as_json ? status_json(source, problems).line() : status_text(source, problems));
    for (const std::string& problem : problems) causes.push_back(formatted("source {}: {}", source.id, problem));
  }
  return causes;
}

}  // namespace freshet
