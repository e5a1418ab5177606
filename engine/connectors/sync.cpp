#include "engine/connectors/sync.h"

#include <algorithm>
#include <mutex>

#include "engine/base/module.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/base/ticker.h"
#include "engine/connectors/last_sync.h"
#include "engine/connectors/secrets.h"
#include "engine/connectors/table_sink.h"
#include "engine/ingest/run_status.h"
#include "engine/ingest/source_identity.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr Duration kRetainedLogInterval = std::chrono::seconds(30);
constexpr Duration kFirstRetry = std::chrono::milliseconds(250);
/// The share of the memory that is the connector's own.
constexpr uint64_t kConnectorShare = 8;

class Sync final : public Run {
 public:
  Sync(const SyncRequest& request, Access access)
      : settings_(request.settings),
        access_(access),
        job_{.address = parse_address(settings_.source, request.sync),
             .settings = request.sync,
             .memory_bytes = settings_.resources.memory_bytes / kConnectorShare,
             .trigger = settings_.watch.trigger,
             .conceal = [this](std::string_view secret) { secrets_.add(secret); },
             .progress = request.progress},
        root_(formatted("{}#{}", job_.address.identity, job_.settings.from)),
        secrets_(formatted("{} {} {}", job_.address.shown, settings_.table, request.flags)) {
    check_sync_settings(settings_.source, job_.settings);
    secrets_.add(job_.address.password);
    for (const std::string& secret : job_.address.secrets) secrets_.add(secret);
    settings_.source = job_.address.shown;
    settings_.stored_options.emplace_back(kUrlOption, job_.address.shown);
    job_.refresh_command = formatted("freshet sync {} {}{} --full-refresh", shell_word(job_.address.shown),
                                     shell_word(settings_.table), request.flags);
    open_flow();
    source_id_ = flow_->ledger().source().id;
    job_.flow_hash = hash_of(source_id_);
    if (job_.settings.full_refresh) replaced_ = last_sync(flow_->table());
    status_.resume(flow_->ledger());
    status_.change([&](WatchState& state) { state.discovery = job_.settings.mode == SyncMode::cdc ? "cdc" : "query"; });
  }

  const std::string& source_id() const override { return source_id_; }
  const std::string& root() const override { return root_; }
  DeltaTable& table() override { return flow_->table(); }

  LoadSummary catch_up(const RunObserver& observer) override {
    secrets_.guarding(
        [&] { feed(observer, [](Connector& connector, ChangeSink& sink) { connector.catch_up(sink); }); });
    job_.doubt.clear();
    LoadSummary total = state().total;
    total.table_version = flow_->table().version();
    return total;
  }

  void follow(const RunObserver& observer) override {
    job_.progress.say(formatted("following {}", printable(root_)));
    std::optional<Ticker> asking;
    if (job_.settings.mode == SyncMode::cdc) asking.emplace([this, job = job_] { return note_retained_log(job); });
    const auto recover = [&](const Error& error) {
      if (!is_passing(error.system_code())) throw error;
      note_behind();
    };
    status_.keep_going(observer, [&] { secrets_.guarding([&] { follow_until_failure(observer); }); }, recover);
  }

  WatchState state() const override { return status_.state(); }

  void check() {
    // The sink throws if the table would refuse this source.
    const Bookmark bookmark = open_sink({})->bookmark();
    secrets_.guarding([&] { connect(job_)->check(bookmark); });
  }

  void tear_down() {
    if (job_.address.system == SourceSystem::rest) return job_.progress.say("Freshet made nothing in this application");
    const ConnectorJob job = capturing(job_);
    secrets_.guarding([&] { connect(job)->tear_down(last_bookmark()); });
    const std::optional<LastSync> last = last_sync(flow_->table());
    if (!last || flow_->ledger().batches() > 0) return;
    fail(
        "the table is not synced from {} but from {}, which was left as it is; give that URL and --from, or add "
        "--source-id {}",
        printable(root_), printable(last->source.root), last->source.id);
  }

  std::optional<int64_t> retained_log(const ConnectorJob& job) const {
    return secrets_.guarding([&] { return connect(job)->retained_log_bytes(last_bookmark()); });
  }
  std::optional<int64_t> retained_log() const { return retained_log(job_); }

 private:
  uint64_t hash_of(std::string_view source_id) const {
    return checksum(source_id, checksum(flow_->storage().location()));
  }

  static std::unique_ptr<Connector> connect(const ConnectorJob& job, SourceSystem system) {
    constexpr std::array kModules = {"postgres", "mysql", "odbc", "rest"};
    auto* make = module_entry<ConnectorEntry>(kModules.at(std::to_underlying(system)), "freshet_connector",
                                              "reach " + printable(job.address.shown));
    return std::unique_ptr<Connector>(make(job));
  }
  static std::unique_ptr<Connector> connect(const ConnectorJob& job) { return connect(job, job.address.system); }

  /// Only change capture makes anything in a source, and the table may have had it earlier.
  static ConnectorJob capturing(ConnectorJob job) {
    job.settings.mode = SyncMode::cdc;
    return job;
  }

  void open_flow() {
    flow_.reset();
    if (!table_id_.empty()) check_same_table(settings_.table, table_id_);
    flow_.emplace(settings_, SourceKind::connector, root_, access_, job_.progress);
    note_commit();
  }

  std::unique_ptr<ChangeSink> open_sink(const RunObserver& observer) {
    return open_table_sink(*flow_, settings_, job_, [this, &observer](const BatchReport& batch) {
      note_commit();
      status_.count(batch);
      observer.committed(batch);
      if (const std::optional<LastSync> replaced = std::exchange(replaced_, {})) release(*replaced);
    });
  }

