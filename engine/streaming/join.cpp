// A symmetric hash join. This is its part as an operator: the columns, and the work of the threads. Joiner matches the
// rows.

#include <algorithm>
#include <array>

#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/schema/changes.h"
#include "engine/schema/names.h"
#include "engine/streaming/joiner.h"
#include "engine/streaming/operator.h"
#include "engine/streaming/spool.h"
#include "engine/streaming/value_codec.h"

namespace freshet {
namespace {

constexpr std::array<std::string_view, 2> kPrefixes = {"left_", "right_"};
constexpr uint64_t kBucketBytes = 2 * kMiB;
constexpr uint64_t kMostBuckets = 1024;
/// A serial number is its batch's number, and then this many bits of a count.
constexpr unsigned kSerialBits = 36;

/// `right_x` as `x`.
Expression without_prefix(Expression expression, std::string_view prefix) {
  if (expression.form == Expression::Form::column && fold_case(expression.text).starts_with(prefix))
    expression.text.erase(0, prefix.size());
  for (Expression& argument : expression.arguments) argument = without_prefix(std::move(argument), prefix);
  return expression;
}

class Join final : public Operator {
 public:
  Join(StreamState& state, Scratch& scratch, const Progress& progress)
      : state_(state),
        stream_(state.request().stream),
        settings_(stream_.join),
        mark_(state.mark()),
        progress_(progress),
        scratch_(scratch),
        spools_{{{scratch, kSideTags[kLeft]}, {scratch, kSideTags[kRight]}}} {
    const int64_t low_us = micros_of(settings_.within->first);
    const int64_t high_us = micros_of(settings_.within->second);
    sides_ = {{{low_us, high_us, mark_.inputs[kLeft].latest_us}, {-high_us, -low_us, mark_.inputs[kRight].latest_us}}};
  }

  ScreenRules rules(size_t side) const override {
    ScreenRules rules = state_.rules_for(side);
    for (const KeyPair& pair : settings_.on) {
      rules.keys.push_back(side == kLeft ? Clause{"--on, in LEFT", pair.own} : Clause{"--on, in RIGHT", pair.other});
    }
    rules.drops_null_keys = side == kRight || !settings_.keeps_unmatched;
    const auto read_later = [&](const Expression& expression) {
      rules.read_later.push_back(without_prefix(expression, kPrefixes[side]));
    };
    if (stream_.where) read_later(*stream_.where);
    for (const KeyPair& pair : stream_.lookup.on) read_later(pair.own);
    for (const SelectItem& item : settings_.select) {
      if (item.value) read_later(*item.value);
    }
    return rules;
  }

  EventTarget& target(size_t side) override { return spools_[side]; }

  Type bind(size_t side, const Screen& screen) override {
    types_[side] = screen.types();
    if (side == kRight) check_keys_match("--on", types_[kLeft].keys, types_[kRight].keys);
    for (const Field& field : types_[side].values.fields) {
      auto& columns = mark_.inputs[side].columns;
      const auto is_it = [&](const auto& column) { return column_key(column.first) == column_key(field.name); };
      const auto is_shared = [&](const KeyPair& pair) {
        return side == kRight && shared_name(pair) == column_key(field.name);
      };
      if (!mark_.inputs[side].is_seen || field.name == kSourceColumn || std::ranges::any_of(settings_.on, is_shared))
        continue;
      if (std::ranges::none_of(columns, is_it)) columns.emplace_back(field.name, "");
    }
    return types_[side].keys;
  }

  ResultRules result_rules() override {
    ResultRules rules{.type = Type::structure({}), .select = settings_.select, .flag = "--select"};
    // No row comes out before the left side is seen, and its columns have the first claim to their names.
    for (size_t side = kLeft; side <= kRight && mark_.inputs[kLeft].is_seen; ++side) {
      sides_[side].first_column = rules.type.fields.size();
      for (auto& [column, name] : mark_.inputs[side].columns) {
        if (name.empty()) name = free_name(column, side);
        const Field* field = types_[side].values.find(column);
        rules.type.fields.push_back({name, field != nullptr ? nullable_copy(field->type) : Type()});
      }
    }
    if (rules.type.fields.empty()) rules.type.fields.push_back({std::string(kRescuedColumn), Type::of(Kind::string)});
    if (rules.select.empty()) rules.select.emplace_back();
    if (const Lookup* lookup = state_.current_lookup(); lookup != nullptr || stream_.where) {
      rules.screen = {
          .lookup = lookup, .lookup_names = mark_.lookup_names, .where = stream_.where, .now_us = now_ns() / 1000};
      rules.type = table_schema(rules.type, nullptr, false);
    }
    return rules;
  }

