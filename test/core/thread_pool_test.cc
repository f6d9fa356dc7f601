#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <vector>

namespace strida {
namespace {

TEST(ThreadPool, VisitsEachItemOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 300; ++count) {
      std::vector<int> visits(count);
      pool.ParallelFor(count, 1 + count % 7, [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t i = begin; i < end; ++i) ++visits[i];
      });
      ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), count) << threads << " threads";
    }
  }
}

TEST(ThreadPool, RunsSmallLoopsOnTheCaller) {
  ThreadPool pool(3);
  std::vector<std::thread::id> callers;
  pool.ParallelFor(15, 8, [&](int64_t, int64_t, int) { callers.push_back(std::this_thread::get_id()); });
  EXPECT_EQ(callers, std::vector{std::this_thread::get_id()});
}

TEST(ThreadPool, WakesSleepingWorkersAndNumbersThem) {
  ThreadPool pool(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  std::vector<int> calls(pool.threads());
  // No call returns until each thread is inside one.
  pool.ParallelFor(pool.threads(), 1, [&](int64_t, int64_t, int thread) {
    ++calls[thread];
    for (++arrived; arrived < pool.threads();) std::this_thread::yield();
  });
  EXPECT_EQ(calls, std::vector<int>(3, 1));
}

}  // namespace
}  // namespace strida
