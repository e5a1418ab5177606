#include "engine/ingest/reading/gatherer.h"

#include <algorithm>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/columns/slot_binder.h"

namespace freshet {
namespace {

/// Neighbouring rows of one chunk.
struct RowRun {
  /// Where the first stood: its file and offset.
  std::pair<uint32_t, uint64_t> start;
  size_t chunk;
  size_t first_row;
  size_t rows;
};

Column copy_of_rows(const Column& chunk, const Type& type, size_t first, size_t count) {
  std::vector<uint32_t> rows(count);
  std::ranges::iota(rows, first);
  Column copy(type);
  copy.append_rows(chunk, rows);
  copy.seal();
  return copy;
}

Column sealed_as(Column chunk, const Type& from, const Type& to) {
  Column result = reshaped(std::move(chunk), from, to);
  result.seal();
  return result;
}

/// Buffers keep their sizes, and none of their spare room.
Column duplicate(const Column& column) {
  Column copy(Type{});
  copy.kind = column.kind;
  copy.length = column.length;
  copy.null_count = column.null_count;
  copy.validity = Buffer(column.validity.view());
  copy.values = Buffer(column.values.view());
  copy.bytes = Buffer(column.bytes.view());
  copy.children.reserve(column.children.size());
  for (const Column& child : column.children) copy.children.push_back(duplicate(child));
  return copy;
}

std::vector<RowRun> joined_in_order(std::vector<RowRun> runs) {
  std::ranges::sort(runs, {}, &RowRun::start);
  std::vector<RowRun> joined;
  for (const RowRun& run : runs) {
    const bool goes_on = !joined.empty() && joined.back().chunk == run.chunk &&
                         joined.back().first_row + joined.back().rows == run.first_row;
    goes_on ? void(joined.back().rows += run.rows) : joined.push_back(run);
  }
  return joined;
}

}  // namespace

Column copied_as(const Column& chunk, const Type& from, const Type& to) {
  return sealed_as(duplicate(chunk), from, to);
}

class Gatherer::Writer final : public PartWriter {
 public:
  Writer(Gatherer& owner, const Type& schema) : owner_(owner), type_(std::make_shared<Type>(schema)) {}
  ~Writer() override { owner_.held_bytes_ -= bytes_; }

  void locate(std::span<const Span> spans) override { spans_.assign(spans.begin(), spans.end()); }

  void write(RowBuilder& rows, Column& chunk) override {
    size_t bytes = chunk.used_bytes();
    for (const RejectedRecord& bad : rows.rejected()) bytes += sizeof bad + bad.reason.size() + bad.text.size();
    bytes_ += bytes;
    if (owner_.held_bytes_.fetch_add(bytes) + bytes > owner_.most_bytes_) throw Overflow();
    chunks_.push_back({type_, duplicate(chunk), std::move(spans_)});
    bad_.append_range(rows.rejected());
  }

  void close() override {}

  void keep() override {
    std::ranges::move(chunks_, std::back_inserter(owner_.chunks_));
    std::ranges::move(bad_, std::back_inserter(owner_.bad_));
  }

 private:
  Gatherer& owner_;
  std::shared_ptr<const Type> type_;
  std::vector<Span> spans_;
  std::vector<Chunk> chunks_;
  std::vector<RejectedRecord> bad_;
  size_t bytes_ = 0;
};

std::unique_ptr<PartWriter> Gatherer::open(const Type& schema, size_t /*memory_bytes*/) {
  return std::make_unique<Writer>(*this, schema);
}

void Gatherer::deliver(const Type& type, RowPacker& packer, unsigned threads, const RowOutlet& outlet) {
  std::vector<RowRun> runs;
  size_t all_rows = 0;
  for (size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
    for (size_t first = 0; const Span& span : chunks_[chunk].spans) {
      if (span.counts.rows > 0) runs.push_back({{span.file, span.begin}, chunk, first, span.counts.rows});
      first += span.counts.rows;
      all_rows += span.counts.rows;
    }
  }
  // A column that came late takes room in every row before it.
  if (all_rows * type.leaves() * sizeof(int32_t) > 2 * most_bytes_) throw Overflow();
  runs = joined_in_order(std::move(runs));

  std::vector<std::vector<size_t>> runs_of_chunk(chunks_.size());
  for (size_t run = 0; run < runs.size(); ++run) runs_of_chunk[runs[run].chunk].push_back(run);
  std::vector<PackedRows> packed(runs.size());
  for_each_index(chunks_.size(), threads, [&](size_t index) {
    const Column chunk = sealed_as(std::move(chunks_[index].rows), *chunks_[index].type, type);
    for (const size_t run : runs_of_chunk[index]) {
      const auto& [start, from, first_row, rows] = runs[run];
      packed[run] = rows == chunk.length ? packer.pack(chunk) : packer.pack(copy_of_rows(chunk, type, first_row, rows));
    }
  });
  std::ranges::stable_sort(bad_, {}, &RejectedRecord::place);
  outlet.bad(bad_);
  for (PackedRows& rows : packed) outlet.rows(std::move(rows));
}

}  // namespace freshet
