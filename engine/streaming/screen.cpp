#include "engine/streaming/screen.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/base/text.h"
#include "engine/formats/json/parts.h"
#include "engine/streaming/value_codec.h"

namespace freshet {
namespace {

void bind_all(std::span<const Clause> clauses, const Type& input, const Binding& binding,
              std::vector<Operand>& operands, Type& types) {
  for (const Clause& clause : clauses) {
    types.fields.push_back({clause.expression.text, operands.emplace_back(clause, input, binding).type()});
  }
}

/// The text in a JSON string, or any other value as it is written.
std::string unquoted(const std::string& json) {
  return json.starts_with('"') ? json_parts("{" + json + ":0}").at(0).name : json;
}

}  // namespace

ColumnUses ScreenRules::filter_uses() const {
  ColumnUses uses;
  if (where) uses.add(*where);
  if (lookup == nullptr) return uses;
  for (const KeyPair& pair : lookup->settings().on) uses.add(pair.own);
  return uses;
}

ColumnUses ScreenRules::uses() const {
  ColumnUses all = uses_but_time();
  if (time) all.add(time->expression);
  return all;
}

ColumnUses ScreenRules::uses_but_time() const {
  ColumnUses all = filter_uses();
  for (const Clause& key : keys) all.add(key.expression);
  for (const Expression& expression : read_later) all.add(expression);
  if (!values) return all;
  for (const Clause& value : *values) all.add(value.expression);
  return all;
}

/// One chunk's way through a screen. Each step thins `events_` out.
class Screen::Passage {
 public:
  Passage(const Screen& screen, std::span<const Span> spans, size_t rows)
      : screen_(screen), rules_(screen.rules_), spans_(spans) {
    events_.reserve(rows);
    for (const Span& span : spans) {
      for (uint64_t index = 0; index < span.counts.rows; ++index) {
        events_.push_back({static_cast<uint32_t>(events_.size()), span.file, span.begin + index, 0});
      }
    }
  }

  Verdict run(Column& chunk, const std::function<void(const EventChunk&)>& take) {
    const std::vector<RowFault> lost = rescued(chunk, screen_.uses_);
    refuse(rescued(chunk, screen_.filter_uses_));
    each_rescued(chunk, screen_.time_uses_, [&](uint32_t row, const ColumnUses::Rescue& rescue) {
      if (equals_ignoring_case(rescue.path.back(), rules_.time->expression.text))
        rescued_times_[row] = unquoted(rescue.json);
    });
    if (!screen_.layout_) return judge(chunk, lost, take);

    Column found = look_up(chunk);
    const std::vector<size_t>& kept = screen_.layout_->kept;
    Column wide(Type::structure({}));
    wide.length = chunk.length;
    for (const size_t index : kept) wide.children.push_back(std::move(chunk.children[index]));
    for (Column& column : found.children) wide.children.push_back(std::move(column));
    Verdict verdict = judge(wide, lost, take);
    for (size_t at = 0; at < kept.size(); ++at) chunk.children[kept[at]] = std::move(wide.children[at]);
    return verdict;
  }

 private:
  Verdict judge(const Column& chunk, const std::vector<RowFault>& lost,
                const std::function<void(const EventChunk&)>& take) {
    if (screen_.where_) {
      const Column& meets = evaluate(*screen_.where_, chunk);
      std::erase_if(events_, [&](const Event& event) {
        return !meets.is_valid(event.row) || !Column::bit(meets.values, event.row);
      });
    }
    refuse(lost);
    const std::vector<const Column*> keys = evaluate(screen_.keys_, chunk);
    if (rules_.drops_null_keys) std::erase_if(events_, [&](const Event& event) { return has_null(keys, event.row); });
    if (screen_.time_) take_times(evaluate(*screen_.time_, chunk));
    const std::vector<const Column*> values = rules_.values ? evaluate(screen_.values_, chunk) : columns_of(chunk);

    if (!events_.empty()) {
      verdict_.latest_us = std::ranges::max(events_ | std::views::transform(&Event::time_us));
      take({events_, keys, values, spans_});
    }
    std::ranges::sort(verdict_.refusals, {}, &RowBuilder::Refusal::row);
    return std::move(verdict_);
  }

  void refuse_misread(uint32_t row, std::string reason) {
    if (verdict_.misread++ == 0) verdict_.misread_reason = reason;
    verdict_.refusals.push_back({row, std::move(reason)});
  }

