// Tumbling and sliding windows. In the store, a window's key is the tag, its start and its group.

#include <algorithm>

#include "engine/streaming/key_index.h"
#include "engine/streaming/window_merge.h"

namespace freshet {
namespace {

constexpr size_t kKeysAtOnce = 4096;

WindowRows::Window window_of(const WindowRules& rules, std::string_view key) {
  const auto start_us = static_cast<int64_t>(WireReader(key.substr(1)).fixed());
  return {key.substr(1 + sizeof start_us), start_us, start_us + rules.length_us};
}

class FixedWindows final : public WindowMerge {
 public:
  FixedWindows(MergeSite& site, WindowRows& rows)
      : site_(site), rules_(site.rules), rows_(rows), totals_(rules_.plan, site.values, 0) {}

  void add(const Partial& partial) override {
    if (partial.end_us != partial.begin_us) return add_to(partial.begin_us, partial);
    const int64_t closed_us = std::max(partial.begin_us, site_.late_us);
    for (int64_t end_us = rules_.last_end_us(partial.begin_us); end_us > closed_us; end_us -= rules_.slide_us) {
      add_to(end_us - rules_.length_us, partial);
    }
  }

  size_t bytes() const override { return index_.bytes() + totals_.bytes(); }

  void settle(bool is_complete) override {
    std::vector<std::pair<WindowRows::Window, uint32_t>> closed;
    std::vector<uint32_t> open;
    for (uint32_t number = 0; number < index_.size(); ++number) {
      const WindowRows::Window window = window_of(rules_, index_.key(number));
      if (is_complete && window.end_us <= site_.closing_us) {
        closed.emplace_back(window, number);
      } else {
        open.push_back(number);
      }
    }
    if (site_.sorts) {
      std::ranges::sort(closed, {}, [](const auto& one) { return std::pair(one.first.begin_us, one.first.group); });
    }
    for (const auto& [window, number] : closed) rows_.add(window, totals_, number);
    for (size_t first = 0; first < open.size(); first += kKeysAtOnce) {
      store(std::span(open).subspan(first, std::min(kKeysAtOnce, open.size() - first)));
    }
    index_.clear();
    totals_.resize(0);
  }

 private:
  void add_to(int64_t start_us, const Partial& partial) {
    key_.clear();
    key_.raw({&kWindowTag, 1});
    key_.fixed(start_us);
    key_.raw(partial.group);
    const size_t known = index_.size();
    const uint32_t number = index_.find_or_add(key_.view());
    if (number == known) totals_.resize(known + 1);
    totals_.merge(number, partial.totals);
  }

  void store(std::span<const uint32_t> numbers) {
    std::vector<StateKey> keys;
    keys.reserve(numbers.size());
    for (const uint32_t number : numbers) keys.push_back({index_.key(number)});
    const auto merged = [&](size_t index, std::optional<StateValue> held) {
      if (held) totals_.merge(numbers[index], held->bytes);
      const WindowRows::Window window = window_of(rules_, keys[index].group);
      rows_.check(window, totals_, numbers[index]);
      return StateValue{totals_.written(numbers[index]), window.end_us};
    };
    site_.store.use([&](StateStore& shared) { shared.update(keys, merged); });
  }

  MergeSite& site_;
  const WindowRules& rules_;
  WindowRows& rows_;
  KeyIndex index_;
  Totals totals_;
  WireWriter key_;
};

}  // namespace

std::unique_ptr<WindowMerge> merge_fixed_windows(MergeSite& site, WindowRows& rows) {
  return std::make_unique<FixedWindows>(site, rows);
}

Partial stored_window(const WindowRules& rules, StateKey key, StateValue value) {
  const WindowRows::Window window = window_of(rules, key.group);
  return {window.group, window.begin_us, window.end_us, value.bytes};
}

}  // namespace freshet
