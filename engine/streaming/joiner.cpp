// A batch's rows meet each other in memory. They look in the store only if an earlier batch's row could match them, and
// go there only if a later one's could. There a row's group is its side's tag and its key, its item is its time and a
// serial number, and its value is a byte that says whether it has matched, and its columns.

#include "engine/streaming/joiner.h"

#include <algorithm>
#include <deque>

#include "engine/streaming/key_index.h"
#include "engine/streaming/time_item.h"
#include "engine/streaming/value_codec.h"

namespace freshet {
namespace {

constexpr char kMatched = 1;

/// As many of a bucket's rows as fit in memory, by key and time. That is all of them unless a key is hot.
class Block {
 public:
  /// Starts with the piece `next`, and moves that on.
  Block(const Buckets& buckets, size_t bucket, size_t& next, size_t memory_bytes) {
    for (size_t bytes = 0; next < buckets.pieces(bucket) && bytes + keys_.bytes() < memory_bytes; ++next) {
      Buckets::Piece& piece = pieces_.emplace_back();
      buckets.read(bucket, next, piece);
      for (const KeyedRow& row : piece.rows) entries_.push_back({{keys_.find_or_add(row.key), row.time_us}, row.value});
      bytes += piece.room.size() + piece.rows.size() * 2 * sizeof(Entry);
      piece.rows = std::vector<KeyedRow>();
    }
    std::ranges::sort(entries_, {}, &Entry::place);
  }

  /// Gives `take` the value of each row with this key and a time in [first, last].
  void find(std::string_view key, int64_t first_us, int64_t last_us, auto take) const {
    const std::optional<uint32_t> number = keys_.find(key);
    if (!number) return;
    auto at = std::ranges::lower_bound(entries_, Place(*number, first_us), {}, &Entry::place);
    for (; at != entries_.end() && at->place <= Place(*number, last_us); ++at) take(at->value);
  }

 private:
  using Place = std::pair<uint32_t, int64_t>;
  struct Entry {
    Place place;
    std::string_view value;
  };

