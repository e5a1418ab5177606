// Until a batch is finished, a timestamp column keeps its rows' nanoseconds in `bytes`, up to the last that has any.

#include "engine/formats/typed/batch.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/values/print.h"

namespace freshet {
namespace {

constexpr int64_t kMillion = 1'000'000;
/// A batch costs its reader some time for each leaf, so those of a wide file are larger: this much a leaf.
constexpr size_t kLeafBytes = 2048;
// A footer only hints at how large rows are once decoded. So batches start small, and grow as their size allows. They
// grow little past what the mean row allows, since small rows say nothing of those that follow.
constexpr size_t kMostOverMean = 2;
constexpr size_t kFirstRows = 64;
constexpr size_t kGrowth = 8;

[[noreturn]] void fail_far_off() { fail("one of its timestamps is too far off to count in microseconds"); }

bool has_nanos(const Column& column) {
  return is_timestamp(column.kind) ? !column.bytes.empty() : std::ranges::any_of(column.children, has_nanos);
}

void drop_nanos(Column& column) {
  if (is_timestamp(column.kind)) column.bytes.clear();
  for (Column& child : column.children) drop_nanos(child);
}

void spell_nanos(Type& type, Column& column) {
  for (size_t index = 0; index < type.fields.size(); ++index)
    spell_nanos(type.fields[index].type, column.children[index]);
  if (!is_timestamp(type.kind) || column.bytes.empty()) return;
  Column texts(Type::of(Kind::string));
  std::string text;
  for (size_t row = 0; row < column.length; ++row) {
    if (!column.is_valid(row)) continue;
    text.clear();
    append_scalar(text, {Kind::timestamp_ntz}, column.scalar(row));
    if (row < column.bytes.size() / sizeof(int16_t) && column.bytes.as<int16_t>()[row] != 0)
      text += formatted("{}{:03}", text.contains('.') ? "" : ".000000", column.bytes.as<int16_t>()[row]);
    texts.pad_to(row);
    texts.append_text(type.kind == Kind::timestamp ? text += 'Z' : text);
  }
  texts.pad_to(column.length);
  type = Type::of(Kind::string);
  column = std::move(texts);
}

/// Whether each column has the rows that its parent needs.
bool has_lengths(const Column& column) {
  const bool has_entries = is_collection(column.kind);
  if (has_entries && column.offset(0) != 0) return false;
  return std::ranges::all_of(column.children, [&](const Column& child) {
    return child.length == (has_entries ? column.offset(column.length) : column.length) && has_lengths(child);
  });
}

/// Whether nothing lies under a null.
bool has_empty_nulls(const Column& column) {
  for (size_t row = 0; column.null_count > 0 && is_nested(column.kind) && row < column.length; ++row) {
    if (column.is_valid(row)) continue;
    const auto is_valid = [row](const Column& child) { return child.is_valid(row); };
    if (column.kind == Kind::structure ? std::ranges::any_of(column.children, is_valid)
                                       : column.offset(row) != column.offset(row + 1))
      return false;
  }
  return std::ranges::all_of(column.children, has_empty_nulls);
}

}  // namespace

Column& Batch::start(const std::shared_ptr<const Type>& type) {
  if (type != type_) {
    type_ = type;
    rows_ = Column(*type);
  }
  rows_.truncate(0);
  drop_nanos(rows_);
  return rows_;
}

void Batch::finish(bool truncate_nanos) {
  if (!truncate_nanos && has_nanos(rows_)) {
    auto type = std::make_shared<Type>(*type_);
    spell_nanos(*type, rows_);
    type_ = std::move(type);
  }
  const bool has_all_rows = has_lengths(rows_);
  if (has_all_rows) rows_.seal();
  if (has_all_rows && has_empty_nulls(rows_)) return;
  type_ = nullptr;
  fail("it is damaged: its columns disagree on which values there are; replace the file with a good copy");
}

int64_t micros_of(int64_t count, int64_t micros_each) {
  int64_t micros = 0;
  if (__builtin_mul_overflow(count, micros_each, &micros)) fail_far_off();
  return micros;
}

void append_instant(Column& column, int64_t seconds, int64_t nanos) {
  const int64_t rest = (nanos % 1000 + 1000) % 1000;
  int64_t micros = 0;
  if (__builtin_add_overflow(micros_of(seconds, kMillion), nanos / 1000 - (nanos % 1000 < 0 ? 1 : 0), &micros))
    fail_far_off();
  if (rest != 0) {
    while (column.bytes.size() < column.length * sizeof(int16_t)) column.bytes.push(int16_t{0});
    column.bytes.push(static_cast<int16_t>(rest));
  }
  column.append(micros);
}

BatchSizer::BatchSizer(const Type& type, uint64_t rows, uint64_t bytes)
    : target_bytes_(std::max(Batch::kBytes, type.leaves() * kLeafBytes)),
      most_rows_(std::clamp<uint64_t>(
          kMostOverMean * target_bytes_ / std::max<uint64_t>(bytes / std::max<uint64_t>(rows, 1), 1), 1,
          Batch::kMostRows)),
      rows_(std::min(most_rows_, kFirstRows)) {}

void BatchSizer::note(const Column& decoded) {
  const size_t fitting = decoded.length * target_bytes_ / (decoded.used_bytes() + 1);
  rows_ = std::clamp<size_t>(fitting, 1, std::min(rows_ * kGrowth, most_rows_));
}

}  // namespace freshet
