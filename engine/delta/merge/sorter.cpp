// A feed sorts what it holds into a run of blocks, which stay in memory while there is room. Input that is already in
// order is not sorted, and makes one run however long it is. A record is two 32-bit sizes, the key and the value.

#include "engine/delta/merge/sorter.h"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "engine/base/error.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

constexpr size_t kBlockBytes = 64 * kKiB;
/// Memory that is used again is much quicker than new, so runs start short, and grow with the input.
constexpr size_t kLeastFeedBytes = kMiB;
constexpr size_t kRunsOfLeastBytes = 8;
constexpr size_t kMostFeedBytes = 16 * kMiB;

struct Sizes {
  uint32_t key;
  uint32_t value;
};

struct Record {
  std::string_view key;
  std::string_view value;

  std::string_view whole() const { return {key.data() - sizeof(Sizes), value.data() + value.size()}; }
};

Record record_at(const char* at) {
  Sizes sizes{};
  std::memcpy(&sizes, at, sizeof sizes);
  at += sizeof sizes;
  return {{at, sizes.key}, {at + sizes.key, sizes.value}};
}

/// The first bytes of a padded key as a number, with zeros past its end.
uint64_t leading_word(const char* key, ptrdiff_t size) {
  if (size <= 0) return 0;
  uint64_t word = 0;
  std::memcpy(&word, key, sizeof word);
  return std::byteswap(word) & (size >= 8 ? UINT64_MAX : ~(UINT64_MAX >> (8 * size)));
}

}  // namespace

class Sorter::RunWriter {
 public:
  RunWriter(Sorter& sorter, Run& run) : sorter_(sorter), run_(run) {}

  void add(const Record& record) {
    if (block_.size() + record.whole().size() > kBlockBytes) end_block();
    block_.append(record.whole());
  }

  void end_block() {
    if (block_.empty()) return;
    Block block{.first_key = std::string(record_at(block_.data()).key), .bytes = block_.size()};
    if (sorter_.held_bytes_ + block.bytes <= sorter_.memory_bytes_ / 2) {
      sorter_.held_bytes_ += block.bytes;
      block.held = Buffer(block_.view());
    } else {
      block.offset = sorter_.spill_.append(block_.view());
      run_.largest_spilled_bytes = std::max(run_.largest_spilled_bytes, block.bytes);
    }
    run_.blocks.push_back(std::move(block));
    block_.clear();
  }

 private:
  Sorter& sorter_;
  Run& run_;
  Buffer block_;
};

Sorter::Sorter(std::string spill_folder, size_t memory_bytes, unsigned threads)
    : spill_(std::move(spill_folder)), memory_bytes_(memory_bytes), thread_bytes_(memory_bytes / 2 / threads) {}

[[gnu::always_inline]] inline bool Sorter::Feed::is_before(const Entry& left, const Entry& right) const {
  const auto number = [](const Entry& entry) { return __uint128_t{entry.prefix[0]} << 64 | entry.prefix[1]; };
  if (number(left) != number(right)) return number(left) < number(right);
  return record_at(records_.data() + left.offset).key < record_at(records_.data() + right.offset).key;
}

void Sorter::Feed::add(std::string_view key, std::string_view value) {
  if (key.size() + value.size() > INT32_MAX) fail("a row holds more than 2 GiB, which is the limit");
  const size_t offset = records_.size();
  records_.push(Sizes{static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size())});
  records_.append(key);
  records_.append(value);
  const char* copy = records_.data() + offset + sizeof(Sizes);
  const Entry entry{{leading_word(copy, std::ssize(key)), leading_word(copy + 8, std::ssize(key) - 8)}, offset};
  is_sorted_ = is_sorted_ && (entries_.empty() || !is_before(entry, entries_.back()));
  entries_.push_back(entry);
  const size_t limit = std::clamp(std::bit_floor(fed_bytes_ / kRunsOfLeastBytes), kLeastFeedBytes, kMostFeedBytes);
  if (records_.size() + entries_.size() * sizeof entry >= std::min(sorter_.thread_bytes_, limit)) flush();
}

