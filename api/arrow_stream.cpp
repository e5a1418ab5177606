#include "api/arrow_stream.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <condition_variable>
#include <deque>

#include "api/arrow_export.h"
#include "api/task.h"

namespace freshet {
namespace {

constexpr size_t kAheadBytes = 16 * kMiB;
constexpr auto kInterruptCheck = std::chrono::milliseconds(20);

/// Batches on their way from the parsing threads to the consumer's.
class BatchQueue {
 public:
  /// Waits for room. Throws Stopped.
  void push(PackedRows rows, const std::atomic<bool>& stop) {
    std::unique_lock lock(mutex_);
    while (bytes_ > kAheadBytes && !stop) changed_.wait_for(lock, kInterruptCheck);
    if (stop) throw Stopped();
    bytes_ += rows.bytes;
    batches_.push_back(std::move(rows));
    changed_.notify_all();
  }

  /// No more will come. Wakes whoever waits.
  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

  /// Nothing if none comes soon.
  std::optional<PackedRows> pop() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kInterruptCheck, [&] { return !batches_.empty() || is_closed_; });
    if (batches_.empty()) return std::nullopt;
    PackedRows rows = std::move(batches_.front());
    batches_.pop_front();
    bytes_ -= rows.bytes;
    changed_.notify_all();
    return rows;
  }

  bool is_drained() {
    const std::scoped_lock lock(mutex_);
    return is_closed_ && batches_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<PackedRows> batches_;
  size_t bytes_ = 0;
  bool is_closed_ = false;
};

class RowStream {
 public:
  RowStream(std::shared_ptr<SourceRead> source, StreamHost host) : source_(std::move(source)), host_(std::move(host)) {}
  ~RowStream() {
    if (task_) task_->stop();
    queue_.close();
  }

  static RowStream& of(ArrowArrayStream* stream) { return *static_cast<RowStream*>(stream->private_data); }
  bool is_inherited() const { return task_ && task_->is_inherited(); }
  const char* error() const { return error_.empty() ? nullptr : error_.c_str(); }

  int schema(ArrowSchema& out) {
    return with_code([&] { out = arrow_schema(source_->type()); });
  }

  /// A stream that has failed goes on failing.
  int next(ArrowArray& out) {
    if (!error_.empty()) return EIO;
    return with_code([&] {
      const std::optional<PackedRows> rows = next_rows();
      out = rows ? arrow_array(*rows) : ArrowArray{};
    });
  }

 private:
  int with_code(const std::function<void()>& step) {
    try {
      step();
      return 0;
    } catch (const std::exception& cause) {
      error_ = full_message(shown_error(cause));
      if (task_) task_->stop();
      return EIO;
    }
  }

  Exit produce(Front& front) {
    const boost::scope::scope_exit closing([this] { queue_.close(); });
    return source_->read([&](PackedRows rows) { queue_.push(std::move(rows), front.progress.stop); }, front);
  }

  std::optional<PackedRows> next_rows() {
    if (is_inherited()) fail("this stream was started before a fork; ask the reader for a new one");
    if (!task_) task_.emplace([this](Front& front) { return produce(front); });
    while (!queue_.is_drained()) {
      if (const auto now = std::chrono::steady_clock::now(); now - checked_at_ >= kInterruptCheck) {
        checked_at_ = now;
        if (host_.is_interrupted()) fail("interrupted");
        hear({});
      }
      if (std::optional<PackedRows> rows = queue_.pop()) return rows;
    }
    while (!hear(kInterruptCheck)) {
    }
    task_->result();
    return std::nullopt;
  }

  /// Returns whether the task has ended.
  bool hear(Duration patience) {
    const Task::News news = task_->news(patience);
    std::ranges::for_each(news.messages, std::cref(host_.say));
    return news.has_ended;
  }

  std::shared_ptr<SourceRead> source_;
  StreamHost host_;
  std::string error_;
  std::chrono::steady_clock::time_point checked_at_ = std::chrono::steady_clock::now();
  BatchQueue queue_;
  std::optional<Task> task_;
};

}  // namespace

ArrowArrayStream arrow_stream(std::shared_ptr<SourceRead> source, StreamHost host) {
  return {.get_schema = [](ArrowArrayStream* stream, ArrowSchema* out) { return RowStream::of(stream).schema(*out); },
          .get_next = [](ArrowArrayStream* stream, ArrowArray* out) { return RowStream::of(stream).next(*out); },
          .get_last_error = [](ArrowArrayStream* stream) { return RowStream::of(stream).error(); },
          .release =
              [](ArrowArrayStream* stream) {
                if (!RowStream::of(stream).is_inherited()) delete &RowStream::of(stream);
                stream->release = nullptr;
              },
          .private_data = new RowStream(std::move(source), std::move(host))};
}

}  // namespace freshet
