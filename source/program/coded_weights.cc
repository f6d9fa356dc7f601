#include "program/coded_weights.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace strida {
namespace {

// Gives the operand the axes [group, window..., depth, column].
Operand AsMatrices(const Step& step, int input) {
  Operand operand = step.inputs[input];
  Layout& layout = operand.layout;
  if (const auto* convolution = std::get_if<Convolution>(&step.primitive)) {
    layout = FiltersAsMatrices(layout, convolution->groups);
  } else {
    const int depth = layout.rank() - 2;
    layout.sizes = {1, layout.sizes[depth], layout.sizes.back()};
    layout.strides = {0, layout.strides[depth], layout.strides.back()};
  }
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.sizes[axis] == 1) layout.strides[axis] = 0;
  }
  return operand;
}

int64_t DepthOf(const Layout& layout) { return layout.sizes[layout.rank() - 2]; }
int64_t TapsOf(const Layout& layout) { return ElementCount(std::span(layout.sizes).subspan(1, layout.rank() - 3)); }

// Calls visit(row, element) down one column.
template <typename Visit>
void ForEachRow(const Operand& operand, int64_t group, int64_t column, const Visit& visit) {
  const Layout& layout = operand.layout;
  const int64_t size = SizeOf(operand.type);
  const int64_t depth = DepthOf(layout);
  const int64_t step = layout.strides[layout.rank() - 2] * size;
  for (int64_t tap = 0, taps = TapsOf(layout); tap < taps; ++tap) {
    int64_t address = layout.offset + group * layout.strides[0] + column * layout.strides.back();
    for (int64_t axis = layout.rank() - 3, rest = tap; axis > 0; rest /= layout.sizes[axis--]) {
      address += rest % layout.sizes[axis] * layout.strides[axis];
    }
    const std::byte* first = operand.constant->host() + address * size;
    for (int64_t k = 0; k < depth; ++k) visit(tap * depth + k, first + k * step);
  }
}

// The largest finite magnitude.
double LargestIn(const Operand& weights, int64_t group, int64_t column) {
  double largest = 0;
  ForEachRow(weights, group, column, [&](int64_t /*row*/, const std::byte* weight) {
    const double magnitude = std::abs(Load(weights.type, weight).real());
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  });
  return largest;
}

// Whether float16 has the range for most weights beside their column's largest. A mask, or inputs of very different
// scales, show in every column, so a few are enough to tell.
bool HasNarrowColumns(const Operand& weights) {
  constexpr int64_t kSamples = 16;
  const int64_t columns = weights.layout.sizes.back();
  const int64_t all = weights.layout.sizes[0] * columns;
  for (int64_t i = 0; i < all; i += (all + kSamples - 1) / kSamples) {
    const double least = LargestIn(weights, i / columns, i % columns) / 256;
    int64_t small = 0;
    int64_t others = 0;
    ForEachRow(weights, i / columns, i % columns, [&](int64_t /*row*/, const std::byte* weight) {
      const double magnitude = std::abs(Load(weights.type, weight).real());
      if (magnitude > 0) ++(magnitude < least ? small : others);
    });
    if (3 * small > others) return false;
  }
  return true;
}

std::string_view BytesOf(const Operand& operand) {
  if (!operand.constant) return {};
  const size_t size = SizeOf(operand.type);
  return {reinterpret_cast<const char*>(operand.constant->host()) + operand.layout.begin() * size,
          static_cast<size_t>(operand.layout.end() - operand.layout.begin()) * size};
}

// What makes a byte of this type unsigned.
unsigned FlipOf(const Operand& operand) { return operand.type == DType::kInt8 ? 128 : 0; }

// Whether a window has the same numbers at all its taps, and one for its depth.
bool IsOnePerColumn(const Layout& layout) {
  return std::all_of(layout.strides.begin() + 1, layout.strides.end() - 1,
                     [](int64_t stride) { return stride == 0; }) &&
         DepthOf(layout) == 1;
}

}  // namespace

CodedWeights::CodedWeights(const Step& step, bool normalized)
    : codes_(AsMatrices(step, 1)),
      coding_(normalized ? Coding::kHalves : CodingOf(step.primitive)),
      normalized_(normalized),
      taps_(TapsOf(codes_.layout)),
      depth_(DepthOf(codes_.layout) * (coding_ == Coding::kNibbles ? 2 : 1)),
      block_(rows()) {
  if (coding_ == Coding::kHalves) return;
  zeros_ = AsMatrices(step, 3);
  if (coding_ != Coding::kIntegers) scales_ = AsMatrices(step, 2);
  if (coding_ == Coding::kIntegers || (IsOnePerColumn(scales_.layout) && IsOnePerColumn(zeros_.layout))) {
    for (Layout* layout : {&scales_.layout, &zeros_.layout}) {
      for (int axis = 1; axis < layout->rank() - 1; ++axis) layout->sizes[axis] = 1;
    }
  } else {
    block_ = depth_ / DepthOf(scales_.layout);
  }
  const unsigned middle = (coding_ == Coding::kNibbles ? 8 : 128) ^ FlipOf(zeros_);
  has_zeros_ = std::ranges::any_of(BytesOf(zeros_), [&](char zero) { return static_cast<uint8_t>(zero) != middle; });
}

