#include "engine/streaming/accumulator.h"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/base/text.h"
#include "engine/schema/plan.h"
#include "engine/streaming/exact_sum.h"
#include "engine/streaming/value_codec.h"
#include "engine/values/decimal.h"

namespace freshet {
namespace {

using Function = Aggregate::Function;
using Events = std::span<const Event>;
using Groups = std::span<const uint32_t>;

template <typename Slot>
class Slots : public Accumulator {
 public:
  void resize(size_t groups) final {
    slots_.resize(groups);
    if (groups == 0) text_bytes_ = 0;
  }
  size_t bytes() const final { return slots_.size() * sizeof(Slot) * 2 + text_bytes_; }

 protected:
  /// Calls `take` for each event whose value is not null.
  void each_value(const Column& values, Events events, Groups groups, auto take) {
    if (values.kind == Kind::null) return;
    for (size_t index = 0; index < events.size(); ++index) {
      if (values.is_valid(events[index].row)) take(slots_[groups[index]], events[index].row);
    }
  }

  void assign(std::string& text, std::string_view value) {
    const size_t before = text.capacity();
    text_bytes_ += text.assign(value).capacity() - before;
  }

  std::vector<Slot> slots_;

 private:
  size_t text_bytes_ = 0;
};

class Count final : public Slots<uint64_t> {
 public:
  void add(const Column* values, Events events, Groups groups) override {
    if (values != nullptr) return each_value(*values, events, groups, [](uint64_t& count, size_t) { ++count; });
    for (const uint32_t group : groups) ++slots_[group];
  }
  void write(uint32_t group, WireWriter& out) override { out.number(slots_[group]); }
  void merge(uint32_t group, WireReader& in) override { slots_[group] += in.number(); }
  void finish(uint32_t group, Column& out) const override { out.append(slots_[group]); }
};

/// It has both parts if its column held integers first and fractions later.
struct Total {
  /// Integers and decimals: `whole` + `wraps` * 2^128, so that only the final sum can overflow.
  Int128 whole = 0;
  int64_t wraps = 0;
  uint64_t count = 0;
  ExactSum real;

  void add(Int128 value) {
    if (__builtin_add_overflow(whole, value, &whole)) [[unlikely]]
      wraps += value > 0 ? 1 : -1;
  }
};

/// `sum` and `avg`.
class Sum final : public Slots<Total> {
 public:
  Sum(bool averages, ScalarType argument, ScalarType result)
      : averages_(averages), scale_(argument.scale), result_(result) {}

  void add(const Column* values, Events events, Groups groups) override {
    const auto each = [&](auto add_one) {
      each_value(*values, events, groups, [&](Total& total, size_t row) {
        ++total.count;
        add_one(total, row);
      });
    };
    switch (values->kind) {
      case Kind::float64:
        return each([&](Total& total, size_t row) { total.real.add(values->values.as<double>()[row]); });
      case Kind::int64:
        return each([&](Total& total, size_t row) { total.add(values->values.as<int64_t>()[row]); });
      case Kind::float32:
        return each([&](Total& total, size_t row) { total.real.add(values->scalar(row).real); });
      case Kind::decimal:
        return each([&](Total& total, size_t row) { total.add(values->scalar(row).decimal); });
      case Kind::int8:
      case Kind::int16:
      case Kind::int32:
        return each([&](Total& total, size_t row) { total.add(values->scalar(row).integer); });
      default:
        return;  // A stand-in has no numbers.
    }
  }

  void write(uint32_t group, WireWriter& out) override {
    const Total& total = slots_[group];
    const bool has_whole = total.whole != 0 || total.wraps != 0;
    out.number(total.count * 2 + (has_whole ? 1 : 0));
    total.real.write(out);
    if (!has_whole) return;
    write_wide(out, total.whole);
    out.near(0, total.wraps);
    out.number(scale_);
  }

  void merge(uint32_t group, WireReader& in) override {
    Total& total = slots_[group];
    const uint64_t head = in.number();
    total.count += head / 2;
    total.real.merge(in);
    if (head % 2 == 0) return;
    Int128 whole = read_wide(in);
    const auto wraps = static_cast<int64_t>(in.near(0));
    const auto scale = static_cast<int>(in.number());
    if (scale > scale_ && result_.kind == Kind::float64 && wraps == 0) {
      return total.real.add(static_cast<double>(whole) / static_cast<double>(power_of_ten(scale)));
    }
    if (scale != scale_ &&
        (scale > scale_ || wraps != 0 || __builtin_mul_overflow(whole, power_of_ten(scale_ - scale), &whole))) {
      fail_retyped();
    }
    total.add(whole);
    total.wraps += wraps;
  }

