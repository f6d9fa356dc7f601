#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace strida {
namespace {

// Calls visit(thread) on every thread of the pool: no call returns until each thread is inside one.
template <typename Visit>
void OnEachThread(ThreadPool& pool, const Visit& visit) {
  std::atomic<int> arrived = 0;
  pool.ParallelFor(pool.threads(), 1, [&](int64_t, int64_t, int thread) {
    visit(thread);
    for (++arrived; arrived < pool.threads();) std::this_thread::yield();
  });
}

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

TEST(ThreadPool, TakesOverFromAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::atomic<int> done = 0;
  pool.ParallelFor(16, 1, [&](int64_t begin, int64_t /*end*/, int /*thread*/) {
    while (begin == 0 && done < 15) std::this_thread::yield();
    ++done;
  });
  EXPECT_EQ(done, 16);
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
  std::vector<int> calls(pool.threads());
  OnEachThread(pool, [&](int thread) { ++calls[thread]; });
  EXPECT_EQ(calls, std::vector<int>(3, 1));
}

#ifdef __linux__
std::vector<int> OwnCores() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

std::vector<std::vector<int>> CoresByThread(int threads, const std::vector<int>& big_cores) {
  ThreadPool pool(threads, big_cores);
  std::vector<std::vector<int>> cores(pool.threads());
  OnEachThread(pool, [&](int thread) { cores[thread] = OwnCores(); });
  return cores;
}

TEST(ThreadPool, KeepsWorkersToBigCoresThatAreEnough) {
  const std::vector<int> all = OwnCores();
  // The system drops a core that does not exist. With that one, a machine of two cores shows the difference.
  const std::vector<int> big = {all.back(), CPU_SETSIZE - 1};
  EXPECT_EQ(CoresByThread(2, big), (std::vector{all, std::vector{all.back()}}));
  EXPECT_EQ(CoresByThread(3, big), std::vector(3, all));
  EXPECT_EQ(CoresByThread(2, {}), std::vector(2, all));
}
#endif

}  // namespace
}  // namespace strida
