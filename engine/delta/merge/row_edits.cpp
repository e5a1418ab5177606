// An edit's key is its position, a count, and whether it may equal the stored row. Its value is the new row, or empty.

#include "engine/delta/merge/row_edits.h"

#include <algorithm>

#include "engine/base/parallel.h"

namespace freshet {
namespace {

/// New rows are gathered up to this much before they are written.
constexpr size_t kPieceBytes = kMiB;

uint64_t row_of(const Sorter::Cursor& edit) {
  return last_key_number(edit.key().substr(0, sizeof(RowPosition))) & ((uint64_t{1} << kRowBits) - 1);
}

bool is_equal(const Sorter::Cursor& edit, const Column& chunk, size_t row, Buffer& scratch) {
  if ((edit.key().back() & 1) == 0) return false;
  std::string_view cells = edit.value();
  for (const Column& column : chunk.children) {
    scratch.clear();
    append_cell(scratch, column, row);
    if (scratch.view() != take_cell(cells)) return false;
  }
  return true;
}

}  // namespace

RowEdits::RowEdits(const StoredRows& rows, ReadAhead* ahead, const std::string& spill_folder, size_t memory_bytes,
                   unsigned threads)
    : rows_(rows),
      ahead_(ahead),
      threads_(threads),
      sorter_(spill_folder, memory_bytes, threads),
      effects_(rows.files().size()) {}

void RowEdits::Feed::put(RowPosition position, std::string_view row, bool may_equal) {
  std::atomic<Effect>& effect = edits_.effects_[position >> kRowBits];
  if (Effect seen = effect; may_equal && seen == Effect::none) {
    effect.compare_exchange_strong(seen, Effect::possible);
  } else if (!may_equal && seen != Effect::certain) {
    effect = Effect::certain;
  }
  key_.clear();
  append_key_number(key_, position);
  append_key_number(key_, count_++ << 1 | (may_equal ? 1 : 0));
  feed_.add(key_.view(), row);
}

Sorter::Cursor RowEdits::edits_of(size_t file) const {
  Buffer from;
  Buffer to;
  append_key_number(from, position_of(file, 0));
  append_key_number(to, position_of(file + 1, 0));
  return Sorter::Cursor(sorter_, from.view(), to.view());
}

bool RowEdits::differs(size_t file) {
  Sorter::Cursor edit = edits_of(file);
  Buffer scratch;
  uint64_t first = 0;
  uint64_t equal = 0;
  rows_.scan(file, [&](const Column& chunk) {
    for (; edit.has_record() && row_of(edit) < first + chunk.length; edit.next(), ++equal) {
      if (!is_equal(edit, chunk, row_of(edit) - first, scratch)) return false;
    }
    first += chunk.length;
    return edit.has_record();
  });
  if (!edit.has_record()) equal_rows_ += equal;
  return edit.has_record();
}

bool RowEdits::settle() {
  sorter_.finish();
  std::vector<size_t> doubtful;
  for (size_t file = 0; file < effects_.size(); ++file) {
    if (rows_.is_retyped()) effects_[file] = Effect::certain;
    if (effects_[file] == Effect::possible) doubtful.push_back(file);
  }
  for_each_index(doubtful.size(), threads_, [&](size_t index) {
    effects_[doubtful[index]] = differs(doubtful[index]) ? Effect::certain : Effect::none;
  });
  return std::ranges::any_of(effects_, [](const auto& effect) { return effect == Effect::certain; });
}

// New rows go on the end of the stored chunk, and one gather puts all in their places.
void RowEdits::copy(size_t file, const std::function<void(Column&)>& write) {
  Sorter::Cursor edit = edits_of(file);
  const bool has_edits = effects_[file] == Effect::certain;
  Column edited(rows_.schema());
  std::vector<uint32_t> order;
  Buffer scratch;
  uint64_t end = 0;
  const auto take = [&](Column& chunk) {
    const size_t stored = chunk.length;
    const uint64_t first = std::exchange(end, end + stored);
    const auto is_in_chunk = [&] { return has_edits && edit.has_record() && row_of(edit) < end; };
    if (!is_in_chunk()) {
      write(chunk);
      return true;
    }
    for (uint32_t next = 0; next < stored || is_in_chunk();) {
      for (size_t bytes = 0; bytes < kPieceBytes && is_in_chunk(); edit.next()) {
        const auto row = static_cast<uint32_t>(row_of(edit) - first);
        while (next < row) order.push_back(next++);
        next = row + 1;
        if (edit.value().empty()) continue;
        if (is_equal(edit, chunk, row, scratch)) {
          order.push_back(row);
          ++equal_rows_;
        } else {
          order.push_back(chunk.length);
          append_to_chunk(edit.value(), chunk);
          bytes += edit.value().size();
        }
      }
      while (next < stored && !is_in_chunk()) order.push_back(next++);
      chunk.seal();
      edited.append_rows(chunk, order);
      edited.seal();
      write(edited);
      edited.truncate(0);
      chunk.truncate(stored);
      order.clear();
    }
    return true;
  };
  if (ahead_ == nullptr || !ahead_->hand_over(rows_, file, take)) rows_.scan(file, take);
}

std::vector<DataFile> RowEdits::rewrite(std::vector<std::vector<size_t>> folds, const FileWeights& weights,
                                        NewFiles& output) {
  std::vector<std::vector<size_t>> jobs = std::move(folds);
  std::vector<bool> is_folded(effects_.size());
  for (const std::vector<size_t>& fold : jobs) {
    for (const size_t file : fold) is_folded[file] = true;
  }
  std::vector<DataFile> removed;
  for (size_t file = 0; file < effects_.size(); ++file) {
    if (!is_folded[file] && effects_[file] != Effect::certain) continue;
    if (!is_folded[file]) jobs.push_back({file});
    removed.push_back(rows_.files()[file]);
  }
  if (jobs.empty()) return removed;

  rows_.table().check_rewritable(true);
  std::atomic<size_t> next = 0;
  run_workers(std::min<size_t>(threads_, jobs.size()), [&](unsigned) {
    SizedWriter writer(output, weights.table_weight());
    Column handed(rows_.schema());
    std::optional<Background<>> encoding;
    for (size_t job = next++; job < jobs.size(); job = next++) {
      for (const size_t file : jobs[job]) {
        copy(file, [&, may_split = weights.is_oversized(file)](Column& chunk) {
          if (encoding) encoding->get();
          // Once no file is left to start, the threads that fall idle encode while the others decode.
          if (next <= jobs.size() && jobs.size() >= threads_) return writer.append(chunk, may_split);
          std::swap(handed, chunk);
          encoding.emplace([&writer, &handed, may_split] { writer.append(handed, may_split); });
        });
      }
      if (encoding) encoding->get();
      writer.end_file();
    }
    writer.finish();
  });
  return removed;
}

}  // namespace freshet