bool CodedWeights::SuitHalves(const Step& step) {
  // Shorter sums wait for memory more than for arithmetic, and their rounding does not average out.
  constexpr int64_t kMinTerms = 128;
  const Operand& weights = step.inputs[1];
  const Layout& layout = weights.layout;
  const int64_t terms = std::holds_alternative<MatMul>(step.primitive)
                            ? layout.sizes[layout.rank() - 2]
                            : layout.count() / std::max<int64_t>(layout.sizes[0], 1);
  if (terms < kMinTerms) return false;
  const Coding coding = CodingOf(step.primitive);
  if (coding != Coding::kPlain) return coding == Coding::kHalves && HasNarrowColumns(AsMatrices(step, 1));
  if (!weights.constant || weights.type != DType::kFloat32) return false;
  for (int axis = 0; std::holds_alternative<MatMul>(step.primitive) && axis < layout.rank() - 2; ++axis) {
    if (layout.strides[axis] != 0 && layout.sizes[axis] != 1) return false;
  }
  // A part of a constant might be another part in the next run.
  return !step.varies && HasNarrowColumns(AsMatrices(step, 1));
}

std::string CodedWeights::Identity() const {
  std::string identity = Format("{} {}", static_cast<int>(coding_), normalized_ ? 1 : 0);
  for (const Operand* operand : {&codes_, &scales_, &zeros_}) {
    // Each plan may have made its own scales and zeros.
    const size_t hash = operand == &codes_ ? 0 : std::hash<std::string_view>()(BytesOf(*operand));
    identity += Format(" {} {} {}", operand->type, operand->layout, hash);
  }
  return identity;
}

void CodedWeights::Read(int64_t group, int64_t column, Column& result) const {
  result.codes.resize(rows());
  result.scales.assign(rows() / block_, 1);
  result.zeros.assign(rows() / block_, 0);
  if (coding_ == Coding::kHalves) return ReadFloats(group, column, result);
  uint16_t* const codes = result.codes.data();
  if (coding_ == Coding::kNibbles) {
    ForEachRow(codes_, group, column, [codes](int64_t row, const std::byte* pair) {
      codes[2 * row] = std::to_integer<uint16_t>(*pair) & 15;
      codes[2 * row + 1] = std::to_integer<uint16_t>(*pair) >> 4;
    });
  } else {
    ForEachRow(codes_, group, column, [codes, flip = FlipOf(codes_)](int64_t row, const std::byte* code) {
      codes[row] = std::to_integer<uint16_t>(*code) ^ flip;
    });
  }
  ForEachRow(zeros_, group, column, [&](int64_t block, const std::byte* zero) {
    result.zeros[block] = std::to_integer<uint8_t>(*zero) ^ FlipOf(zeros_);
  });
  if (coding_ == Coding::kIntegers) return;
  ForEachRow(scales_, group, column, [&](int64_t block, const std::byte* scale) {
    result.scales[block] = static_cast<float>(Load(scales_.type, scale).real());
  });
}

void CodedWeights::ReadFloats(int64_t group, int64_t column, Column& result) const {
  if (!normalized_) {
    return ForEachRow(codes_, group, column, [&](int64_t row, const std::byte* half) {
      result.codes[row] = *reinterpret_cast<const uint16_t*>(half);
    });
  }
  const double largest = LargestIn(codes_, group, column);
  const int exponent = largest == 0 ? 0 : std::clamp(std::ilogb(largest) + 1, -126, 127);
  result.scales[0] = std::ldexp(1.0f, exponent);
  ForEachRow(codes_, group, column, [&, factor = std::ldexp(1.0, -exponent)](int64_t row, const std::byte* weight) {
    result.codes[row] = ToFloat16(Load(codes_.type, weight).real() * factor);
  });
}

void CodedWeights::Evict() const {
  for (const Operand* operand : {&codes_, &scales_, &zeros_}) {
    if (operand->constant) operand->constant->Evict(0, operand->constant->size());
  }
}

}  // namespace strida
