// Text to typed columns on one thread, with inference and rescue on, and with no reading or encoding.

#include "bench/kernels/kernel.h"
#include "engine/formats/csv/csv.h"
#include "engine/formats/json/json.h"
#include "engine/formats/parse_text.h"

namespace freshet {
namespace {

void parse(benchmark::State& state, const char* dataset) {
  const DatasetSpec spec = read_spec(dataset);
  const SampleFile file(spec);
  const auto format = spec.format == DatasetFormat::json ? make_json_format({}) : make_csv_format({});
  const auto dialect = format->sniff(file.text.view(), true, spec.tree.path(0), "");
  const RowRules rules{.schema = {.base = parse_schema("rescued string"), .own_columns = {"rescued"}},
                       .rescued_column = "rescued"};
  const ValueReader values;
  const FileFacts facts;
  RowBuilder rows(rules, values);
  const auto parse_file = [&] {
    uint64_t count = 0;
    Text text{file.text.view().substr(dialect->body_offset), dialect->body_offset, dialect->body_line, true};
    while (!text.bytes.empty()) {
      count += parse_stride(*format, *dialect, facts, text, rows).counts.rows;
      if (!rows.is_ready()) continue;
      benchmark::DoNotOptimize(rows.chunk());
      rows.clear();
    }
    return count;
  };
  // A load learns the schema once, so that is left out of the time.
  parse_file();
  uint64_t count = 0;
  while (state.KeepRunning()) count = parse_file();
  expect(state, "the count of rows", count, file.tally.rows);
  count_bytes(state, file.text.size());
}

[[maybe_unused]] const bool kParserRegistered = [] {
  for (const char* dataset : {"large-json", "floats-json", "text-json", "columns-json", "sparse-json", "nested-json",
                              "indented-json", "large-csv", "floats-csv", "text-csv", "columns-csv", "quoted-csv"}) {
    benchmark::RegisterBenchmark(std::string("parse/") + dataset, parse, dataset);
  }
  return true;
}();

}  // namespace
}  // namespace freshet
