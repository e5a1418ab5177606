#pragma once

#include <condition_variable>
#include <expected>
#include <functional>
#include <mutex>
#include <optional>

#include "engine/ingest/scatter/cluster.h"

namespace freshet {

/// A cluster that is reached from another thread than the load's, such as the one that an interpreter called from.
class Relay final : public Cluster {
 public:
  explicit Relay(unsigned slots) : slots_(slots) {}

  unsigned slots() const override { return slots_; }
  std::vector<std::string> run(const std::string& brief, std::span<const std::string> tasks,
                               const Progress& progress) override;

  struct Request {
    std::string brief;
    std::vector<std::string> tasks;
  };
  /// The replies, or why there are none.
  using Answer = std::expected<std::vector<std::string>, std::string>;
  /// If the load is waiting for tasks, has `carry_out` run them on this thread. If that throws, stop the load.
  void serve(const std::function<Answer(const Request&)>& carry_out);

 private:
  unsigned slots_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::optional<Request> request_;
  std::optional<Answer> answer_;
};

}  // namespace freshet
