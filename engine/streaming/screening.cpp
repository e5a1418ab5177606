// As in the sieve, a part whose guessed types cannot be bound takes its rows without a word, and is redone.

#include "engine/streaming/screening.h"

#include <algorithm>

namespace freshet {
namespace {

class Screening final : public Destination {
 public:
  Screening(const ScreenRules& rules, EventTarget& target, RowDestination& bad, ScreenCounts& counts)
      : rules_(rules), target_(target), bad_(bad), counts_(counts) {}

  std::unique_ptr<PartWriter> open(const Type& schema, size_t memory_bytes) override {
    return std::make_unique<Writer>(*this, schema, memory_bytes);
  }

 private:
  class Writer final : public PartWriter {
   public:
    Writer(Screening& owner, const Type& schema, size_t memory_bytes) : owner_(owner) {
      try {
        screen_.emplace(owner.rules_, schema, true);
      } catch (const PlacedError&) {
        return;
      }
      events_ = owner.target_.open(screen_->types(), memory_bytes);
      bad_ = owner.bad_.open_rows(Type::structure({}), 0);
    }

    void locate(std::span<const Span> spans) override { spans_ = spans; }

    void write(RowBuilder& rows, Column& chunk) override {
      if (!screen_) return;
      const Screen::Verdict verdict =
          screen_->pass(chunk, spans_, [&](const EventChunk& events) { events_->take(events); });
      counts_.add(rows.size(), verdict);
      for (const auto& [path, misfits] : rows.tally().misfits) counts_.misfits[path].merge(misfits);
      if (!verdict.refusals.empty()) rows.take_out(verdict.refusals);
      bad_->put_bad(rows.rejected());
    }

    void close() override {
      if (!screen_) return;
      events_->close();
      bad_->close();
    }

    bool stands_under(const Type& schema) const override {
      const Screen wanted(owner_.rules_, schema, true);
      return screen_ && screen_->agrees_with(wanted);
    }

    void keep() override {
      events_->keep();
      bad_->keep();
      owner_.counts_.merge(counts_);
    }

   private:
    Screening& owner_;
    std::optional<Screen> screen_;
    std::unique_ptr<EventWriter> events_;
    std::unique_ptr<RowWriter> bad_;
    std::span<const Span> spans_;
    ScreenCounts counts_;
  };

  const ScreenRules& rules_;
  EventTarget& target_;
  RowDestination& bad_;
  ScreenCounts& counts_;
};

}  // namespace

void ScreenCounts::add(size_t rows, const Screen::Verdict& verdict) {
  merge({rows, verdict.late, verdict.latest_us, verdict.misread, verdict.misread_reason, verdict.time_texts});
}

void ScreenCounts::merge(const ScreenCounts& other) {
  read += other.read;
  late += other.late;
  misread += other.misread;
  if (misread_reason.empty()) misread_reason = other.misread_reason;
  latest_us = std::max(latest_us, other.latest_us);
  time_texts.merge(other.time_texts);
  for (const auto& [path, more] : other.misfits) misfits[path].merge(more);
}

Execution execute_screened(Job job, ScreenRules rules, EventTarget& target, RowDestination& bad, ScreenCounts& counts,
                           Progress& progress) {
  job.rules.is_sifted = job.rules.keeps_records = true;
  rules.rescued_column = job.rules_of_table().rescued_column;
  Screening screening(rules, target, bad, counts);
  return execute(job, screening, progress);
}

}  // namespace freshet
