#include "engine/ingest/scatter/relay.h"

#include <utility>

#include "engine/base/retry.h"
#include "engine/ingest/execute.h"

namespace freshet {

std::vector<std::string> Relay::run(const std::string& brief, std::span<const std::string> tasks,
                                    const Progress& progress) {
  std::unique_lock lock(mutex_);
  request_ = {brief, {tasks.begin(), tasks.end()}};
  while (!answered_.wait_for(lock, kStopCheckInterval, [&] { return answer_.has_value(); })) {
    if (progress.stop) throw Stopped();
  }
  Answer answer = std::exchange(answer_, std::nullopt).value();
  if (!answer) fail("{}", answer.error());
  return std::move(*answer);
}

void Relay::serve(const std::function<Answer(const Request&)>& carry_out) {
  std::unique_lock lock(mutex_);
  const std::optional<Request> request = std::exchange(request_, std::nullopt);
  if (!request) return;
  lock.unlock();
  Answer answer = carry_out(*request);
  lock.lock();
  answer_ = std::move(answer);
  answered_.notify_one();
}

}  // namespace freshet
