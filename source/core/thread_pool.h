#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace strida {

// Shares loops between the caller and some workers, which spin briefly after a loop and then sleep. It serves one
// caller at a time, and loops do not nest.
class ThreadPool {
 public:
  // `threads` counts the caller. The pool makes do with fewer if the system refuses to start them.
  explicit ThreadPool(int threads);
  // The workers keep to `big_cores` if those are enough for all the threads. The caller's thread is left as it is.
  ThreadPool(int threads, const std::vector<int>& big_cores);
  ~ThreadPool();

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls body(begin, end, thread) on ranges that make up [0, count), and allocates nothing. Calls that run at the same
  // time differ in `thread`, which is below threads(). `grain` items are the least that is worth handing to a thread.
  template <typename Body>
  void ParallelFor(int64_t count, int64_t grain, const Body& body) {
    if (count < 2 * grain || workers_.empty()) return body(int64_t{0}, count, 0);
    Share(count, grain, &body, [](const void* erased, int64_t begin, int64_t end, int thread) {
      (*static_cast<const Body*>(erased))(begin, end, thread);
    });
  }

 private:
  using Call = void (*)(const void* body, int64_t begin, int64_t end, int thread);

  // Each thread starts on its own part of a loop, and so tends to find there what it wrote in the loop before. Then it
  // takes over the far half of what another has left, so both go on through neighbouring items.
  struct alignas(128) Part {
    void lock();
    void unlock() { locked.store(false, std::memory_order_release); }

    std::atomic<bool> locked = false;
    int64_t next = 0;
    int64_t end = 0;
  };

  void Share(int64_t count, int64_t grain, const void* body, Call call);
  void Work(int thread);
  bool Steal(int thread);
  void Serve(int thread);
  uint64_t AwaitLoopAfter(uint64_t loop);
  void Announce(uint64_t flags);

  // The loop's number, three flags, and how many workers are inside it.
  alignas(128) std::atomic<uint64_t> state_ = 0;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  int64_t chunk_ = 1;
  std::vector<Part> parts_;

  alignas(128) std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace strida
