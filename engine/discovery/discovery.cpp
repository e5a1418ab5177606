// Every doubt has one remedy: start the events afresh, then list everything. In that order, a change is either seen by
// the listing or raises an event. Where events cannot be had, listings follow one another.

#include "engine/discovery/discovery.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/retry.h"
#include "engine/discovery/events.h"
#include "engine/discovery/queue_discovery.h"
#include "engine/io/cloud/location.h"
#include "engine/io/folder_reader.h"

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

// After events that gave no hint, so that a busy log or filesystem cannot wake us for every write.
constexpr Duration kGatherPause = std::chrono::milliseconds(1);
// Bounds the time spent reading events while they keep coming.
constexpr int kMaxReads = 16;
// Each listing of a bucket is paid for.
constexpr Duration kBucketInterval = std::chrono::seconds(1);

Time after(Duration pause) {
  const Time now = Clock::now();
  return now + std::min(pause, Time::max() - now);
}

// With a negative descriptor, it only sleeps.
bool becomes_readable(int descriptor, Duration timeout) {
  pollfd wanted{.fd = descriptor, .events = POLLIN};
  return ::poll(&wanted, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count())) > 0;
}

bool follows_queue(const DiscoverySettings& settings, bool remote) {
  if (settings.mode != DiscoveryMode::automatic) return settings.mode >= DiscoveryMode::sqs;
  return !settings.queue.empty() || (remote && settings.wants_events);
}

class DirectDiscovery final : public Discovery {
 public:
  DirectDiscovery(const Source& source, const DiscoverySettings& settings, const std::string& marker)
      : source_(source), settings_(settings), rules_(source), hints_(rules_, marker), pause_(settings.interval) {
    const int refusal = start();
    const bool is_limit = refusal == ENOSPC || refusal == EMFILE;
    if (refusal != 0 && !is_limit && settings.mode != DiscoveryMode::automatic)
      throw Error(Exit::failed, why_, refusal);
  }

  DiscoveryMode mode() const override { return mode_; }

  std::string describe() const override { return formatted("finding files by {}: {}", name_of(mode_), why_); }

  Hints wait(Duration timeout, const std::atomic<bool>& stop) override {
    const Time deadline = after(timeout);
    while (true) {
      if (Clock::now() >= next_start_) restart();
      if (!events_ && Clock::now() >= next_listing_) hints_.add_everything();
      const bool had_events = read_events();
      const Time now = Clock::now();
      if (now >= hints_.due()) return take(now);
      if (now >= deadline || stop) return {};
      if (had_events) std::this_thread::sleep_for(kGatherPause);
      const Time until = std::min({deadline, hints_.due(), next_start_, events_ ? Time::max() : next_listing_});
      becomes_readable(events_ ? events_->descriptor() : -1,
                       std::clamp<Duration>(until - now, Duration::zero(), kStopCheckInterval));
    }
  }

  void listed(Duration took, bool found_work) override {
    pause_ =
        found_work ? settings_.interval : std::max(settings_.interval, std::min(pause_ * 3 / 2, kLongestIdlePause));
    next_listing_ = after(std::max(pause_, found_work ? took : took * kIdlePausePerListing));
  }

 private:
  // Chooses the mode and says why. Returns the errno with which events were refused, or 0.
  int start() {
    events_.reset();
    mode_ = DiscoveryMode::listing;
    hints_.add_everything();
    const bool backfills = settings_.backfill_interval && settings_.mode != DiscoveryMode::listing;
    next_start_ = backfills ? after(*settings_.backfill_interval) : Time::max();
    if (settings_.mode == DiscoveryMode::automatic) return choose();
    why_ = "as asked";
    return settings_.mode == DiscoveryMode::listing ? 0 : try_events(settings_.mode);
  }

  // inotify comes before fanotify because it is not woken by the rest of the filesystem, and it crosses mounts.
  int choose() {
    if (is_remote(source_.root)) {
      why_ = "the source is in a bucket, and no --queue was given";
      return 0;
    }
    if (const char* filesystem = network_filesystem(open_folder(source_.root.c_str()).get())) {
      why_ = formatted("the source is on {}, where changes made elsewhere raise no events", filesystem);
      return 0;
    }
    if (source_.selection.follow_links) {
      why_ = "changes behind the links of --follow-links raise no events";
      return 0;
    }
    why_ = "the source is on a local filesystem";
    const int refusal = try_events(DiscoveryMode::inotify);
    if (refusal == 0) return 0;
    std::string inotify_failure = why_;
    try_events(DiscoveryMode::fanotify);
    why_ = std::move(inotify_failure);
    return refusal;
  }

  int try_events(DiscoveryMode mode) {
    try {
      events_ = (mode == DiscoveryMode::inotify ? open_inotify : open_fanotify)(source_.root, rules_);
      mode_ = mode;
      return 0;
    } catch (const Error& error) {
      why_ = error.what();
      return error.system_code() != 0 ? error.system_code() : EINVAL;
    }
  }

  void restart() {
    const DiscoveryMode before = mode_;
    start();
    if (mode_ != before) notice_ = "now " + describe();
  }

  // Returns whether there were any.
  bool read_events() {
    int reads = 0;
    for (; events_ && reads < kMaxReads && becomes_readable(events_->descriptor(), Duration::zero()); ++reads) {
      try {
        if (events_->read(hints_)) continue;
        notice_ = "events were lost, or the source was moved; listing everything";
      } catch (const Error& error) {
        notice_ = error.what();
      }
      restart();
    }
    return reads > 0;
  }

  Hints take(Time now) {
    Hints hints = hints_.take(now);
    hints.notice = std::exchange(notice_, {});
    if (hints.everything) next_listing_ = after(pause_);
    return hints;
  }

  Source source_;
  DiscoverySettings settings_;
  Rules rules_;
  HintSet hints_;

  DiscoveryMode mode_ = DiscoveryMode::listing;
  std::string why_;
  std::string notice_;
  // Null while listing.
  std::unique_ptr<Events> events_;
  Time next_start_;

  Duration pause_;
  Time next_listing_;
};

}  // namespace

std::string_view name_of(DiscoveryMode mode) {
  auto names = std::views::split(kDiscoveryModeNames, '|');
  return std::string_view(*std::next(names.begin(), std::to_underlying(mode)));
}

void check_discovery(std::string_view source, const DiscoverySettings& settings) {
  const std::optional<ObjectLocation> place = object_location(source);
  if (!place && follows_queue(settings, false))
    fail(Exit::usage, "a queue tells of objects in a bucket, and the source is a local folder");
  if (place && settings.mode > DiscoveryMode::listing && settings.mode != queue_mode_of(place->cloud)) {
    fail(Exit::usage, "--discovery {} does not serve this store, whose events come by --discovery {}",
         name_of(settings.mode), name_of(queue_mode_of(place->cloud)));
  }
}

std::unique_ptr<Discovery> open_discovery(const Source& source, const DiscoverySettings& settings,
                                          const std::string& marker) {
  const bool remote = is_remote(source.root);
  if (follows_queue(settings, remote)) return open_queue_discovery(source, settings, marker);
  DiscoverySettings own = settings;
  if (remote) own.interval = std::max(own.interval, kBucketInterval);
  return std::make_unique<DirectDiscovery>(source, own, marker);
}

}  // namespace freshet
