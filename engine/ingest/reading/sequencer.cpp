#include "engine/ingest/reading/sequencer.h"

#include <algorithm>
#include <ranges>

#include "engine/ingest/reading/gatherer.h"
#include "engine/ingest/text_cutter.h"

namespace freshet {

class Sequencer::Writer final : public PartWriter {
 public:
  Writer(Sequencer& owner, const Type& schema) : owner_(owner), schema_(schema), is_final_(schema == owner.type_) {}

  // Bad records that were set aside may stand before an earlier block's rows, so they do not say where a piece is.
  void locate(std::span<const Span> spans) override {
    const auto with_rows = std::ranges::find_if(spans, [](const Span& span) { return span.counts.rows > 0; });
    start_ = with_rows != spans.end() ? with_rows->begin : spans.back().begin;
    end_ = spans.back().end;
  }

  void write(RowBuilder& rows, Column& chunk) override {
    RowPacker& packer = owner_.packer_;
    Piece piece{is_final_ ? packer.pack(chunk) : packer.pack(copied_as(chunk, schema_, owner_.type_)), rows.rejected()};
    piece.end = end_;
    piece.bytes = piece.rows.bytes;
    for (const RejectedRecord& bad : piece.bad) piece.bytes += sizeof bad + bad.reason.size() + bad.text.size();
    owner_.add(start_, std::move(piece));
  }

  void close() override {}
  void keep() override {}

 private:
  Sequencer& owner_;
  Type schema_;
  bool is_final_;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
};

Sequencer::Sequencer(const Type& type, RowPacker& packer, const RowOutlet& outlet, size_t ahead_bytes, bool by_groups)
    : type_(type),
      packer_(packer),
      outlet_(outlet),
      ahead_bytes_(ahead_bytes),
      next_row_(by_groups ? kRowAddresses : UINT64_MAX) {}

std::unique_ptr<PartWriter> Sequencer::open(const Type& schema, size_t /*memory_bytes*/) {
  return std::make_unique<Writer>(*this, schema);
}

void Sequencer::join() {
  const std::scoped_lock lock(mutex_);
  reached_[std::this_thread::get_id()] = 0;
}

void Sequencer::leave() {
  const std::scoped_lock lock(mutex_);
  reached_.erase(std::this_thread::get_id());
  moved_.notify_all();
}

void Sequencer::finish() {
  const std::scoped_lock lock(mutex_);
  next_row_ = UINT64_MAX;
  give_what_is_due();
}

uint64_t Sequencer::least_reached() const {
  return reached_.empty() ? UINT64_MAX : std::ranges::min(reached_ | std::views::values);
}

void Sequencer::add(uint64_t start, Piece piece) {
  std::unique_lock lock(mutex_);
  if (const auto own = reached_.find(std::this_thread::get_id()); own != reached_.end()) own->second = start;
  waiting_bytes_ += piece.bytes;
  waiting_.emplace(start, std::move(piece));
  moved_.notify_all();
  // The thread that is furthest behind never waits here, so all move on.
  for (give_what_is_due(); waiting_bytes_ > ahead_bytes_ && least_reached() < start; give_what_is_due()) {
    moved_.wait(lock);
  }
}

void Sequencer::give_what_is_due() {
  while (!waiting_.empty() && waiting_.begin()->first <= std::min(least_reached(), next_row_)) {
    auto next = waiting_.extract(waiting_.begin());
    Piece& piece = next.mapped();
    next_row_ = std::max(next_row_, piece.end);
    waiting_bytes_ -= piece.bytes;
    moved_.notify_all();
    outlet_.bad(piece.bad);
    if (piece.rows.root.length == 0) continue;
    if (given_ && next.key() <= *given_) throw Contradiction();
    given_ = next.key();
    rows_given_ += piece.rows.root.length;
    outlet_.rows(std::move(piece.rows));
  }
}

}  // namespace freshet
