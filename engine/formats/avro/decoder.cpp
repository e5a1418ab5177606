// The position travels by value, so that it stays in a register. It is checked against the block's end before each
// value, and the padding covers what one number can read past that.

#include "engine/formats/avro/decoder.h"

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/columns/bulk.h"
#include "engine/columns/entry_limit.h"
#include "engine/columns/json_text.h"
#include "engine/formats/avro/varint.h"
#include "engine/formats/json/brackets.h"
#include "engine/formats/typed/foreign_values.h"

namespace freshet::avro {
namespace {

constexpr uint64_t kMostEmpties = 1'000'000;
constexpr const char* kPastEnd = "a record goes past the end of its block";

void append_null(Column& column) {
  column.append_nulls(1);
  if (column.kind != Kind::structure) return;
  for (Column& child : column.children) append_null(child);
}

template <typename T>
[[gnu::always_inline]] inline T read_raw(const char*& at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  at += sizeof value;
  return value;
}

[[gnu::always_inline]] inline size_t read_index(const char*& at, size_t count) {
  const auto index = static_cast<uint64_t>(read_long(at));
  if (index >= count) [[unlikely]]
    fail_damaged("a union or an enum has no such branch");
  return index;
}

}  // namespace

void fail_damaged(const char* cause) {
  fail("its Avro data is damaged ({}); replace the file with a good copy", cause);
}

void Decoder::start(std::string_view block, uint64_t records) {
  at_ = block.begin();
  end_ = block.end();
  records_left_ = records;
  empties_left_ = kMostEmpties + block.size();
  if (records > (schema_.root().is_empty ? kMostEmpties : block.size()) || (records == 0 && !block.empty()))
    fail_damaged("a block does not have the records that it counts");
}

[[gnu::always_inline]] inline std::string_view Decoder::take(At& at, uint64_t size) const {
  if (at > end_ || size > static_cast<uint64_t>(end_ - at)) [[unlikely]]
    fail_damaged(kPastEnd);
  return {std::exchange(at, at + size), size};
}

[[gnu::always_inline]] inline Decoder::At Decoder::value(const Node* node, At at, Column& column) {
  if (at > end_) [[unlikely]]
    fail_damaged(kPastEnd);
  if (node->op == Op::choice) node = node->children[read_index(at, node->children.size())];
  switch (node->op) {
    case Op::bytes: {
      const int64_t size = read_long(at);
      column.append_padded(take(at, size));
      return at;
    }
    case Op::int64:
      column.append(read_long(at));
      return at;
    case Op::float64:
      column.append(read_raw<double>(at));
      return at;
    case Op::record:
      return record(*node, at, column);
    case Op::array:
    case Op::map:
      return entries(*node, at, column);
    case Op::null:
      append_null(column);
      return at;
    default:
      return other_value(*node, at, column);
  }
}

Decoder::At Decoder::other_value(const Node& node, At at, Column& column) {
  switch (node.op) {
    case Op::boolean:
      if (static_cast<uint8_t>(*at) > 1) fail_damaged("a boolean is neither 0 nor 1");
      column.append_boolean(*at++ != 0);
      break;
    case Op::int32: {
      const int64_t number = read_long(at);
      if (!std::in_range<int32_t>(number)) fail_damaged("an int is past 32 bits");
      column.append(static_cast<int32_t>(number));
      break;
    }
    case Op::float32:
      column.append(read_raw<float>(at));
      break;
    case Op::float_as_double:
      column.append(double{read_raw<float>(at)});
      break;
    case Op::fixed:
      column.append_padded(take(at, node.size));
      break;
    case Op::symbol:
      column.append_text(node.names[read_index(at, node.names.size())]);
      check_offset_range(column.bytes.size());
      break;
    case Op::decimal_bytes:
    case Op::decimal_fixed: {
      const uint64_t size = node.op == Op::decimal_bytes ? read_long(at) : node.size;
      append_decimal_bytes(column, take(at, size), node.digits);
      check_offset_range(column.bytes.size());
      break;
    }
    case Op::uuid:
      append_uuid(column, take(at, node.size));
      break;
    case Op::duration:
      for (Column& part : column.children) part.append(int64_t{read_raw<uint32_t>(at)});
      column.append_structure();
      break;
    case Op::time_of_day:
      append_time_of_day(column, read_long(at), node.digits);
      check_offset_range(column.bytes.size());
      break;
    case Op::millis:
      column.append(micros_of(read_long(at), 1000));
      break;
    case Op::nanos:
      append_instant(column, 0, read_long(at));
      break;
    case Op::members:
      return member(node, at, column);
    default: {
      std::string json;
      at = spell(node, at, json, 0);
      check_offset_range(column.bytes.size() + json.size());
      column.append_text(json);
      break;
    }
  }
  return at;
}

Decoder::At Decoder::record(const Node& node, At at, Column& column) {
  Column* field = column.children.data();
  for (const Node* child : node.children) at = value(child, at, *field++);
  column.append_structure();
  return at;
}

uint64_t Decoder::entry_count(const Node& node, At& at) {
  if (at > end_) fail_damaged(kPastEnd);
  const int64_t stored = read_long(at);
  if (stored < 0) read_long(at);  // The run's bytes, for readers that skip it.
  const uint64_t count = stored < 0 ? -static_cast<uint64_t>(stored) : stored;
  const Node& entry = *node.children[0];
  if (node.op == Op::array && entry.is_empty) {
    if (count > empties_left_)
      fail("one of its blocks is past the limit of {} empty values", format_count(kMostEmpties));
    empties_left_ -= count;
  } else if (at > end_ || count > static_cast<uint64_t>(end_ - at)) {
    fail_damaged(kPastEnd);
  }
  cells_ += count * entry.columns;
  if (cells_ > kMostEntryCells && entry.columns > 1)
    fail("one of its records has entries, times their fields, past the limit of {} values",
         format_count(kMostEntryCells));
  return count;
}

Decoder::At Decoder::entries(const Node& node, At at, Column& column) {
  Column& values = column.children.back();
  while (uint64_t count = entry_count(node, at)) {
    for (; count > 0; --count) {
      if (node.op == Op::map) {
        if (at > end_) fail_damaged(kPastEnd);
        const int64_t size = read_long(at);
        column.children[0].append_padded(take(at, size));
      }
      at = value(node.children[0], at, values);
    }
  }
  column.end_entries(values.length);
  return at;
}

Decoder::At Decoder::member(const Node& node, At at, Column& column) {
  const size_t chosen = read_index(at, node.children.size());
  if (node.children[chosen]->op == Op::null) {
    append_null(column);
    return at;
  }
  Column* field = column.children.data();
  for (size_t branch = 0; branch < node.children.size(); ++branch) {
    if (node.children[branch]->op == Op::null) continue;
    branch == chosen ? void(at = value(node.children[branch], at, *field)) : append_null(*field);
    ++field;
  }
  column.append_structure();
  return at;
}

/// Appends a value as JSON. A union is its branch's value.
Decoder::At Decoder::spell(const Node& node, At at, std::string& json, size_t depth) {
  if (at > end_) fail_damaged(kPastEnd);
  if (depth > kMaxJsonDepth)
    fail("one of its records is nested past the limit of {} levels", format_count(kMaxJsonDepth));
  check_offset_range(json.size());
  if (node.alone) {
    Column& row = scratch_.start(node.alone);
    at = value(&node, at, row.children[0]);
    row.append_structure();
    scratch_.finish(false);
    append_json(json, scratch_.type()->fields[0].type, scratch_.rows().children[0], 0, JsonStyle::display);
    return at;
  }
  if (node.op == Op::recursion) return spell(*node.children[0], at, json, depth);
  if (node.op == Op::choice || node.op == Op::members) {
    const size_t chosen = read_index(at, node.children.size());
    return spell(*node.children[chosen], at, json, depth);
  }

  json += node.op == Op::array ? '[' : '{';
  const size_t start = json.size();
  const auto spell_part = [&](std::string_view name, const Node& part) {
    if (json.size() > start) json += ',';
    if (node.op != Op::array) {
      append_json_string(json, field_name(name));
      json += ':';
    }
    at = spell(part, at, json, depth + 1);
  };
  if (node.op == Op::record) {
    for (size_t field = 0; field < node.names.size(); ++field) spell_part(node.names[field], *node.children[field]);
  } else {
    while (uint64_t count = entry_count(node, at)) {
      for (; count > 0; --count) {
        if (at > end_) fail_damaged(kPastEnd);
        const int64_t size = node.op == Op::map ? read_long(at) : 0;
        spell_part(take(at, size), *node.children[0]);
      }
    }
  }
  json += node.op == Op::array ? ']' : '}';
  return at;
}

size_t Decoder::read(Column& rows) {
  cells_ = schema_.root().columns;
  const At start = at_;
  at_ = value(&schema_.root(), at_, schema_.is_wrapped() ? rows.children[0] : rows);
  if (schema_.is_wrapped()) rows.append_structure();
  if (at_ > end_) fail_damaged(kPastEnd);
  if (--records_left_ == 0 && at_ != end_) fail_damaged("a block has more than the records that it counts");
  return at_ - start + cells_ * sizeof(int32_t);
}

}  // namespace freshet::avro
