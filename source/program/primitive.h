#pragma once

#include <string_view>
#include <variant>

#include "core/layout.h"
#include "program/map_program.h"

// The closed set of things that a backend runs. No operand is ever empty, and no output overlaps an input or itself,
// except that an input of a Map may be the very elements that it writes, in the same order.
//
// An operand that is "broadcast" has the sizes stated for it by the time a backend sees it, with zero strides where it
// repeats. In a Program it has the same rank, and size 1 there.
//
// An epilogue, unless empty, is applied to each result before it is stored. Its input 0 is that result. Its inputs 1,
// 2, ... are the step's inputs after the primitive's own, broadcast to the output. Only that of an integer
// product may change the result's type.
namespace strida {

// Copies inputs[i] to outputs[i], for each i. Each pair has equal sizes, and all have one type. A fill is an input
// with zero strides.
struct Raster {};

// output = program(inputs...), with the inputs broadcast to the output.
struct Map {
  MapProgram program;
};

// (x) -> y of the same rank. It folds the axes on which y has size 1.
struct Reduce {
  // kMax and kMin pass NaN on. kArgMax and kArgMin fold at most one axis, and give the first such index, as int64.
  // For kSum and kProduct, y may be int64 while x is a narrower integer or bool. See BackendLimits::widening_reduce.
  enum Kind { kSum, kMean, kProduct, kMax, kMin, kArgMax, kArgMin };
  Kind kind;
};

// What joins two terms, or picks between them.
constexpr MapOp OpOf(Reduce::Kind kind) {
  if (kind == Reduce::kSum || kind == Reduce::kMean) return MapOp::kAdd;
  if (kind == Reduce::kProduct) return MapOp::kMul;
  return kind == Reduce::kMax || kind == Reduce::kArgMax ? MapOp::kMax : MapOp::kMin;
}

// How the factors of a matmul or a convolution are stored. Unless they are plain, the second one, the weights, is a
// constant that is the same for the whole batch, and its depth is the axis that is summed: K, or the input channels.
enum class Coding : uint8_t {
  kPlain,
  kHalves,  // The weights are float16, and the rest float32.
  // (x float32, codes, scales, zeros) -> float32, where a weight is (code - zero) * scale. Codes and zeros are both
  // int8 or both uint8, and scales are float32 or float16. Scales and zeros are constants that are broadcast to the
  // weights, except that along the depth they have one number for each block of equal length, a multiple of 8. With a
  // single block, they may instead be the same for all of a window.
  kBytes,
  kNibbles,  // The same, but a uint8 holds two codes that are neighbours along the depth, the first in its low half.
  // (x uint8, codes, x_zero uint8, zeros) -> int32: the exact sums of (x - x_zero) * (code - zero). x_zero has one
  // element, and is also the padding. Codes and zeros are as for kBytes, with one zero for each output channel.
  kIntegers,
};

// (a [batch..., M, K], b [batch..., K, N]) -> [batch..., M, N], with any number of batch axes, broadcast.
struct MatMul {
  MapProgram epilogue;
  Coding coding = Coding::kPlain;
};

// Along each spatial axis, tap t of output position o reads o * stride + t * dilation - pad_before. Taps outside the
// input are padding. pad_before may be negative, and the output's sizes say where the far end is.
struct Window {
  Dims size;
  Dims stride;
  Dims dilation;
  Dims pad_before;
};

// (x [N, C, spatial...], weights [M, C / groups, window...]) -> [N, M, spatial...]. Padding is zero.
struct Convolution {
  Window window;
  int64_t groups = 1;
  MapProgram epilogue;
  Coding coding = Coding::kPlain;
};

// A convolution's weights as [group, window..., input channel, output channel].
Layout FiltersAsMatrices(const Layout& weights, int64_t groups);

// (x [N, C, spatial...]) -> [N, C, spatial...]. Padding takes no part. A window with only padding gives Lowest(type)
// for kMax, and 0 for the others.
struct Pool {
  // kArgMax gives, as int64, the row-major position among the spatial axes of the window's first largest element.
  enum Kind { kMax, kAverage, kArgMax };
  Kind kind;
  Window window;
  // kAverage divides by the number of taps in [-counted_before, input size + counted_after) along each axis.
  Dims counted_before;
  Dims counted_after;
};

// (x) -> y of the same shape, along one axis.
struct Softmax {
  int axis;
  bool log = false;
};

// (x) -> y of the same shape. Along the last axis, d = x - mean(x), or d = x if not centred, and
// y = d / sqrt(mean(d * d) + epsilon). Gain and bias go in the epilogue.
struct Norm {
  float epsilon;
  bool centred = true;
  MapProgram epilogue;
};

// (q [batch..., M, D], k [batch..., D, N], v [batch..., N, E]) -> softmax(q k) v, which is [batch..., M, E], with the
// softmax along N and the batch axes broadcast. `scores`, unless empty, is applied to q k as an epilogue would be: its
// further inputs follow v, broadcast to [batch..., M, N]. It is a plain program.
struct Attention {
  // The most N and D. Beyond these, the work on one row is too long to do in one piece.
  static constexpr int64_t kMaxKeys = 32768;
  static constexpr int64_t kMaxDepth = 512;

