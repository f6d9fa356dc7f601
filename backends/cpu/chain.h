#pragma once

#include <memory>
#include <vector>

#include "cpu/band.h"
#include "program/window.h"

namespace strida::cpu {

inline constexpr int kLineAxis = 2;

// How many lines of input so many lines of output read.
inline int64_t Reach(const Window& window, int64_t lines) {
  return (lines - 1) * window.stride[0] + (window.size[0] - 1) * window.dilation[0] + 1;
}

// How many a core's second-level cache holds.
double CacheFloats();
// Whether a chain gains by taking in its last step.
bool ChainPays(const Context& context, std::span<const Step> steps);

// Runs piped steps, and the one that ends them, together. Threads share the last step's lines, and make them band
// by band. A stage asks the one before it for the lines that it needs, which wait in a ring of the thread's own.
class Chain {
 public:
  Chain(Context& context, std::span<const Step> steps);

  // Copies of the steps, whose piped operands have the strides of their rings.
  std::span<const Step> steps() const { return steps_; }
  // Takes the prepared kernels of those.
  Status Prepare(std::span<const std::unique_ptr<Kernel>> kernels);
  // Unless `seconds` is empty, it adds to it each step's share of the time.
  void Run(Slots slots, std::span<double> seconds);

 private:
  struct Stage {
    BandKernel* kernel;
    int64_t band_lines;
    int64_t ring_lines = 0;
    int64_t ring_offset = 0;
  };
  // How far a thread has come with a stage.
  struct alignas(kHostAlignment) Progress {
    int64_t image = -1;
    int64_t next = 0;
    int64_t end = 0;  // Of the lines that it expects to need.
    double seconds = 0;
  };
  struct Job {
    Slots slots;
    std::span<Progress> progress;  // By stage.
    int thread;
    bool timed;
  };

  const Layout& OutputOf(size_t stage) const { return steps_[stage].outputs[0].layout; }
  Range InputLines(size_t stage, const Range& lines) const;
  Ring RingOf(size_t stage, int thread) const;
  void RunLines(const Job& job, int64_t image, const Range& lines, int64_t likely_end) const;
  void Produce(const Job& job, size_t stage, int64_t end) const;

  Context& context_;
  std::vector<Step> steps_;
  std::vector<Stage> stages_;
  std::vector<Progress> progress_;
};

}  // namespace strida::cpu
