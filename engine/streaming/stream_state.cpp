#include "engine/streaming/stream_state.h"

#include "engine/base/text.h"
#include "engine/ingest/stream_guard.h"
#include "engine/io/paths.h"
#include "engine/schema/changes.h"
#include "engine/streaming/aggregates.h"
#include "engine/streaming/value_codec.h"

namespace freshet {
namespace {

/// An aggregate needs only the columns that it names.
std::function<bool(const std::string&)> wanted_columns(const StreamRequest& request) {
  if (request.kind != StreamKind::aggregate) return [](const std::string&) { return true; };
  const StreamSettings& stream = request.stream;
  ColumnUses uses;
  uses.add(*stream.time);
  if (stream.where) uses.add(*stream.where);
  for (const Expression& key : stream.dedupe) uses.add(key);
  for (const Clause& value : plan_aggregates(stream.windows).values) uses.add(value.expression);
  return
      [uses](const std::string& name) { return uses.find(name) != nullptr || uses.find("lookup_" + name) != nullptr; };
}

/// A stream cannot read a file twice, so a mistake in its flags must not make bad records of the whole backlog. A few
/// may be strays, unless they are all that the run will see.
void check_first_rows(const ScreenCounts& counts, bool are_all) {
  constexpr uint64_t kManyRows = 20;
  if (counts.latest_us != INT64_MIN || counts.misread < (are_all ? 1 : kManyRows)) return;
  fail(
      "not one of the stream's first {} can be used, so nothing was stored; mend the flags, or take these files away. "
      "One is: {}",
      counted(counts.read, "row"), counts.misread_reason);
}

Gauges gauges_of(const StreamMark& mark) {
  Gauges gauges;
  if (mark.watermark_us > 0) gauges.watermark_ms = mark.watermark_us / 1000;
  if (mark.definition.contains("--time")) gauges.late_rows = mark.late_rows;
  return gauges;
}

}  // namespace

StreamState::StreamState(const StreamRequest& request, Access access)
    : request_(request), access_(access), budget_(request), storage_(open_storage(request.settings.table)) {
  if (!request.stream.lookup.table.empty())
    lookup_.emplace(request.stream.lookup, budget_.lookup_bytes, wanted_columns(request));
}

StreamState::~StreamState() = default;

StreamMark& StreamState::begin(const DeltaTable& table, const Ledger& ledger) {
  if (access_ == Access::read_only && !mark_.inputs.empty()) return mark_;
  const std::string& stored = ledger.bookmark().bytes;
  const uint64_t next_batch = ledger.batches() + 1;
  if (std::exchange(is_changed_, false) || stored != base_) store_.reset();
  base_ = stored;
  mark_ = stored.empty()
              ? StreamMark{.definition = definition_of(request_), .inputs = std::vector<InputMark>(request_.sides())}
              : StreamMark::decoded(stored);
  check_definition(mark_.definition, request_);

  const std::string& id = ledger.source().id;
  store_settings_ = {.flow_folder = flow_folder(id),
                     .cache_folder = formatted("{}/{}.state", local_path(state_folder(request_.settings.state)),
                                               cache_name(table, id)),
                     .memory_bytes = budget_.state_bytes,
                     .writable = access_ == Access::read_write,
                     .next_batch = next_batch};
  return mark_;
}

StateStore& StreamState::store() {
  if (!store_) store_.emplace(*storage_, store_settings_, mark_.store);
  is_changed_ = true;
  return *store_;
}

Scratch StreamState::new_scratch() const {
  return {access_ == Access::read_write ? std::string(parent_of(store_settings_.cache_folder)) : "",
          budget_.scratch_bytes};
}

const Lookup* StreamState::current_lookup() {
  if (!lookup_) return nullptr;
  lookup_->refresh();
  return &*lookup_;
}

ScreenRules StreamState::rules_for(size_t side) const {
  const StreamSettings& stream = request_.stream;
  const int64_t now_us = now_ns() / 1000;
  const bool has_own_reading = side == 1 && stream.join.right_reading;
  ScreenRules rules{.spellings = (has_own_reading ? *stream.join.right_reading : request_.settings).read.values,
                    .earliest_us = mark_.closed_us + 1,
                    .watermark_us = mark_.closed_us,
                    .latest_us = now_us + micros_of(stream.max_future),
                    .now_us = now_us};
  if (stream.time)
    rules.time = {side == 1 ? "--right-time, which is as --time unless given" : "--time",
                  side == 1 ? stream.join.right_time.value_or(*stream.time) : *stream.time};
  for (const Expression& key : stream.dedupe) rules.keys.push_back({"--dedupe", key});
  return rules;
}

void StreamState::note_read(size_t side, const ScreenCounts& counts, Type keys, bool is_last) {
  InputMark& input = mark_.inputs[side];
  if (request_.stream.time && input.latest_us == 0) check_first_rows(counts, is_last && !request_.follows);
  input.latest_us = std::max(input.latest_us, counts.latest_us);
  mark_.late_rows += counts.late;
  for (size_t index = 0; index < keys.fields.size(); ++index) {
    Field& key = keys.fields[index];
    const Type before = index < input.keys.fields.size() ? input.keys.fields[index].type : Type();
    if (!are_comparable(before, key.type)) {
      fail(
          "the key {} was {} and is now {}, so new rows would not match the stream's state; give it its old type "
          "again. {}",
          printable(key.name), excerpt(type_text(before)), excerpt(type_text(key.type)),
          way_to_start_again(request_.settings.table));
    }
    key = {formatted("key{}", index), is_stand_in(key.type) ? before : key.type};
  }
  input.keys = table_schema(keys, nullptr, false);
}

Bookmark StreamState::save() {
  Bookmark bookmark{.gauges = gauges_of(mark_)};
  StateStore& entries = store();
  if (access_ == Access::read_write) {
    SavedState saved = entries.save(store_settings_.next_batch);
    mark_.store = std::move(saved.bytes);
    bookmark.files = std::move(saved.files);
  }
  bookmark.gauges.state_keys = entries.keys();
  bookmark.gauges.state_bytes = entries.bytes();
  bookmark.bytes = saved_ = mark_.encoded();
  return bookmark;
}

void StreamState::committed() {
  if (access_ == Access::read_only || !is_changed_) return;
  store_->committed();
  base_ = saved_;
  is_changed_ = false;
}

}  // namespace freshet
