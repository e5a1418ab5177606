// The engine in another's program, which makes several calls at once and may fork.

#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <latch>
#include <thread>

#include "engine/base/background.h"
#include "engine/base/parallel.h"
#include "engine/base/stages.h"
#include "engine/base/ticker.h"
#include "engine/io/cloud/cloud_settings.h"
#include "engine/io/cloud/requests.h"
#include "engine/io/storage.h"
#include "tests/io/child_process.h"
#include "tests/io/scratch_folder.h"

namespace freshet {
namespace {

/// Makes two calls at once, each on a thread of its own.
void call_twice(const std::function<void(int call, std::latch& both_began)>& call) {
  std::latch both_began(2);
  const std::array threads = {std::jthread([&] { call(1, both_began); }), std::jthread([&] { call(2, both_began); })};
}

std::string endpoint_and_key() {
  const ClientSettings settings = client_settings({.bucket = "b"});
  return settings.endpoint + " " + first_variable(settings.variables, {"AWS_ACCESS_KEY_ID"});
}

TEST(HostProgram, EachCallKeepsItsCloudSettingsOnEveryThread) {
  call_twice([](int call, std::latch& both_began) {
    const std::string endpoint = formatted("http://127.0.0.1:{}", call);
    const std::string key = formatted("key{}", call);
    const CloudScope scope(
        {.endpoints = {endpoint}, .variables = {{"AWS_ACCESS_KEY_ID", key}, {"AWS_SECRET_ACCESS_KEY", "x"}}});
    both_began.arrive_and_wait();
    const auto check = [&](size_t) { EXPECT_EQ(endpoint_and_key(), endpoint + " " + key); };
    for_each_index(200, 4, check);
    for_each_in_flight(200, 4, check);
    std::latch ticked(1);
    const Ticker ticker([&] {
      check(0);
      ticked.count_down();
      return std::chrono::hours(1);
    });
    ticked.wait();
  });
  EXPECT_EQ(Background<bool>([] { return call_context().clouds == nullptr; }).get(), true);
}

TEST(HostProgram, GivenCredentialsAreNeverMixedWithTheEnvironments) {
  in_child_process([] {
    ::setenv("AWS_SESSION_TOKEN", "another's", 1);
    ::setenv("AWS_REGION", "eu-west-1", 1);
    const CloudScope scope({.variables = {{"AWS_ACCESS_KEY_ID", "a"}, {"AWS_SECRET_ACCESS_KEY", "b"}}});
    ::setenv("AWS_REGION", "changed later", 1);
    EXPECT_EQ(first_variable(cloud_settings()->variables, {"AWS_SESSION_TOKEN", "AWS_REGION"}), "eu-west-1");
  });
  EXPECT_THROW(with_environment({{"AWS_ACCESS_KEY_ID", "a"}}), Error);
  EXPECT_THAT([] { with_environment({{"AWS_PROFILE", "a"}}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("AWS_PROFILE")));
}

TEST(HostProgram, ARecordingSeesOnlyItsOwnCall) {
  call_twice([](int call, std::latch& both_began) {
    Recording recording(true);
    both_began.arrive_and_wait();
    const auto request = [&](size_t) { count_requests(call); };
    for_each_index(100, 4, request);
    for_each_in_flight(100, 4, request);
    EXPECT_EQ(recording.finish().requests, 200 * call);
  });
}

#ifndef __SANITIZE_THREAD__  // It allows no threads after a fork.
TEST(HostProgram, AForkedChildHasThreadsOfItsOwn) {
  const auto meet = [] {
    std::latch in_flight(3);
    for_each_in_flight(3, 3, [&](size_t) { in_flight.arrive_and_wait(); });
    std::atomic<unsigned> workers = 0;
    run_workers(3, [&](unsigned) { ++workers; });
    EXPECT_EQ(workers, 3);
  };
  meet();
  in_child_process([&] {
    ::alarm(60);  // Ends a child that would wait for good.
    meet();
  });
}
#endif

TEST(HostProgram, AForkedChildKeepsNoLockHeld) {
  const ScratchFolder scratch;
  const auto storage = open_storage(scratch.path());
  auto lock = storage->try_lock("lock");
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  const pid_t child = ::fork();
  if (child == 0) {
    char byte = 0;
    ::close(pipe[1]);
    ::_exit(static_cast<int>(::read(pipe[0], &byte, 1)));
  }
  lock.reset();
  EXPECT_NE(storage->try_lock("lock"), nullptr);
  for (const int end : pipe) ::close(end);
  EXPECT_EQ(::waitpid(child, nullptr, 0), child);
}

}  // namespace
}  // namespace freshet
