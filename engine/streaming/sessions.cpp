// Session windows. In the store, a session's group is the tag and its own group, its item is its end, and its value is
// its length and its totals. As in Spark, two that touch are one.

#include <algorithm>
#include <memory_resource>

#include "engine/streaming/time_item.h"
#include "engine/streaming/window_merge.h"

namespace freshet {
namespace {

class Sessions final : public WindowMerge {
 public:
  Sessions(MergeSite& site, WindowRows& rows) : site_(site), rows_(rows), totals_(site.rules.plan, site.values, 0) {}

  void add(const Partial& partial) override {
    pieces_.push_back({copy(partial.group), partial.begin_us, partial.end_us, copy(partial.totals)});
  }

  size_t bytes() const override { return copied_bytes_ * 3 / 2 + pieces_.size() * sizeof(Partial) * 2; }

  void settle(bool is_complete) override {
    std::ranges::sort(pieces_, {}, [](const Partial& piece) { return std::pair(piece.group, piece.begin_us); });
    for (auto first = pieces_.begin(); first != pieces_.end();) {
      const auto last =
          std::find_if(first, pieces_.end(), [&](const Partial& piece) { return piece.group != first->group; });
      key_.assign(1, kSessionTag).append(first->group);
      group_.assign(first, last);
      site_.store.use([&](StateStore& shared) { take_stored(shared, {first, last}); });
      join_up(is_complete);
      first = last;
    }
    pieces_.clear();
    arena_.release();
    copied_bytes_ = 0;
  }

 private:
  std::string_view copy(std::string_view bytes) {
    auto* room = static_cast<char*>(arena_.allocate(bytes.size() + 1, 1));
    copied_bytes_ += bytes.copy(room, bytes.size());
    return {room, bytes.size()};
  }

  /// Moves the stored sessions that one of the group's pieces touches to `group_`.
  void take_stored(StateStore& shared, std::span<const Partial> pieces) {
    auto next = pieces.begin();
    shared.scan(key_, TimeItem(next->begin_us).time_only(), {}, [&](StateKey key, StateValue value) {
      const Partial held = stored_session(key, value);
      while (next != pieces.end() && next->end_us < held.begin_us) ++next;
      if (next == pieces.end() || next->begin_us > held.end_us) return;
      group_.push_back({next->group, held.begin_us, held.end_us, copy(held.totals)});
    });
    for (const Partial& held : std::span(group_).subspan(pieces.size())) {
      shared.erase({key_, TimeItem(held.end_us).time_only()});
    }
    std::ranges::inplace_merge(group_, group_.begin() + std::ssize(pieces), {}, &Partial::begin_us);
  }

  void join_up(bool is_complete) {
    for (auto piece = group_.begin(); piece != group_.end();) {
      WindowRows::Window session{piece->group, piece->begin_us, piece->end_us};
      totals_.resize(0);
      totals_.resize(1);
      for (; piece != group_.end() && piece->begin_us <= session.end_us; ++piece) {
        session.end_us = std::max(session.end_us, piece->end_us);
        totals_.merge(0, piece->totals);
      }
      const bool closes = is_complete && session.end_us <= site_.closing_us;
      closes ? rows_.add(session, totals_, 0) : store(session);
    }
  }

  void store(const WindowRows::Window& session) {
    rows_.check(session, totals_, 0);
    value_.clear();
    value_.number(session.end_us - session.begin_us);
    value_.text(totals_.written(0));
    site_.store.use([&](StateStore& shared) {
      shared.insert({key_, TimeItem(session.end_us).time_only()}, {value_.view(), session.end_us});
    });
  }

  MergeSite& site_;
  WindowRows& rows_;
  std::pmr::monotonic_buffer_resource arena_;
  size_t copied_bytes_ = 0;
  std::vector<Partial> pieces_;
  /// The group in hand: its key in the store, and its pieces by their starts.
  std::string key_;
  std::vector<Partial> group_;
  Totals totals_;
  WireWriter value_;
};

}  // namespace

std::unique_ptr<WindowMerge> merge_sessions(MergeSite& site, WindowRows& rows) {
  return std::make_unique<Sessions>(site, rows);
}

Partial stored_session(StateKey key, StateValue value) {
  WireReader in(value.bytes);
  const int64_t end_us = TimeItem::time_in(key.item);
  return {key.group.substr(1), end_us - static_cast<int64_t>(in.number()), end_us, in.text()};
}

}  // namespace freshet