  /// Runs `work` on a new connector and sink, and again if it takes a scan to tell which of two rows has a key.
  void feed(const RunObserver& observer, const auto& work) {
    for (;;) {
      // A refresh that was committed is not made again.
      if (state().total.batches > 0) job_.settings.full_refresh = false;
      try {
        const std::unique_ptr<ChangeSink> sink = open_sink(observer);
        return work(*connect(job_), *sink);
      } catch (const SharedKey& shared) {
        check_key_in_source();
        job_.doubt = shared.what();
      }
    }
  }

  /// Throws if several of the source's rows have one key now. Stores nothing.
  void check_key_in_source() {
    ConnectorJob trial = job_;
    trial.settings.mode = SyncMode::query;
    trial.settings.full_refresh = true;
    const std::unique_ptr<ChangeSink> sink = open_table_sink(*flow_, settings_, trial, nullptr);
    connect(trial)->catch_up(*sink);
  }

  void release(const LastSync& replaced) const {
    const auto& options = replaced.source.options;
    const auto url =
        std::ranges::find(options, kUrlOption, [](const auto& option) -> std::string_view { return option.first; });
    if (url == options.end()) return;
    const Address address = parse_address(url->second, {});
    if (address.system == SourceSystem::rest) return;
    ConnectorJob job = capturing(job_);
    job.flow_hash = hash_of(replaced.source.id);
    connect(job, address.system)->release(replaced.bookmark, job_, address.identity == job_.address.identity);
  }

  void note_commit() {
    if (flow_->table().exists()) table_id_ = flow_->table().id();
    const std::scoped_lock lock(mutex_);
    bookmark_ = flow_->ledger().bookmark();
  }

  Bookmark last_bookmark() const {
    const std::scoped_lock lock(mutex_);
    return bookmark_;
  }

  void follow_until_failure(const RunObserver& observer) {
    if (state().failures > 0) open_flow();
    flow_->table().set_inline_checkpoints(false);
    feed(observer, [&](Connector& connector, ChangeSink& sink) {
      const Duration pause = std::max(job_.settings.poll.value_or(connector.usual_pause()), job_.trigger);
      do {
        note_behind();
        connector.catch_up(sink);
        job_.doubt.clear();
        note_caught_up();
      } while (!connector.follow(sink) && sleep_unless_stopped(pause, job_.progress.stop));
    });
  }

  void note_behind() {
    status_.change([](WatchState& state) {
      if (state.behind_since_ms == 0) state.behind_since_ms = now_ms();
    });
  }

  void note_caught_up() {
    status_.change([](WatchState& state) { state.behind_since_ms = 0; });
    status_.succeeded();
  }

  /// On a thread and a connection of its own, since the figure matters most while the sync itself is failing.
  Duration note_retained_log(const ConnectorJob& job) {
    if (last_bookmark().bytes.empty()) return std::chrono::seconds(1);
    std::optional<int64_t> bytes;
    try {
      bytes = retained_log(job);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the sync says why the server cannot be reached.
    }
    status_.change([&](WatchState& state) { state.gauges.retained_log_bytes = bytes; });
    return kRetainedLogInterval;
  }

  LoadSettings settings_;
  Access access_;
  ConnectorJob job_;
  std::string root_;
  Secrets secrets_;
  std::string source_id_;
  /// Empty until the table exists.
  std::string table_id_;
  std::optional<BookmarkFlow> flow_;
  /// Until a full refresh is committed.
  std::optional<LastSync> replaced_;
  RunStatus status_{job_.progress, Backoff(kFirstRetry)};

  mutable std::mutex mutex_;
  Bookmark bookmark_;
};

}  // namespace

void check_sync_settings(std::string_view url, const SyncSettings& sync) {
  const Address address = parse_address(url, {});
  const bool is_rest = address.system == SourceSystem::rest;
  if (sync.from.empty()) fail(Exit::usage, "say what to read with --from {}", is_rest ? "RESOURCE" : "TABLE");
  if (is_rest && sync.api.empty()) fail(Exit::usage, "an application needs --api, with a description's name or file");
  if (!is_rest && !(sync.api.empty() && sync.variables.empty())) fail(Exit::usage, "--api and --set need an https URL");
  if (sync.mode == SyncMode::cdc) {
    if (is_rest) fail(Exit::usage, "--mode cdc is for databases; an application is asked for what has changed");
    if (!sync.cursor.empty() || !sync.lookback.empty() || sync.key_scan) {
      fail(Exit::usage, "--cursor, --lookback and --key-scan are for --mode query; the log tells of every change");
    }
  }
  if (!(sync.slot + sync.publication).empty() &&
      (sync.mode != SyncMode::cdc || address.system != SourceSystem::postgres)) {
    fail(Exit::usage, "--slot and --publication are for PostgreSQL with --mode cdc");
  }
  if (!sync.tracked.empty() && sync.keeping != Keeping::history) fail(Exit::usage, "--track needs --scd 2");
}

std::unique_ptr<Run> open_sync(const SyncRequest& request) {
  return std::make_unique<Sync>(request, Access::read_write);
}

void check_sync(const SyncRequest& request) { Sync(request, Access::read_only).check(); }

void tear_down_sync(const SyncRequest& request) { Sync(request, Access::read_write).tear_down(); }

std::optional<int64_t> ask_retained_log(const SyncRequest& request) {
  return Sync(request, Access::read_only).retained_log();
}

}  // namespace freshet
