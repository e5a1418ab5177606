#include "engine/delta/merge/read_ahead.h"

#include <ranges>

#include "engine/base/error.h"
#include "engine/delta/merge/file_weights.h"
#include "engine/delta/scan.h"

namespace freshet {
namespace {

/// Each has a thread while it waits its turn.
constexpr size_t kMostFiles = 16;

}  // namespace

ReadAhead::ReadAhead(const DeltaTable& table, size_t key, size_t memory_bytes)
    : storage_(table.storage()),
      schema_(table.schema()),
      kind_(schema_.fields[key].type.kind),
      files_(table.files()),
      bounds_(bounds_of(StoredRows(table, files_, schema_, std::vector<std::optional<size_t>>(schema_.fields.size())),
                        key)),
      free_weight_(memory_bytes),
      free_bytes_(memory_bytes) {}

void ReadAhead::expect(Cell key) {
  if (!has_value(key)) return;
  auto holders =
      std::views::iota(size_t{0}, files_.size()) | std::views::filter([&](size_t file) {
        const ColumnBounds& bounds = bounds_[file];
        return bounds.may_reach(kind_, key) && (!bounds.is_bounded() || compare_cells(kind_, bounds.min, key) <= 0);
      });
  if (std::ranges::distance(holders | std::views::take(2)) != 1) return;
  const DataFile& file = files_[holders.front()];
  const uint64_t weight = weight_of(schema_, file.bytes, rows_in(file));
  if (held_.contains(file.path) || held_.size() == kMostFiles || weight > free_weight_) return;
  free_weight_ -= weight;
  Held& held = held_[file.path];
  held.reading = Background<>([this, &file, &held] { held.chunks = read(file); });
}

std::vector<Column> ReadAhead::read(const DataFile& file) {
  const std::scoped_lock lock(reader_mutex_);
  std::vector<Column> chunks;
  if (is_abandoned_ || free_bytes_ == 0) return chunks;
  bool is_whole = true;
  try {
    if (!table_) table_.emplace(storage_);
    scan_file(*table_, file, schema_, [&](Column& chunk) {
      free_bytes_ -= std::min(free_bytes_, chunk.used_bytes());
      chunks.push_back(std::exchange(chunk, Column(schema_)));
      return is_whole = free_bytes_ > 0 && !is_abandoned_;
    });
  } catch (const Error&) {
    is_whole = false;
  }
  if (!is_whole) chunks.clear();
  return chunks;
}

bool ReadAhead::hand_over(const StoredRows& rows, size_t file, const std::function<void(Column& chunk)>& take) {
  const DataFile& wanted = rows.files()[file];
  const auto held = held_.find(wanted.path);
  if (held == held_.end() || rows.is_retyped() || rows.schema() != schema_ || !wanted.deletion_vector.empty()) {
    return false;
  }
  held->second.reading.get();
  std::vector<Column> chunks = std::exchange(held->second.chunks, {});
  for (Column& kept : chunks) {
    Column chunk = std::move(kept);
    take(chunk);
  }
  return !chunks.empty();
}

}  // namespace freshet
