// Text to one value: by the readers of plain spellings, which a load tries first, and by the reader of any spelling.

#include <bit>
#include <cmath>
#include <ranges>
#include <vector>

#include "bench/kernels/kernel.h"
#include "engine/values/plain.h"
#include "engine/values/value_reader.h"

namespace freshet {
namespace {

struct Values {
  std::string name;
  ColumnSpec column;
  Kind kind;
};

/// Returns what the dataset's checksum adds up: see ColumnChecksum.
uint64_t summand(const Values& values, Scalar value) {
  if (values.kind != Kind::float64) return value.integer;
  if (values.column.kind == ColumnKind::real) return std::bit_cast<uint64_t>(value.real);
  return std::llround(value.real * std::pow(10, values.column.scale));
}

template <typename Read>
void read_all(benchmark::State& state, const Values& values, Read read) {
  const SampleFile file({.format = DatasetFormat::csv, .columns = {values.column}});
  std::vector<std::string_view> texts;
  for (const auto line : std::views::split(file.text.view(), '\n') | std::views::drop(1)) {
    if (!line.empty()) texts.emplace_back(line);
  }
  std::vector<Scalar> results(texts.size());
  uint64_t accepted = 0;
  while (state.KeepRunning()) {
    accepted = 0;
    for (size_t index = 0; index < texts.size(); ++index) accepted += read(texts[index], results[index]) ? 1 : 0;
    benchmark::ClobberMemory();
  }
  uint64_t sum = 0;
  for (const Scalar value : results) sum += summand(values, value);
  expect(state, "the count of values", accepted, file.tally.rows);
  expect(state, "the sum", sum, file.tally.columns.front().sum);
  count_items(state, texts.size());
}

void read_plain(benchmark::State& state, const Values& values) {
  Traits traits;
  benchmark::DoNotOptimize(&traits);
  if (values.kind == Kind::int64) {
    read_all(state, values, [&](auto text, Scalar& out) { return plain_integer(text, out.integer, traits); });
  } else if (values.kind == Kind::float64) {
    read_all(state, values,
             [&](auto text, Scalar& out) { return plain_double(text, Origin::field, out.real, traits); });
  } else if (values.kind == Kind::timestamp) {
    read_all(state, values, [&](auto text, Scalar& out) { return plain_timestamp(text, true, out.integer, traits); });
  } else {
    read_all(state, values, [&](auto text, Scalar& out) {
      int32_t days = 0;
      const bool accepted = plain_date(text, days, traits);
      out.integer = days;
      return accepted;
    });
  }
}

void read_general(benchmark::State& state, const Values& values) {
  const ValueReader reader;
  read_all(state, values,
           [&](auto text, Scalar& out) { return reader.convert(text, Origin::field, {values.kind}, {}, out); });
}

[[maybe_unused]] const bool kValuesRegistered = [] {
  using enum ColumnKind;
  const std::vector<Values> all = {
      {"integers", {.kind = integer, .min = -1000, .max = 1'000'000'000, .skew = 6}, Kind::int64},
      {"prices", {.kind = number, .max = 2000, .scale = 2, .skew = 2}, Kind::float64},
      {"doubles", {.kind = real, .min = -180, .max = 180}, Kind::float64},
      {"exponents", {.kind = real, .min = 1, .max = 10, .min_exponent = -20, .max_exponent = -6}, Kind::float64},
      {"dates", {.kind = date, .max = 3650}, Kind::date},
      {"timestamps", {.kind = timestamp, .scale = 3}, Kind::timestamp},
  };
  for (const Values& values : all) {
    benchmark::RegisterBenchmark("values/" + values.name + "/plain", read_plain, values);
    benchmark::RegisterBenchmark("values/" + values.name + "/general", read_general, values);
  }
  return true;
}();

}  // namespace
}  // namespace freshet