  bool fits(uint32_t group) const override {
    const Total& total = slots_[group];
    if (result_.kind == Kind::float64 || total.count == 0) return true;
    if (total.real.rounded() != 0) fail_retyped();
    return exact_result(total).has_value();
  }

  void finish(uint32_t group, Column& out) const override {
    const Total& total = slots_[group];
    if (total.count == 0) return out.append_nulls(1);
    if (result_.kind == Kind::decimal) return out.append(*exact_result(total));
    if (result_.kind == Kind::int64) return out.append(static_cast<int64_t>(total.whole));
    const double sum = total.real.rounded_with(total.whole);
    out.append(averages_ ? sum / static_cast<double>(total.count) : sum);
  }

 private:
  [[noreturn]] static void fail_retyped() {
    fail("the stream's state holds sums that do not fit their column's new type; give the column its old type again");
  }

  std::optional<Int128> exact_result(const Total& total) const {
    if (total.wraps != 0) return std::nullopt;
    Int128 value = total.whole;
    if (result_.kind != Kind::decimal)
      return value == static_cast<int64_t>(value) ? std::optional(value) : std::nullopt;
    if (averages_) {
      // Rounded half away from zero.
      const Int128 count = total.count;
      const Int128 unit = power_of_ten(result_.scale - scale_);
      const Int128 rest = value % count * unit;
      if (!fits_digits(value / count, kDecimalDigits - (result_.scale - scale_))) return std::nullopt;
      value = value / count * unit + (2 * rest + (rest < 0 ? -count : count)) / (2 * count);
    }
    return fits_digits(value, result_.precision) ? std::optional(value) : std::nullopt;
  }

  bool averages_;
  int scale_;
  ScalarType result_;
};

/// `min` and `max`. A Value orders as the column's values do.
template <typename Value>
class Extreme final : public Slots<std::optional<Value>> {
 public:
  Extreme(bool is_max, const Type& type) : is_max_(is_max), type_(type), one_(type) {}

  void add(const Column* values, Events events, Groups groups) override {
    if (type_.kind == Kind::null) return;
    this->each_value(*values, events, groups,
                     [&](std::optional<Value>& best, size_t row) { offer(best, *values, row); });
  }

  void write(uint32_t group, WireWriter& out) override {
    one_.truncate(0);
    finish(group, one_);
    write_value(out, type_, one_, 0);
  }

  void merge(uint32_t group, WireReader& in) override {
    one_.truncate(0);
    read_value(in, type_, one_);
    if (one_.null_count == 0) offer(this->slots_[group], one_, 0);
  }

  void finish(uint32_t group, Column& out) const override {
    const std::optional<Value>& best = this->slots_[group];
    if (!best) return out.append_nulls(1);
    if constexpr (std::same_as<Value, std::string>) {
      out.append_text(*best);
    } else if (is_real(type_.kind)) {
      out.append_scalar({.real = std::bit_cast<double>(ordered_bits(static_cast<int64_t>(*best)))});
    } else {
      out.append_scalar(type_.kind == Kind::decimal ? Scalar{.decimal = *best}
                                                    : Scalar{.integer = static_cast<int64_t>(*best)});
    }
  }

 private:
  /// Its own inverse. As in Spark, NaN is above all numbers.
  static int64_t ordered_bits(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

  void offer(std::optional<Value>& best, const Column& values, size_t row) {
    const auto beats = [&](const auto& value) { return !best || (is_max_ ? value > *best : value < *best); };
    if constexpr (std::same_as<Value, std::string>) {
      if (beats(values.text(row))) this->assign(best ? *best : best.emplace(), values.text(row));
    } else {
      const Scalar scalar = values.scalar(row);
      Value value = 0;
      if (is_real(type_.kind)) {
        value = ordered_bits(
            std::bit_cast<int64_t>(std::isnan(scalar.real) ? std::numeric_limits<double>::quiet_NaN() : scalar.real));
      } else {
        value = type_.kind == Kind::decimal ? scalar.decimal : scalar.integer;
      }
      if (beats(value)) best = value;
    }
  }

  bool is_max_;
  Type type_;
  Column one_;
};

struct Choice {
  /// The event's time, and then its batch, file and address. The value is empty until there is one.
  std::array<int64_t, 4> order{};
  std::string value;
};

/// `first` and `last`.
class Pick final : public Slots<Choice> {
 public:
  Pick(const Aggregate& aggregate, Type type, uint64_t batch)
      : is_last_(aggregate.function == Function::last),
        skips_nulls_(aggregate.skips_nulls),
        type_(std::move(type)),
        batch_(static_cast<int64_t>(batch)) {}

