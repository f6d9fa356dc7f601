#include "gpu/support.h"

#include <algorithm>
#include <cstdlib>

#include "gpu/coded_factor.h"
#include "gpu/factor.h"
#include "gpu/windows.h"
#include "program/work.h"

namespace strida::gpu {
namespace {

// Positions and coordinates are ints, with room for a size that varies to double.
constexpr int64_t kMaxCount = int64_t{1} << 29;
// A dispatch can be cut between workgroups but not within one, which a watchdog would end if it went on for long.
constexpr int64_t kMaxLine = int64_t{1} << 21;
constexpr int64_t kMaxDepth = int64_t{1} << 17;
constexpr int64_t kMaxTaps = int64_t{1} << 12;
// Only an input that repeats has more. Each takes its share of the commands here, while the host folds repeats at once.
constexpr int64_t kMaxTerms = int64_t{1} << 40;

bool HasFloat64(const MapProgram& program) {
  return std::ranges::count(program.code, DType::kFloat64, &Instruction::type) > 0;
}

class Support {
 public:
  Support(const Step& step, const DeviceLimits& limits) : step_(step), buffer_bytes_(limits.buffer_bytes) {}

  bool operator()(const Raster& /*raster*/) const { return true; }
  bool operator()(const Map& map) const { return !HasFloat64(map.program) && Fit(0); }
  bool operator()(const Reduce& reduce) const {
    const bool takes_repeats =
        reduce.kind == Reduce::kSum || reduce.kind == Reduce::kMean || reduce.kind == Reduce::kProduct;
    return type() != DType::kFloat64 && (!takes_repeats || ElementCount(sizes(0)) <= kMaxTerms) && Fit(0);
  }
  bool operator()(const Softmax& softmax) const { return IsFloat32() && size(0, softmax.axis) <= kMaxLine && Fit(0); }
  bool operator()(const Sort& sort) const {
    // A line's items must fit in a buffer, even if its length varies and doubles.
    return 2 * size(0, sort.axis) * kVectorBytes <= buffer_bytes_ && Fit(0);
  }
  bool operator()(const Resample& /*resample*/) const { return IsFloat32() && size(1, 1) <= kMaxTaps && Fit(0); }

  bool operator()(const Norm& norm) const {
    return IsFloat32() && !HasFloat64(norm.epilogue) && sizes(0).back() <= kMaxLine && Fit(0);
  }

  bool operator()(const MatMul& matmul) const {
    if (type() == DType::kFloat64 || HasFloat64(matmul.epilogue) || sizes(0).back() > kMaxDepth) return false;
    if (matmul.coding != Coding::kPlain) return CodedFits();
    if (!PacksWeights(step_)) return Fit(0);
    Layout quad = step_.inputs[1].layout;
    quad.sizes.back() = 1;
    return Constants::PackedBytes(quad) <= buffer_bytes_ && Fits(step_.inputs[0]) && Fit(2);
  }

  bool operator()(const Convolution& convolution) const {
    const int64_t filters = size(1, 0) / convolution.groups;
    const int64_t depth = size(0, 1) / convolution.groups * ElementCount(convolution.window.size);
    // Each group's filters are padded to a multiple of four.
    const auto packed_bytes = static_cast<size_t>(convolution.groups * (filters + 3) * depth) * sizeof(float);
    return IsFloat32() && !HasFloat64(convolution.epilogue) && Slides(convolution.window) && depth <= kMaxDepth &&
           (convolution.coding != Coding::kPlain ? CodedFits() : packed_bytes <= buffer_bytes_ && Fit(0));
  }

  bool operator()(const Pool& pool) const {
    const bool typed = pool.kind == Pool::kAverage ? IsFloat32() : type() != DType::kFloat64;
    const auto small = [](int64_t counted) { return counted <= kMaxCount; };
    return typed && Slides(pool.window) && std::ranges::all_of(pool.counted_before, small) &&
           std::ranges::all_of(pool.counted_after, small) && Fit(0);
  }

  bool operator()(const Attention& /*attention*/) const { return IsFloat32() && Fit(0); }

  bool operator()(const Gather& /*gather*/) const {
    const auto small = [](int64_t count) { return count <= 2 * kMaxCount; };
    return small(step_.inputs[0].layout.end()) && std::ranges::all_of(sizes(0), small) && Fit(1);
  }

  bool operator()(const Scatter& scatter) const {
    return (scatter.kind == Scatter::kReplace || type() != DType::kFloat64) && ElementCount(sizes(1)) <= kMaxCount &&
           Fit(0);
  }

 private:
  DType type() const { return step_.inputs[0].type; }
  bool IsFloat32() const { return type() == DType::kFloat32; }
  const Dims& sizes(int input) const { return step_.inputs[input].layout.sizes; }
  int64_t size(int input, int axis) const { return sizes(input)[axis]; }

  bool Fits(const Operand& input) const {
    const Layout& layout = input.layout;
    if (!input.constant) return true;
    return static_cast<size_t>(layout.end() - layout.begin()) * SizeOf(input.type) <= buffer_bytes_;
  }

  // The inputs from this one on.
  bool Fit(int first) const {
    return std::all_of(step_.inputs.begin() + first, step_.inputs.end(), [&](const Operand& x) { return Fits(x); });
  }

  bool CodedFits() const {
    return IsFloat32() && CodedFactorBytes(step_) <= buffer_bytes_ && Fits(step_.inputs[0]) &&
           Fit(OwnInputCount(step_.primitive));
  }

  bool Slides(const Window& window) const {
    for (int a = 0; a < window.size.size(); ++a) {
      const auto reach = [](int64_t count, int64_t apart) {
        return static_cast<double>(count) * static_cast<double>(apart);
      };
      const double farthest = reach(step_.outputs[0].layout.sizes[a + 2], window.stride[a]) +
                              reach(window.size[a], window.dilation[a]) + reach(std::abs(window.pad_before[a]), 1);
      if (farthest > kMaxCount || size(0, a + 2) > kMaxCount || window.size[a] > kMaxTaps) return false;
    }
    return window.size.size() <= kMaxSpatialAxes && ElementCount(window.size) <= kMaxTaps;
  }

  const Step& step_;
  size_t buffer_bytes_;
};

}  // namespace

bool Supports(const Step& step, const DeviceLimits& limits) {
  return !ComputesSmallTypes(step) && std::visit(Support(step, limits), step.primitive);
}

}  // namespace strida::gpu