  MapProgram scores;
  bool nan_is_zero = false;  // Whether a row whose softmax is NaN, as when it is all masked, has weights of zero.
};

// Gather and Scatter walk over positions p, and pick an element of `data` for each. Axis a of data takes the
// coordinate p[follows[a]] or, where follows[a] is kIndexed, the element at p of the next index operand. Indices are
// int32 or int64, broadcast to the walked shape. Negative ones count from the end, and those out of range give
// IndexOutOfRange.
inline constexpr int kIndexed = -1;

// The data as the walk sees it when every index is 0.
Layout Followed(const Axes& follows, const Layout& data, const Dims& walked);

// (data, indices...) -> y, walking y.
struct Gather {
  Axes follows;
};

// (data, updates, indices...) -> a copy of data with the updates applied, walking the updates in row-major order.
struct Scatter {
  enum Kind { kReplace, kAdd, kMul, kMin, kMax };
  Kind kind;
  Axes follows;
};

// What joins an element and its update. kReplace joins nothing, and gives kInput.
constexpr MapOp OpOf(Scatter::Kind kind) {
  if (kind == Scatter::kReplace) return MapOp::kInput;
  if (kind == Scatter::kAdd) return MapOp::kAdd;
  if (kind == Scatter::kMul) return MapOp::kMul;
  return kind == Scatter::kMax ? MapOp::kMax : MapOp::kMin;
}

// (x, taps int32 [O, T], weights [O, T] of x's type) -> y, which has size O along `axis`:
// y[..., o, ...] = sum over t of weights[o, t] * x[..., taps[o, t], ...]. Taps are in range. A tap whose weight is
// zero takes no part, even if x is infinite or NaN there.
struct Resample {
  int axis;
};

// (x) -> int64 y, which has size k along `axis`, at most that of x: the indices of the first k elements of each line,
// in sorted order. Equal elements keep the order of their indices, in both directions. Every NaN counts as one value,
// the largest, and -0 equals +0.
struct Sort {
  int axis;
  bool descending = false;
};

using Primitive = std::variant<Raster, Map, Reduce, MatMul, Convolution, Pool, Softmax, Norm, Gather, Scatter, Resample,
                               Attention, Sort>;

inline constexpr std::string_view kPrimitiveNames[] = {"raster",   "map",       "reduce", "matmul", "convolution",
                                                       "pool",     "softmax",   "norm",   "gather", "scatter",
                                                       "resample", "attention", "sort"};
static_assert(std::size(kPrimitiveNames) == std::variant_size_v<Primitive>);

// Such as "convolution".
std::string_view PrimitiveName(const Primitive& primitive);

// Null if the primitive cannot take one.
const MapProgram* EpilogueOf(const Primitive& primitive);
MapProgram* EpilogueOf(Primitive& primitive);
// kPlain for what is no product.
Coding CodingOf(const Primitive& primitive);
// How many inputs come before those of the epilogue, or of an attention's `scores`.
inline int OwnInputCount(const Primitive& primitive) {
  if (std::holds_alternative<Attention>(primitive)) return 3;
  if (CodingOf(primitive) >= Coding::kBytes) return 4;
  return std::holds_alternative<Norm>(primitive) ? 1 : 2;
}

Status IndexOutOfRange(int64_t index, int axis, int64_t size);

}  // namespace strida