  void add(const Column* values, Events events, Groups groups) override {
    // Rows mostly come in order, so from this end few of them win.
    for (size_t step = 0; step < events.size(); ++step) {
      const size_t index = is_last_ ? events.size() - 1 - step : step;
      const Event& event = events[index];
      Choice& choice = slots_[groups[index]];
      const std::array<int64_t, 4> order = {event.time_us, batch_, event.file, static_cast<int64_t>(event.address)};
      if (!beats(order, choice) || (skips_nulls_ && has_null({&values, 1}, event.row))) continue;
      value_.clear();
      write_value(value_, type_, *values, event.row);
      choice.order = order;
      assign(choice.value, value_.view());
    }
  }

  void write(uint32_t group, WireWriter& out) override {
    out.text(slots_[group].value);
    for (const int64_t part : slots_[group].order) out.near(0, part);
  }

  void merge(uint32_t group, WireReader& in) override {
    const std::string_view value = in.text();
    std::array<int64_t, 4> order{};
    for (int64_t& part : order) part = static_cast<int64_t>(in.near(0));
    if (value.empty() || !beats(order, slots_[group])) return;
    slots_[group].order = order;
    assign(slots_[group].value, value);
  }

  void finish(uint32_t group, Column& out) const override {
    WireReader in(slots_[group].value);
    in.done() ? out.append_nulls(1) : read_value(in, type_, out);
  }

 private:
  bool beats(const std::array<int64_t, 4>& order, const Choice& choice) const {
    return choice.value.empty() || (is_last_ ? order > choice.order : order < choice.order);
  }

  bool is_last_;
  bool skips_nulls_;
  Type type_;
  int64_t batch_;
  WireWriter value_;
};

Type decimal_type(int precision, int scale) {
  return Type::of({Kind::decimal, static_cast<uint8_t>(std::min(precision, kDecimalDigits)),
                   static_cast<uint8_t>(std::min(scale, kDecimalDigits))});
}

}  // namespace

Type result_type(const Aggregate& aggregate, const Type& argument) {
  const Function function = aggregate.function;
  if (function == Function::count) return Type::of(Kind::int64);
  if (function == Function::first || function == Function::last) return argument;
  const bool adds = function == Function::sum || function == Function::avg;
  if (is_stand_in(argument) && adds) return Type::of(Kind::float64);
  if (is_stand_in(argument) && is_nested(argument.kind)) return {};
  if (adds ? argument.kind < Kind::int8 || argument.kind > Kind::decimal : is_nested(argument.kind)) {
    fail_at(0, "--agg: {} needs {}, and this is {}", excerpt(aggregate.text),
            adds ? "a number" : "a value that has an order", excerpt(type_text(argument)));
  }
  if (!adds) return argument;
  if (argument.kind == Kind::decimal) {
    return function == Function::sum ? decimal_type(argument.precision + 10, argument.scale)
                                     : decimal_type(argument.precision + 4, argument.scale + 4);
  }
  return Type::of(function == Function::sum && argument.kind <= Kind::int64 ? Kind::int64 : Kind::float64);
}

std::unique_ptr<Accumulator> make_accumulator(const Aggregate& aggregate, const Type& argument, uint64_t batch) {
  const Type result = result_type(aggregate, argument);
  switch (aggregate.function) {
    case Function::count:
      return std::make_unique<Count>();
    case Function::sum:
    case Function::avg:
      return std::make_unique<Sum>(aggregate.function == Function::avg, argument.scalar(), result.scalar());
    case Function::min:
    case Function::max:
      if (is_text(result.kind)) {
        return std::make_unique<Extreme<std::string>>(aggregate.function == Function::max, result);
      }
      return std::make_unique<Extreme<Int128>>(aggregate.function == Function::max, result);
    default:
      return std::make_unique<Pick>(aggregate, result, batch);
  }
}

}  // namespace freshet