  /// Makes bad records of the rows that are still here. The faults are in order.
  void refuse(std::span<const RowFault> faults, std::string_view flag = {}) {
    if (faults.empty()) return;
    auto next = faults.begin();
    std::erase_if(events_, [&](const Event& event) {
      while (next != faults.end() && next->row < event.row) ++next;
      if (next == faults.end() || next->row != event.row) return false;
      refuse_misread(event.row,
                     flag.empty() ? next->reason : formatted("{} cannot be evaluated: {}", flag, next->reason));
      return true;
    });
  }

  void each_rescued(const Column& chunk, const ColumnUses& uses,
                    const std::function<void(uint32_t, const ColumnUses::Rescue&)>& take) const {
    const Column* texts = screen_.rescued_ ? &chunk.children[*screen_.rescued_] : nullptr;
    if (texts == nullptr || texts->null_count == texts->length || uses.fields.empty()) return;
    for (uint32_t row = 0; row < chunk.length; ++row) {
      if (!texts->is_valid(row)) continue;
      if (const auto rescue = uses.find_rescued(screen_.input_, chunk, row, texts->text(row))) take(row, *rescue);
    }
  }

  std::vector<RowFault> rescued(const Column& chunk, const ColumnUses& uses) const {
    std::vector<RowFault> faults;
    each_rescued(chunk, uses, [&](uint32_t row, const ColumnUses::Rescue& rescue) {
      faults.push_back({row, formatted("the stream reads {}, and its value {} does not fit that column's type",
                                       printable(path_text(rescue.path)), excerpt(rescue.json))});
    });
    return faults;
  }

  const Column& evaluate(const Operand& operand, const Column& chunk) {
    const size_t before = computed_.size();
    const Column& result = operand.evaluate(chunk, computed_);
    if (computed_.size() > before) refuse(computed_.back().faults, operand.flag());
    return result;
  }

  std::vector<const Column*> evaluate(const std::vector<Operand>& operands, const Column& chunk) {
    std::vector<const Column*> columns;
    columns.reserve(operands.size());
    for (const Operand& operand : operands) columns.push_back(&evaluate(operand, chunk));
    return columns;
  }

  /// The lookup's columns for all of the chunk's rows.
  Column look_up(const Column& chunk) {
    const Lookup& lookup = *rules_.lookup;
    const std::vector<const Column*> keys = evaluate(screen_.lookup_keys_, chunk);
    std::vector<uint32_t> matches(chunk.length);
    WireWriter key;
    for (const Event& event : events_) {
      key.clear();
      write_keys(key, screen_.lookup_key_type_, keys, event.row);
      matches[event.row] = lookup.find(key.view());
    }
    if (lookup.settings().drops_unmatched)
      std::erase_if(events_, [&](const Event& event) { return matches[event.row] == 0; });
    Column found(lookup.type());
    found.append_rows(lookup.rows(), matches);
    found.seal();
    return found;
  }

  /// The usual case. Returns false if any row needs a closer look.
  bool take_plain_times(const Column& times) {
    if (!screen_.times_->are_plain() || times.null_count > 0) return false;
    int64_t earliest_us = INT64_MAX;
    int64_t latest_us = INT64_MIN;
    for (const auto* times_us = times.values.as<int64_t>(); Event& event : events_) {
      event.time_us = times_us[event.row];
      earliest_us = std::min(earliest_us, event.time_us);
      latest_us = std::max(latest_us, event.time_us);
    }
    return earliest_us >= rules_.earliest_us && latest_us <= rules_.latest_us;
  }

  void take_times(const Column& times) {
    if (take_plain_times(times)) return;
    if (rules_.surveys_times) verdict_.time_texts = screen_.times_->survey(times);
    size_t kept = 0;
    for (Event event : events_) {
      const auto text = rescued_times_.find(event.row);
      const std::optional<int64_t> time_us = text != rescued_times_.end() ? screen_.times_->spelled_by(text->second)
                                                                          : screen_.times_->at(times, event.row);
      if (time_us && *time_us >= rules_.earliest_us && *time_us <= rules_.latest_us) [[likely]] {
        event.time_us = *time_us;
        events_[kept++] = event;
      } else {
        time_us ? refuse_untimely(event.row, *time_us) : refuse_timeless(times, event.row);
      }
    }
    events_.resize(kept);
  }

