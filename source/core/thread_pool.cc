#include "core/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <exception>

#include "core/cores.h"
#include "core/log.h"
#include "core/status.h"
#include "core/subnormals.h"

namespace strida {
namespace {

constexpr uint64_t kFlushes = uint64_t{1} << 29;  // Workers treat subnormal numbers as the caller does.
constexpr uint64_t kOpen = uint64_t{1} << 30;     // Workers may still join the loop.
constexpr uint64_t kStop = uint64_t{1} << 31;
constexpr uint64_t kInside = kFlushes - 1;
constexpr int kLoopShift = 32;

// Longer than the serial gaps within a run, since waking a sleeper costs tens of microseconds.
constexpr std::chrono::microseconds kSpinTime(300);
constexpr int kSpinsPerYield = 256;
constexpr int kChunksPerThread = 16;

// Yields now and then, in case the thread that is awaited needs this core.
void Relax(int spins) {
  if (spins % kSpinsPerYield == 0) std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

ThreadPool::ThreadPool(int threads) : ThreadPool(threads, threads > 1 ? BigCores() : std::vector<int>()) {}

ThreadPool::ThreadPool(int threads, const std::vector<int>& big_cores) : parts_(std::max(threads, 1)) {
  workers_.reserve(parts_.size());
  for (int thread = 1; thread < threads; ++thread) {
    STRIDA_ATTEMPT {
      workers_.emplace_back([this, thread, threads, big_cores] {
        if (threads <= std::ssize(big_cores)) KeepThreadTo(big_cores);
        Serve(thread);
      });
    }
    STRIDA_RECOVER(const std::exception&) { break; }
  }
  // No exception may leave once a worker runs, since only the destructor stops them.
  STRIDA_ATTEMPT {
    if (this->threads() < threads)
      Log(LogLevel::kWarning, "only {} of {} threads could be started", this->threads(), threads);
  }
  STRIDA_RECOVER(const std::bad_alloc&) {}
}

ThreadPool::~ThreadPool() {
  Announce(kStop);
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::Announce(uint64_t flags) {
  state_ = ((state_.load(std::memory_order_relaxed) >> kLoopShift) + 1) << kLoopShift | flags;
  if (sleepers_ == 0) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

void ThreadPool::Share(int64_t count, int64_t grain, const void* body, Call call) {
  body_ = body;
  call_ = call;
  const int64_t sharers = std::min<int64_t>(threads(), count / grain);
  chunk_ = std::max(grain, count / sharers / kChunksPerThread);
  for (int64_t i = 0; i < sharers; ++i) {
    parts_[i].next = count * i / sharers;
    parts_[i].end = count * (i + 1) / sharers;
  }
  Announce(kOpen | (SubnormalMode::Flushes() ? kFlushes : 0));
  Work(0);
  state_ &= ~kOpen;
  for (int spins = 1; (state_ & kInside) != 0; ++spins) Relax(spins);
}

void ThreadPool::Part::lock() {
  for (int spins = 1; locked.exchange(true, std::memory_order_acquire); ++spins) Relax(spins);
}

void ThreadPool::Work(int thread) {
  Part& part = parts_[thread];
  while (true) {
    std::unique_lock lock(part);
    const int64_t begin = part.next;
    const int64_t end = part.next = std::min(begin + chunk_, part.end);
    lock.unlock();
    if (begin < end) {
      call_(body_, begin, end, thread);
    } else if (!Steal(thread)) {
      return;
    }
  }
}

bool ThreadPool::Steal(int thread) {
  for (size_t i = 1; i < parts_.size(); ++i) {
    Part& other = parts_[(thread + i) % parts_.size()];
    std::unique_lock lock(other);
    const int64_t end = other.end;
    const int64_t begin = other.end = other.next + (end - other.next) / chunk_ / 2 * chunk_;
    lock.unlock();
    if (begin == end) continue;
    const std::lock_guard own(parts_[thread]);
    parts_[thread].next = begin;
    parts_[thread].end = end;
    return true;
  }
  return false;
}

uint64_t ThreadPool::AwaitLoopAfter(uint64_t loop) {
  const auto arrived = [&] { return state_ >> kLoopShift != loop; };
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  for (int spins = 1; !arrived(); ++spins) {
    Relax(spins);
    if (spins % kSpinsPerYield != 0 || std::chrono::steady_clock::now() < deadline) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, arrived);
    --sleepers_;
  }
  return state_;
}

void ThreadPool::Serve(int thread) {
  for (uint64_t state = 0; (state & kStop) == 0;) {
    state = AwaitLoopAfter(state >> kLoopShift);
    while ((state & kOpen) != 0) {
      if (!state_.compare_exchange_weak(state, state + 1)) continue;
      const SubnormalMode mode((state & kFlushes) != 0);
      Work(thread);
      --state_;
      break;
    }
  }
}

}  // namespace strida
