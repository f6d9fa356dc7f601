#pragma once

#include <array>

#include "cpu/kernel.h"
#include "cpu/row_walker.h"

// Work on an output [N, C, spatial...] as planes of lines of pixels. A plane has the last two spatial axes.
namespace strida::cpu {

// Where an operand's first element is. Line y of it lies in the place of line y % lines, so that a chain needs room for
// only the latest.
struct Ring {
  std::byte* data;
  int64_t lines = INT64_MAX;
};

// For an operand that is whole in memory.
inline Ring WholeOf(const Operand& operand, Slots slots) {
  return {HostBase(operand, slots) + operand.layout.offset * SizeOf(operand.type)};
}

// A step's output, and the inputs of its epilogue or map.
class Canvas {
 public:
  Canvas(const Step& step, Slots slots, const Ring& output);

  int64_t planes() const { return planes_; }
  int64_t depth() const { return depth_; }  // Planes in an image.
  int64_t height() const { return height_; }
  int64_t width() const { return width_; }

  // Its rows are the pixels from x on, and its columns the channels from `channel` on. The guides are not set.
  Rows At(int64_t plane, int64_t y, int64_t x, int64_t channel = 0) const;

  // Calls visit(y, pixels) for runs of whole lines whose pixels are evenly spaced.
  template <typename Visit>
  void ForEachRun(const Range& lines, const Visit& visit) const {
    const int64_t step = joins_lines_ ? lines.size : 1;
    for (int64_t y = lines.begin; y < lines.end(); y += step) visit(y, step * width_);
  }

 private:
  // In bytes.
  struct Steps {
    int64_t image;
    int64_t plane;
    int64_t line;
    int64_t pixel;
    int64_t channel;
  };

  void Add(const Operand& operand, std::byte* data);

  int operands_ = 0;
  Rows origin_;
  std::array<Steps, MapProgram::kMaxInputs + 1> steps_;
  int64_t ring_lines_;
  int64_t planes_;
  int64_t depth_;
  int64_t height_;
  int64_t width_;
  bool joins_lines_ = true;
};

// A part of one plane, for one thread. It does not wrap around the output's ring.
struct Band {
  const Canvas& canvas;
  Ring input;
  int64_t plane;
  Range lines;
  Range pixels;  // Only a depthwise convolution or a pool gets less than whole lines.
  int thread;
};

// A kernel that can be a stage of a chain.
class BandKernel : public Kernel {
 public:
  using Kernel::Kernel;

  // Bands start at multiples of this.
  virtual int64_t line_multiple() const { return 1; }
  // Readies it for bands of up to so many lines, at the present sizes.
  virtual Status PrepareBands(int64_t /*lines*/) { return {}; }
  virtual void RunBand(const Band& band) const = 0;

 protected:
  // Shares the whole output among the threads, in bands of up to so many lines. Each output reads `taps` inputs.
  Status RunInBands(Slots slots, int64_t lines, int64_t taps);
};

}  // namespace strida::cpu
