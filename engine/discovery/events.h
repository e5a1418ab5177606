#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>

#include "engine/discovery/discovery.h"
#include "engine/discovery/rules.h"

namespace freshet {

/// Gathers events into hints, each path once.
class HintSet {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// Beyond this many paths, listing everything is about as cheap, and memory stays bounded.
  static constexpr size_t kMaxPaths = 100'000;

  HintSet(const Rules& rules, std::string marker) : rules_(rules), marker_(std::move(marker)) {}

  /// Something happened to the entry `name` of `folder` ("" or "a/b/"). If it was only made or written to, it is
  /// `unfinished`: its hint waits a moment, since more writes or its closing usually follow.
  void add(std::string_view folder, std::string_view name, bool unfinished);
  void add_everything();

  /// When `take` will have something; the end of time if nothing waits.
  Time due() const;
  /// Removes and returns the hints that are due.
  Hints take(Time now);

 private:
  const Rules& rules_;
  std::string marker_;
  bool everything_ = false;
  std::unordered_set<std::string> ready_;
  std::unordered_set<std::string> unfinished_;
  Time unfinished_due_;
};

/// The kernel's notice of changes below a source, from the moment that it is opened.
class Events {
 public:
  virtual ~Events() = default;

  /// Becomes readable when there are events.
  virtual int descriptor() const = 0;
  /// Reads some of the queued events, without waiting. Returns false if events were lost or the source itself moved,
  /// and it is of no more use then. Throws Error if it cannot watch a new folder.
  virtual bool read(HintSet& hints) = 0;

 protected:
  static constexpr size_t kReadBytes = 256 * kKiB;
};

/// These throw an Error that says what is lacking; its code is ENOSPC or EMFILE if a limit was reached.
/// The arguments must outlive the result.
std::unique_ptr<Events> open_inotify(const std::string& root, const Rules& rules);
std::unique_ptr<Events> open_fanotify(const std::string& root, const Rules& rules);

}  // namespace freshet