  /// The rows wait for `close`, which knows those that need not be stored.
  uint64_t absorb() override {
    for (const size_t side : {kLeft, kRight}) {
      if (spools_[side].chunks() == 0) continue;
      mark_.open_until_us = std::max(mark_.open_until_us, sides_[side].expiry_of(mark_.inputs[side].latest_us));
    }
    return 0;
  }

  void close(int64_t closing_us, Result& result) override {
    const InStage stage(Stage::encode);
    const Budget& budget = state_.budget();
    const size_t count = std::min(1 + (spools_[kLeft].bytes() + spools_[kRight].bytes()) / kBucketBytes, kMostBuckets);
    const auto threads = static_cast<unsigned>(std::min<size_t>(budget.threads, count));
    std::array<Buckets, 2> rows = {{{scratch_, count}, {scratch_, count}}};
    for (const size_t side : {kLeft, kRight}) deal(side, rows[side], threads);

    JoinBatch batch{.sides = sides_,
                    .rows = rows,
                    .keeps_unmatched = settings_.keeps_unmatched,
                    .closing_us = closing_us,
                    .stop = progress_.stop,
                    .has_stored_rows = state_.store().keys() > 0,
                    .store = SharedStore(state_.store()),
                    .serial = mark_.batches << kSerialBits};
    std::atomic<size_t> next = 0;
    std::atomic<size_t> joined = 0;
    run_workers(threads, [&](unsigned) {
      Joiner joiner(batch, result, budget.thread_bytes);
      for (size_t bucket = next++; bucket < count; bucket = next++) {
        joiner.join(bucket);
        if (++joined == count) joiner.expire();
      }
      joiner.finish();
    });
  }

 private:
  std::string free_name(std::string name, size_t side) const {
    const auto has_it = [&](const auto& column) { return column_key(column.second) == column_key(name); };
    const auto is_taken = [&] {
      return std::ranges::any_of(mark_.inputs,
                                 [&](const InputMark& input) { return std::ranges::any_of(input.columns, has_it); });
    };
    while (is_taken()) name.replace(0, name.starts_with('_') ? 1 : 0, kPrefixes[side]);
    return name;
  }

  void deal(size_t side, Buckets& buckets, unsigned threads) const {
    std::atomic<size_t> next = 0;
    run_workers(threads, [&](unsigned) {
      Buckets::Writer writer(buckets, state_.budget().thread_bytes);
      for (size_t index = next++; index < spools_[side].chunks(); index = next++) {
        if (progress_.stop) throw Stopped();
        deal(side, spools_[side].read(index, true), writer);
      }
      writer.flush();
    });
  }

  void deal(size_t side, const Spool::Chunk& chunk, Buckets::Writer& writer) const {
    const Type& type = chunk.types.values;
    const Column nothing{Type()};
    std::vector<std::pair<const Type*, const Column*>> columns;
    for (const auto& [column, name] : mark_.inputs[side].columns) {
      const Field* field = type.find(column);
      field != nullptr ? columns.emplace_back(&field->type, &chunk.values.children[field - type.fields.data()])
                       : columns.emplace_back(&type, &nothing);
    }
    WireWriter value;
    for (size_t index = 0; index < chunk.events.size(); ++index) {
      const Event& event = chunk.events[index];
      value.clear();
      for (const auto& [its_type, column] : columns) write_value(value, *its_type, *column, event.row);
      writer.add({chunk.keys[index].substr(1), event.time_us, value.view()});
    }
  }

  StreamState& state_;
  const StreamSettings& stream_;
  const JoinSettings& settings_;
  StreamMark& mark_;
  const Progress& progress_;
  Scratch& scratch_;
  std::array<Spool, 2> spools_;
  std::array<JoinSide, 2> sides_;
  std::array<EventTypes, 2> types_;
};

}  // namespace

std::unique_ptr<Operator> make_join(StreamState& state, Scratch& scratch, const Progress& progress) {
  return std::make_unique<Join>(state, scratch, progress);
}

}  // namespace freshet
