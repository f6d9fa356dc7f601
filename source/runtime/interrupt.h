#pragma once

#include <atomic>
#include <chrono>

#include "core/status.h"

namespace strida {

// What stops a run early. The runtime asks before each plan, and every few steps within one.
class Interrupt {
 public:
  // From any thread, or from a signal handler.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  // Zero for none.
  void SetTimeout(std::chrono::nanoseconds timeout) { timeout_ = timeout; }

  void BeginRun() {
    cancelled_.store(false, std::memory_order_relaxed);
    if (timeout_.count() > 0) start_ = Clock::now();
  }

  Status Check() const {
    if (cancelled_.load(std::memory_order_relaxed)) return {ErrorCode::kCancelled, "the run was cancelled"};
    if (timeout_.count() <= 0 || Clock::now() - start_ < timeout_) return {};
    return {ErrorCode::kTimedOut,
            Format("the run took longer than its timeout of {} s", std::chrono::duration<double>(timeout_).count())};
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::atomic<bool> cancelled_ = false;
  std::chrono::nanoseconds timeout_{0};
  Clock::time_point start_;
};

}  // namespace strida
