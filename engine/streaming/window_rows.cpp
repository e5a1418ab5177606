#include "engine/streaming/window_rows.h"

#include "engine/base/text.h"
#include "engine/streaming/value_codec.h"

namespace freshet {
namespace {

/// The window's bounds come first.
constexpr size_t kFirstKey = 2;

}  // namespace

Type window_type(const AggregatePlan& plan, const Type& values, Kind time) {
  Type type = Type::structure({});
  const auto add = [&](Type column) {
    type.fields.push_back({plan.columns[type.fields.size()], nullable_copy(std::move(column))});
  };
  add(Type::of(time));
  add(Type::of(time));
  for (size_t key = 0; key < plan.keys; ++key) add(values.fields[key].type);
  for (const Aggregate& aggregate : plan.aggregates) {
    add(result_type(aggregate, aggregate.value ? values.fields[*aggregate.value].type : Type()));
  }
  return type;
}

void WindowRows::check(const Window& window, const Totals& totals, uint32_t number) const {
  for (size_t index = 0; index < plan_.aggregates.size(); ++index) {
    if (totals[index].fits(number)) continue;
    const auto keys = type_.fields.begin() + kFirstKey;
    fail(
        "{} overflows {} for the group {} in the window from {} to {}, so nothing of this batch was stored; take the "
        "file with the wrong value away, give the column a wider type with --hints, or sum a cast of it into a new "
        "table",
        printable(plan_.aggregates[index].text), type_text(keys[plan_.keys + index].type),
        key_text(window.group, Type::structure({keys, keys + plan_.keys})), time_text(window.begin_us),
        time_text(window.end_us));
  }
}

void WindowRows::add(const Window& window, const Totals& totals, uint32_t number) {
  check(window, totals, number);
  chunk_.children[0].append(window.begin_us);
  chunk_.children[1].append(window.end_us);
  size_t column = kFirstKey;
  for (WireReader in(window.group); column < kFirstKey + plan_.keys; ++column) {
    read_value(in, type_.fields[column].type, chunk_.children[column]);
  }
  for (size_t index = 0; index < plan_.aggregates.size(); ++index)
    totals[index].finish(number, chunk_.children[column++]);
  chunk_.append_structure();
  if (Result::is_ready(chunk_)) writer_.write(chunk_);
}

void WindowRows::finish() {
  writer_.write(chunk_);
  writer_.finish();
}

}  // namespace freshet
