#pragma once

#include <atomic>
#include <chrono>
#include <cmath>

#include "core/status.h"

namespace strida {

// What stops a run early. The runtime asks before each plan, for each node that it lowers, and every few steps.
class Interrupt {
 public:
  // From any thread, or from a signal handler.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  // Zero for none.
  void SetTimeout(std::chrono::nanoseconds timeout) { timeout_ = timeout; }

  // In the units of Work(), for each run. Unlike a timeout, it stops a run at the same place on any machine.
  void SetMaxWork(double work) { max_work_ = work; }

  void BeginRun() {
    work_ = 0;
    cancelled_.store(false, std::memory_order_relaxed);
    if (timeout_.count() > 0) start_ = Clock::now();
  }

  Status Check() const {
    if (cancelled_.load(std::memory_order_relaxed)) return {ErrorCode::kCancelled, "the run was cancelled"};
    if (timeout_.count() <= 0 || Clock::now() - start_ < timeout_) return {};
    return {ErrorCode::kTimedOut,
            Format("the run took longer than its timeout of {} s", std::chrono::duration<double>(timeout_).count())};
  }

  // Before the work is done.
  Status Spend(double work) {
    work_ += work;
    return work_ <= max_work_ ? Status() : Status(ErrorCode::kTimedOut, "the run needs more work than it may do");
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::atomic<bool> cancelled_ = false;
  std::chrono::nanoseconds timeout_{0};
  Clock::time_point start_;
  double max_work_ = HUGE_VAL;
  double work_ = 0;
};

}  // namespace strida
