#include "cpu/band.h"

namespace strida::cpu {
namespace {

// Longer lines are cut, so that threads can share them and an epilogue finds its band in the cache.
constexpr int64_t kMaxBandFloats = 32 * 1024;
constexpr int64_t kMinBandPixels = 32;

// Counts the spatial axes from the end.
int64_t Spatially(const Dims& dims, int from_end, int64_t missing) {
  const int axis = static_cast<int>(dims.size()) - from_end;
  return axis >= 2 ? dims[axis] : missing;
}

}  // namespace

Canvas::Canvas(const Step& step, Slots slots, const Ring& output) : ring_lines_(output.lines) {
  const Dims& sizes = step.outputs[0].layout.sizes;
  depth_ = Spatially(sizes, 3, 1);
  height_ = Spatially(sizes, 2, 1);
  width_ = sizes.back();
  planes_ = sizes[0] * depth_;
  Add(step.outputs[0], output.data);
  const size_t first = std::holds_alternative<Map>(step.primitive) ? 0 : OwnInputCount(step.primitive);
  for (size_t i = first; i < step.inputs.size(); ++i) Add(step.inputs[i], WholeOf(step.inputs[i], slots).data);
}

void Canvas::Add(const Operand& operand, std::byte* data) {
  const Dims& strides = operand.layout.strides;
  const int size = SizeOf(operand.type);
  origin_.matrices[operands_] = {data, strides.back(), strides[1]};
  const Steps& steps = steps_[operands_++] = {.image = strides[0] * size,
                                              .plane = Spatially(strides, 3, 0) * size,
                                              .line = Spatially(strides, 2, 0) * size,
                                              .pixel = strides.back() * size,
                                              .channel = strides[1] * size};
  joins_lines_ &= steps.line == width_ * steps.pixel;
}

Rows Canvas::At(int64_t plane, int64_t y, int64_t x, int64_t channel) const {
  const int64_t image = depth_ == 1 ? plane : plane / depth_;
  Rows rows;
  for (int k = 0; k < operands_; ++k) {
    const Steps& steps = steps_[k];
    const int64_t line = k == 0 && y >= ring_lines_ ? y % ring_lines_ : y;
    rows.matrices[k] = origin_.matrices[k];
    rows.matrices[k].data += image * steps.image + (plane - image * depth_) * steps.plane + line * steps.line +
                             x * steps.pixel + channel * steps.channel;
  }
  return rows;
}

Status BandKernel::RunInBands(Slots slots, int64_t lines, int64_t taps) {
  STRIDA_TRY(PrepareBands(lines));
  const Canvas canvas(step_, slots, WholeOf(step_.outputs[0], slots));
  const Ring whole_input = WholeOf(step_.inputs[0], slots);
  const int64_t column_floats = std::min(lines, canvas.height()) * output().sizes[1];
  const int64_t pieces = CeilDiv(canvas.width(), std::max(kMaxBandFloats / column_floats, kMinBandPixels));
  const int64_t bands = CeilDiv(canvas.height(), lines);
  const auto run = [&](int64_t begin, int64_t end, int thread) {
    for (int64_t job = begin; job < end; ++job) {
      const int64_t y = job / pieces % bands * lines;
      RunBand({.canvas = canvas,
               .input = whole_input,
               .plane = job / pieces / bands,
               .lines = {y, std::min(y + lines, canvas.height())},
               .pixels = {canvas.width(), pieces, job % pieces},
               .thread = thread});
    }
  };
  context_.pool.ParallelFor(canvas.planes() * bands * pieces, Grain(column_floats * canvas.width() / pieces * taps / 2),
                            run);
  return {};
}

}  // namespace strida::cpu
