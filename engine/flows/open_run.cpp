#include "engine/flows/open_run.h"

#include "engine/connectors/address.h"
#include "engine/connectors/sync.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/flow_settings.h"
#include "engine/ingest/stream_guard.h"
#include "engine/ingest/table_source.h"
#include "engine/ingest/watch.h"
#include "engine/streaming/definition.h"
#include "engine/streaming/stream.h"

namespace freshet {
namespace {

/// `load` or `watch`, whichever it was opened for.
class FileRun final : public Run {
 public:
  FileRun(const FlowSettings& settings, Progress& progress) {
    settings.follows ? void(watch_.emplace(settings, progress))
                     : void(flow_.emplace(settings, Purpose::load, progress));
  }

  const std::string& source_id() const override { return watch_ ? watch_->source_id() : flow_->ledger().source().id; }
  const std::string& root() const override { return watch_ ? watch_->root() : flow_->root(); }
  DeltaTable& table() override { return flow_.value().table(); }
  LoadSummary catch_up(const RunObserver& observer) override { return load(flow_.value(), observer); }
  void follow(const RunObserver& observer) override { watch_.value().run(observer); }
  WatchState state() const override { return watch_ ? watch_->state() : WatchState(); }

 private:
  std::optional<Flow> flow_;
  std::optional<Watch> watch_;
};

/// Unset for a plain load and for a sync.
std::optional<StreamRequest> stream_request(const FlowSettings& settings) {
  const StreamKind kind = settings.kind == FlowKind::aggregate ? StreamKind::aggregate
                          : settings.kind == FlowKind::join    ? StreamKind::join
                                                               : StreamKind::load;
  const StreamRequest request{kind, settings, settings.stream, settings.follows};
  if (!is_stream(request)) return std::nullopt;
  if (settings.scatter.cluster != nullptr) {
    fail(Exit::usage,
         "--dedupe, --lookup, --time and --watermark are for a load on one machine, which keeps their state");
  }
  return request;
}

}  // namespace

FlowSettings with_locations(FlowSettings settings, std::string table, Progress& progress) {
  settings.table = std::move(table);
  settings.catalog.location.clear();
  if (settings.kind == FlowKind::sync) return settings;
  for (std::string* read : {&settings.source, &settings.stream.right, &settings.stream.lookup.table}) {
    if (!is_files_source(settings, *read)) *read = locate_table(*read, settings.catalog, TableUse::read, progress);
  }
  return settings;
}

FlowSettings with_locations(const FlowSettings& settings, Progress& progress) {
  return with_locations(settings, locate_table(settings.table, settings.catalog, TableUse::make, progress), progress);
}

SourceKind source_kind(const FlowSettings& settings) {
  if (settings.kind == FlowKind::sync) return SourceKind::connector;
  const bool reads_table =
      settings.kind != FlowKind::load && (is_delta_table(settings.source) || is_begun_table(settings.source));
  return reads_table ? SourceKind::table : SourceKind::files;
}

SyncRequest sync_request(const FlowSettings& settings, Progress& progress) {
  return {settings, settings.sync, settings.flags, progress};
}

std::unique_ptr<Run> open_run(const FlowSettings& settings, Progress& progress) {
  if (settings.kind == FlowKind::sync) return open_sync(sync_request(settings, progress));
  if (const auto stream = stream_request(settings)) return open_stream(*stream, progress);
  return std::make_unique<FileRun>(settings, progress);
}

Preview preview_load(const FlowSettings& given, PreviewRows rows, Progress& progress) {
  const FlowSettings settings = with_locations(given, progress);
  const auto stream = stream_request(settings);
  return stream ? preview_stream(*stream, rows, progress) : dry_run(settings, rows, progress);
}

std::string shown_source(const FlowSettings& settings) {
  return settings.kind == FlowKind::sync ? parse_address(settings.source, {}).shown : settings.source;
}

std::vector<std::string> places_read(const FlowSettings& settings) {
  std::vector<std::string> places = {settings.source, settings.stream.right, settings.stream.lookup.table};
  std::erase(places, "");
  return places;
}

bool is_files_source(const FlowSettings& settings, const std::string& place) {
  return settings.kind == FlowKind::load && place == settings.source;
}

void check_settings(const FlowSettings& settings) {
  if (settings.kind == FlowKind::sync) check_sync_settings(settings.source, settings.sync);
  if (const auto stream = stream_request(settings)) check_stream_settings(*stream);
}

void check_flow(const FlowSettings& given, Progress& progress) {
  const FlowSettings settings = with_locations(given, progress);
  if (settings.kind == FlowKind::sync) return check_sync(sync_request(settings, progress));
  if (const auto stream = stream_request(settings)) return check_stream(*stream, progress);
  check_is_no_stream(Flow(settings, Purpose::preview, progress));
}

}  // namespace freshet
