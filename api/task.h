#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cli/commands.h"
#include "engine/ingest/watch_state.h"

namespace freshet {

/// Work for a program that calls Freshet, on a thread of its own. That thread never calls the program, which fetches
/// what it has to say; so it takes none of the program's locks, and the program stays free to hear its signals.
/// Any thread may call any member.
class Task {
 public:
  using Work = std::function<Exit(Front&)>;

  explicit Task(Work work);
  /// Stops the work, and waits for it.
  ~Task();

  /// Asks the work to finish or drop the batch in hand.
  void stop() { front_.progress.stop = true; }

  /// Whether this process is a fork of the one that started it. Then it has no thread, and must be neither used nor
  /// destroyed.
  bool is_inherited() const;

  struct News {
    std::vector<std::string> messages;
    /// Whole lines.
    std::string output;
    /// Whether these are the last.
    bool has_ended = false;
  };
  /// Takes what has come since the last call, waiting up to `patience` for something. Work that has much to say waits
  /// for this call.
  News news(Duration patience);

  /// Once it has ended. Throws a ShownError if it failed.
  Exit result() const;

  /// Whether a flow has been opened.
  bool has_opened() const;
  /// That of the flow; its last, once it is closed.
  WatchState state() const;

 private:
  void run(const Work& work);
  void tell(const std::function<void()>& change, size_t bytes = 0);

  int process_;
  Front front_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  News news_;
  size_t news_bytes_ = 0;
  bool has_news_ = false;
  Exit status_ = Exit::done;
  std::optional<ShownError> failure_;
  const Run* run_ = nullptr;
  bool has_opened_ = false;
  WatchState last_state_;
  std::jthread thread_;
};

Task::Work work_of(Invocation invocation);

/// A failure's message with the lines that follow it.
std::string full_message(const ShownError& error);

}  // namespace freshet
