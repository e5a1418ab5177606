#include "engine/streaming/mark.h"

#include <algorithm>

#include "engine/ledger/wire.h"
#include "engine/schema/type_text.h"
#include "engine/streaming/totals.h"

namespace freshet {
namespace {

constexpr uint64_t kMarkFormat = 1;
constexpr int64_t kMillisecondUs = 1000;

int64_t whole_millis(int64_t micros) { return WindowRules::rounded_down(micros, kMillisecondUs); }

void write_type(WireWriter& out, const Type& type) { out.text(type.fields.empty() ? "" : schema_to_json(type)); }

Type read_type(WireReader& in) {
  const std::string_view json = in.text();
  return json.empty() ? Type::structure({}) : schema_from_json(json);
}

}  // namespace

std::string StreamMark::encoded() const {
  WireWriter out;
  out.number(kMarkFormat);
  out.pairs(definition);
  for (const uint64_t count : {batches, late_rows, uint64_t{owns_table}, uint64_t{has_stand_in_table}})
    out.number(count);
  for (const int64_t time_us : {closed_us, watermark_us, open_until_us}) out.fixed(time_us);
  out.number(inputs.size());
  for (const InputMark& input : inputs) {
    write_type(out, input.schema);
    write_type(out, input.keys);
    out.number(input.is_seen ? 1 : 0);
    out.fixed(input.latest_us);
    out.text(input.position);
    out.pairs(input.columns);
  }
  out.pairs(lookup_names);
  out.text(store);
  return std::string(out.view());
}

StreamMark StreamMark::decoded(std::string_view bytes) {
  if (bytes == kPartnerBookmark)
    fail(Exit::usage,
         "the definition has changed: this source is the RIGHT of the table's join. To start again, name a new table");
  WireReader in(bytes);
  in.check_format(kMarkFormat, "the stream's state");
  StreamMark mark;
  mark.definition = in.pairs<Definition>();
  for (uint64_t* count : {&mark.batches, &mark.late_rows}) *count = in.number();
  for (bool* flag : {&mark.owns_table, &mark.has_stand_in_table}) *flag = in.number() != 0;
  for (int64_t* time_us : {&mark.closed_us, &mark.watermark_us, &mark.open_until_us})
    *time_us = static_cast<int64_t>(in.fixed());
  for (uint64_t left = in.number(); left > 0; --left) {
    InputMark& input = mark.inputs.emplace_back();
    input.schema = read_type(in);
    input.keys = read_type(in);
    input.is_seen = in.number() != 0;
    input.latest_us = static_cast<int64_t>(in.fixed());
    input.position = in.text();
    input.columns = in.pairs<decltype(input.columns)>();
  }
  mark.lookup_names = in.pairs<LookupNames>();
  mark.store = in.text();
  return mark;
}

int64_t StreamMark::advance(const StreamRequest& request, bool has_files, bool is_last) {
  const StreamSettings& stream = request.stream;
  ++batches;
  if (!stream.delay) return closed_us;
  if (has_files) closed_us = watermark_us;
  int64_t slowest_us = INT64_MAX;
  for (size_t side = 0; side < inputs.size(); ++side) {
    const Duration delay = side == 0 ? *stream.delay : stream.join.right_delay.value_or(*stream.delay);
    slowest_us = std::min(slowest_us, whole_millis(inputs[side].latest_us) - whole_millis(micros_of(delay)));
  }
  watermark_us = std::max(watermark_us, slowest_us);
  if (is_last && stream.flushes)
    watermark_us = std::max(watermark_us, whole_millis(open_until_us + kMillisecondUs - 1));
  if (is_last) closed_us = watermark_us;
  return closed_us;
}

bool StreamMark::has_closing_due(const StreamRequest& request) const {
  return watermark_us > closed_us || (request.stream.flushes && open_until_us > closed_us);
}

}  // namespace freshet