void Sorter::Feed::flush() {
  if (entries_.empty()) return;
  if (!is_sorted_) {
    boost::sort::pdqsort_branchless(entries_.begin(), entries_.end(),
                                    [this](const Entry& a, const Entry& b) { return is_before(a, b); });
  }
  const auto record = [&](const Entry& entry) { return record_at(records_.data() + entry.offset); };
  if (run_ == nullptr || record(entries_.front()).key < last_key_) {
    const std::scoped_lock lock(sorter_.mutex_);
    run_ = &sorter_.runs_.emplace_back();
  }
  RunWriter writer(sorter_, *run_);
  constexpr size_t kAhead = 8;
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (index + kAhead < entries_.size()) __builtin_prefetch(records_.data() + entries_[index + kAhead].offset);
    writer.add(record(entries_[index]));
  }
  writer.end_block();
  last_key_ = record(entries_.back()).key;
  sorter_.records_ += entries_.size();
  fed_bytes_ += records_.size();
  records_.clear();
  entries_.clear();
  is_sorted_ = true;
}

// A cursor holds a block of each run, so the oldest runs are merged until those blocks fit.
void Sorter::finish() {
  constexpr size_t kFewestRuns = 4;
  size_t needed = 0;
  for (const Run& run : runs_) needed += run.largest_spilled_bytes;
  while (needed > thread_bytes_ && runs_.size() > kFewestRuns) {
    std::list<Run> merged;
    for (size_t bytes = 0; !runs_.empty() && (merged.size() < kFewestRuns || bytes < memory_bytes_ / 2);) {
      bytes += runs_.front().largest_spilled_bytes;
      needed -= runs_.front().largest_spilled_bytes;
      merged.splice(merged.end(), runs_, runs_.begin());
    }
    RunWriter writer(*this, runs_.emplace_back());
    for (Cursor cursor(*this, merged, {}, {}); cursor.has_record(); cursor.next()) {
      writer.add({cursor.key(), cursor.value()});
    }
    writer.end_block();
    needed += runs_.back().largest_spilled_bytes;
  }
}

std::vector<std::string> Sorter::dividers(size_t parts) const {
  std::vector<std::string_view> keys;
  for (const Run& run : runs_) {
    for (const Block& block : run.blocks) keys.push_back(block.first_key);
  }
  std::ranges::sort(keys);
  std::vector<std::string> dividers;
  parts = std::min(parts, keys.size());
  for (size_t part = 1; part < parts; ++part) dividers.emplace_back(keys[keys.size() * part / parts]);
  return dividers;
}

Sorter::Cursor::Cursor(const Sorter& sorter, std::string_view from, std::string_view to)
    : Cursor(sorter, sorter.runs_, from, to) {}

Sorter::Cursor::Cursor(const Sorter& sorter, const std::list<Run>& runs, std::string_view from, std::string_view to)
    : sorter_(sorter), to_(to) {
  sources_.reserve(runs.size());
  for (const Run& run : runs) {
    const auto after = std::ranges::partition_point(run.blocks, [&](const Block& b) { return b.first_key < from; });
    Source& source = sources_.emplace_back(&run, std::max<size_t>(after - run.blocks.begin(), 1) - 1);
    bool has_more = advance(source);
    while (has_more && source.key < from) has_more = advance(source);
    if (has_more) heap_.push_back(&source);
  }
  std::ranges::sort(heap_, {}, &Source::key);
}

bool Sorter::Cursor::advance(Source& source) const {
  if (source.rest.empty()) {
    if (source.next_block == source.run->blocks.size()) return false;
    const Block& block = source.run->blocks[source.next_block++];
    if (!to_.empty() && block.first_key >= to_) return false;
    if (block.held.empty()) {
      source.read.resize(block.bytes);
      sorter_.spill_.read(block.offset, {source.read.data(), block.bytes});
    }
    source.rest = (block.held.empty() ? source.read : block.held).view();
  }
  const Record record = record_at(source.rest.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  source.rest.remove_prefix(record.whole().size());
  // Each record's place is known only from the last, which is too late for memory to deliver it.
  for (const size_t ahead : {512, 576, 640}) __builtin_prefetch(source.rest.data() + ahead);
  source.key = record.key;
  source.value = record.value;
  return to_.empty() || record.key < to_;
}

// The top sinks only as far as it must, which the standard heap functions cannot do: where runs hardly overlap, it
// stays.
void Sorter::Cursor::next() {
  if (!advance(*heap_.front())) {
    heap_.front() = heap_.back();
    heap_.pop_back();
  }
  for (size_t at = 0, child = 1; child < heap_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1]->key < heap_[child]->key) ++child;
    if (heap_[at]->key <= heap_[child]->key) break;
    std::swap(heap_[at], heap_[child]);
  }
}

void append_key_number(Buffer& key, uint64_t number) { key.push(std::byteswap(number)); }

uint64_t last_key_number(std::string_view key) { return leading_word(&key[key.size() - sizeof(uint64_t)], 8); }

}  // namespace freshet