  std::deque<Buckets::Piece> pieces_;
  KeyIndex keys_;
  std::vector<Entry> entries_;
};

}  // namespace

Joiner::Joiner(JoinBatch& batch, Result& result, size_t memory_bytes)
    : batch_(batch),
      block_bytes_(memory_bytes / 4),
      type_(result.input_type()),
      chunk_(type_),
      writer_(result, memory_bytes) {}

void Joiner::for_each_piece(size_t side, size_t bucket, const std::function<void(Rows, Marks)>& take) {
  std::vector<uint8_t>& matched = matched_[side];
  for (size_t index = 0, first = 0; index < batch_.rows[side].pieces(bucket); ++index, first += piece_.rows.size()) {
    if (batch_.stop) throw Stopped();
    batch_.rows[side].read(bucket, index, piece_);
    matched.resize(std::max(matched.size(), first + piece_.rows.size()));
    take(piece_.rows, std::span(matched).subspan(first, piece_.rows.size()));
  }
}

void Joiner::join(size_t bucket) {
  matched_ = {};
  match_new(bucket);
  for (const size_t side : {kLeft, kRight}) {
    if (!batch_.has_stored_rows) break;
    for_each_piece(side, bucket, [&](Rows rows, Marks matched) { match_stored(side, rows, matched); });
  }
  // Only now, or the other side would find them twice.
  for (const size_t side : {kLeft, kRight}) {
    for_each_piece(side, bucket, [&](Rows rows, Marks matched) { keep(side, rows, matched); });
  }
}

void Joiner::match_new(size_t bucket) {
  const JoinSide& left = batch_.sides[kLeft];
  for (size_t next = 0; next < batch_.rows[kRight].pieces(bucket) && batch_.rows[kLeft].pieces(bucket) > 0;) {
    const Block block(batch_.rows[kRight], bucket, next, block_bytes_);
    for_each_piece(kLeft, bucket, [&](Rows rows, Marks matched) {
      for (size_t index = 0; index < rows.size(); ++index) {
        const KeyedRow& row = rows[index];
        block.find(row.key, row.time_us + left.least_us, row.time_us + left.most_us, [&](std::string_view right) {
          matched[index] = kMatched;
          put_side(kLeft, row.value);
          put_side(kRight, right);
          end_row();
        });
      }
    });
  }
}

void Joiner::match_stored(size_t side, Rows rows, Marks matched) {
  const auto is_in_reach = [&](const KeyedRow& row) {
    return row.time_us + batch_.sides[side].least_us <= batch_.sides[1 - side].stored_until_us;
  };
  if (std::ranges::none_of(rows, is_in_reach)) return;
  batch_.store.use([&](StateStore& store) {
    for (size_t index = 0; index < rows.size(); ++index) {
      if (is_in_reach(rows[index]) && match_stored(store, side, rows[index])) matched[index] = kMatched;
    }
  });
}

bool Joiner::match_stored(StateStore& store, size_t side, const KeyedRow& row) {
  const size_t other = 1 - side;
  const TimeItem first(row.time_us + batch_.sides[side].least_us);
  const TimeItem end(row.time_us + batch_.sides[side].most_us + 1);
  const std::string_view group = group_of(other, row.key);
  const bool marks = other == kLeft && batch_.keeps_unmatched;
  std::vector<std::tuple<std::string, std::string, int64_t>> newly_matched;
  bool has_match = false;
  store.scan(group, first.time_only(), end.time_only(), [&](StateKey found, StateValue value) {
    has_match = true;
    put_side(side, row.value);
    put_side(other, value.bytes.substr(1));
    end_row();
    if (marks && value.bytes.front() != kMatched) newly_matched.emplace_back(found.item, value.bytes, value.expiry);
  });
  for (auto& [item, bytes, expiry] : newly_matched) {
    bytes.front() = kMatched;
    store.put({group, item}, {bytes, expiry});
  }
  return has_match;
}

void Joiner::keep(size_t side, Rows rows, Marks matched) {
  const JoinSide& own = batch_.sides[side];
  const auto stays = [&](const KeyedRow& row) { return own.expiry_of(row.time_us) > batch_.closing_us; };
  for (size_t index = 0; index < rows.size() && side == kLeft && batch_.keeps_unmatched; ++index) {
    if (matched[index] == kMatched || stays(rows[index])) continue;
    put_side(kLeft, rows[index].value);
    end_row();
  }
  if (std::ranges::none_of(rows, stays)) return;
  batch_.store.use([&](StateStore& store) {
    for (size_t index = 0; index < rows.size(); ++index) {
      const KeyedRow& row = rows[index];
      if (!stays(row)) continue;
      value_.assign(1, static_cast<char>(matched[index])).append(row.value);
      store.insert({group_of(side, row.key), TimeItem(row.time_us, batch_.serial++).view()},
                   {value_, own.expiry_of(row.time_us)});
    }
  });
}

void Joiner::expire() {
  const auto write_unmatched = [&](StateKey key, StateValue value) {
    if (!batch_.keeps_unmatched || key.group.front() != kSideTags[kLeft] || value.bytes.front() == kMatched) return;
    put_side(kLeft, value.bytes.substr(1));
    end_row();
  };
  batch_.store.use([&](StateStore& store) { store.expire(batch_.closing_us, write_unmatched); });
}

void Joiner::finish() {
  writer_.write(chunk_);
  writer_.finish();
}

std::string_view Joiner::group_of(size_t side, std::string_view key) {
  return group_.assign(1, kSideTags[side]).append(key);
}

/// A row that was stored before a column came ends early.
void Joiner::put_side(size_t side, std::string_view columns) {
  WireReader in(columns);
  for (size_t index = batch_.sides[side].first_column; !in.done(); ++index) {
    Column& column = chunk_.children[index];
    column.pad_to(chunk_.length);
    read_value(in, type_.fields[index].type, column);
  }
}

void Joiner::end_row() {
  chunk_.append_structure();
  if (!Result::is_ready(chunk_)) return;
  if (batch_.stop) throw Stopped();
  writer_.write(chunk_);
}

}  // namespace freshet