  void refuse_timeless(const Column& times, uint32_t row) {
    const bool is_text = times.kind == Kind::string && times.is_valid(row);
    const std::string_view text = rescued_times_.contains(row) ? rescued_times_[row]
                                  : is_text                    ? times.text(row)
                                                               : std::string_view();
    if (trim(text).empty()) return verdict_.refusals.push_back({row, "no event time: it is null or missing"});
    const bool is_number = text.find_first_not_of("0123456789.") == std::string_view::npos;
    refuse_misread(
        row, formatted("no event time: '{}' is no date or time{}; -o timestampFormat=PATTERN reads other spellings{}",
                       excerpt(text), is_number ? "" : ", or leaves the order of day and month in doubt",
                       is_number ? ", and --time 'timestamp_seconds(ts)' a number since 1970" : ""));
  }

  void refuse_untimely(uint32_t row, int64_t time_us) {
    if (time_us > rules_.latest_us) {
      return refuse_misread(
          row,
          formatted("from the future: its event time {} is more than --max-future past the clock", time_text(time_us)));
    }
    ++verdict_.late;
    verdict_.refusals.push_back({row, formatted("late: its event time is {}, and the watermark was {}",
                                                time_text(time_us), time_text(rules_.watermark_us))});
  }

  const Screen& screen_;
  const ScreenRules& rules_;
  std::span<const Span> spans_;
  std::vector<Event> events_;
  std::deque<Evaluation> computed_;
  /// By row: the event times that did not fit their column.
  std::map<uint32_t, std::string> rescued_times_;
  Verdict verdict_;
};

Screen::Screen(const ScreenRules& rules, const Type& input, bool lacking_is_null)
    : rules_(rules), input_(input), filter_uses_(rules.filter_uses()), uses_(rules.uses_but_time()) {
  const Field* rescued = rules.rescued_column.empty() ? nullptr : input.find(rules.rescued_column);
  if (rescued != nullptr && rescued->type.kind == Kind::string) rescued_ = rescued - input.fields.data();
  const Binding binding{rules.now_us, lacking_is_null};
  if (rules.lookup != nullptr) bind_lookup(binding);

  const Type& rows = layout_ ? layout_->type : input;
  if (rules.where) where_.emplace(Clause{"--where", *rules.where}, rows, Binding{rules.now_us, lacking_is_null, true});
  bind_all(rules.keys, rows, binding, keys_, types_.keys);
  if (rules.time) times_.emplace(time_.emplace(*rules.time, rows, binding), rules.spellings);
  if (time_) (time_->is_column() ? time_uses_ : uses_).add(rules.time->expression);
  rules.values ? bind_all(*rules.values, rows, binding, values_, types_.values) : void(types_.values = rows);
}

Screen::~Screen() = default;

void Screen::bind_lookup(const Binding& binding) {
  std::vector<Clause> keys;
  for (const KeyPair& pair : rules_.lookup->settings().on) keys.push_back({"--lookup-on", pair.own});
  bind_all(keys, input_, binding, lookup_keys_, lookup_key_type_);
  check_keys_match("--lookup-on", lookup_key_type_, rules_.lookup->key_type());
  layout_.emplace(input_, rules_.lookup->type(), rules_.lookup_names);
}

std::vector<Type> Screen::reads() const {
  std::vector<Type> types;
  for (const auto* operand : {&where_, &time_}) {
    if (*operand) types.append_range((*operand)->reads());
  }
  for (const auto* operands : {&lookup_keys_, &keys_, &values_}) {
    for (const Operand& operand : *operands) types.append_range(operand.reads());
  }
  return types;
}

bool Screen::agrees_with(const Screen& later) const {
  return reads() == later.reads() &&
         (!layout_ || (layout_->names == later.layout_->names && layout_->renamed == later.layout_->renamed));
}

Screen::Verdict Screen::pass(Column& chunk, std::span<const Span> spans,
                             const std::function<void(const EventChunk&)>& take) const {
  return Passage(*this, spans, chunk.length).run(chunk, take);
}

void check_names(const ScreenRules& rules, const Type& known) {
  try {
    const Screen screen(rules, known, false);
  } catch (const PlacedError& error) {
    fail(Exit::usage, "{}; name it in --hints if the first files may lack it", error.what());
  }
}

void check_keys_match(std::string_view flag, const Type& own, const Type& other) {
  for (size_t index = 0; index < own.fields.size(); ++index) {
    const Field& left = own.fields[index];
    const Field& right = other.fields[index];
    if (are_comparable(left.type, right.type)) continue;
    fail_at(0, "{}: {} is {} and {} is {}, which are never equal; cast one of them, or give it a type with --hints",
            flag, printable(left.name), excerpt(type_text(left.type)), printable(right.name),
            excerpt(type_text(right.type)));
  }
}

}  // namespace freshet
