#include "cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "engine/base/formatted.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

constexpr auto kRepaintEvery = std::chrono::milliseconds(100);
constexpr size_t kBarWidth = 20;

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Sizes are known only once files are opened, so the others are taken to be like those.
double share_done(const Progress& progress) {
  const auto opened = static_cast<double>(progress.files_opened);
  const auto known_bytes = static_cast<double>(progress.bytes_found);
  if (opened == 0 || known_bytes == 0) return 0;
  const double all_bytes = known_bytes * std::max(1.0, static_cast<double>(progress.files_found) / opened);
  return std::min(1.0, static_cast<double>(progress.bytes_done) / all_bytes);
}

std::string status_text(const Progress& progress, std::chrono::duration<double> reading) {
  if (progress.stop) return "stopping; interrupt again to stop at once";
  const double share = share_done(progress);
  if (share == 0) return formatted("looking for new files: {} so far", format_count(progress.files_found));
  const auto rate = static_cast<uint64_t>(static_cast<double>(progress.bytes_done) / reading.count());
  constexpr double kLongest = 1e9;  // Seconds that still fit a Duration.
  const auto left =
      std::chrono::seconds(static_cast<int64_t>(std::min(reading.count() * (1 - share) / share, kLongest)));
  return formatted("[{:<{}}] {:3.0f}%  {}/{} files  {}/s  {:%T} left",
                   std::string(static_cast<size_t>(share * kBarWidth), '='), kBarWidth, share * 100,
                   format_count(progress.files_done), format_count(progress.files_found), format_bytes(rate), left);
}

}  // namespace

ProgressBar::ProgressBar(const Front& front) : front_(front) {
  if (!front.show_status) return;
  painter_.emplace([&front, reading_since = std::chrono::steady_clock::now(), is_first = true]() mutable {
    if (std::exchange(is_first, false)) return kRepaintEvery;  // A short run shows no bar.
    const auto now = std::chrono::steady_clock::now();
    front.show_status(status_text(front.progress, now - reading_since).substr(0, terminal_width() - 1));
    if (front.progress.bytes_done == 0) reading_since = now;
    return kRepaintEvery;
  });
}

ProgressBar::~ProgressBar() {
  if (!painter_) return;
  painter_.reset();
  front_.show_status("");
}

}  // namespace freshet
