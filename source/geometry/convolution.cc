// Conv, its causal form and ConvTranspose.

#include "geometry/convolution.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/products.h"
#include "geometry/registry.h"
#include "geometry/views.h"
#include "geometry/windows.h"

namespace strida {
namespace {

// The operands are widened, and the bias may be absent.
struct Filter {
  Value x;
  Value weights;
  Value bias;
  int64_t groups;
  Sliding sliding;
};

Result<Filter> ReadFilter(Context& context, Value x, Value weights, Value bias) {
  STRIDA_TRY(CheckSameType({x, weights, bias}));
  STRIDA_TRY(CheckMinRank(x, 3));
  if (weights.rank() != x.rank()) return InvalidArgument("weights {} must have the rank of the input {}", weights, x);
  int64_t groups = context.Int("group", 1);
  if (context.Int("infer_group", 0) != 0 && weights.dim(1) > 0) {
    groups = std::max<int64_t>(x.dim(1).Pin() / weights.dim(1).Pin(), 1);
  }
  if (groups < 1 || groups > INT32_MAX || weights.dim(0) % groups != 0) {
    return InvalidArgument("weights {} cannot be divided into {} groups", weights, groups);
  }
  const Dims kernel = Pin(SubShape(weights.shape(), 2, x.rank()));
  if (context.Ints("kernel_shape", kernel) != kernel) {
    return InvalidArgument("kernel_shape {} does not match weights {}", context.Ints("kernel_shape"), weights);
  }
  STRIDA_ASSIGN(Sliding sliding, ReadSliding(context, kernel));
  return Filter{Widen(x), Widen(weights), Widen(bias), groups, std::move(sliding)};
}

Status CheckChannels(const Filter& filter, Extent inputs, Extent outputs) {
  if (filter.x.dim(1) != inputs) {
    return InvalidArgument("the input {} has {} channels, but weights {} with group {} need {}", filter.x,
                           filter.x.dim(1), filter.weights, filter.groups, inputs);
  }
  return CheckHasShape(filter.bias, {outputs}, "B");
}

// What a window gives when it sees nothing.
Value BiasAlone(const Filter& filter, const Shape& shape) {
  if (!filter.bias) return Fill(filter.x.program(), filter.x.type(), shape);
  return Broadcast(AtAxis(filter.bias, 1, shape.size()), shape);
}

Value Convolve(const Filter& filter, Value weights, const Window& window, const Shape& shape) {
  const Value x = filter.x;
  if (IsEmpty(x.shape())) return BiasAlone(filter, shape);
  const Value y = AddProduct(Convolution{window, filter.groups}, x, weights, shape);
  return filter.bias ? Apply(MapOp::kAdd, y, AtAxis(filter.bias, 1, y.rank())) : y;
}

Status LowerConv(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_ASSIGN(const Value y, ConvolveByAttributes(context, x, context.input(1), context.input(2)));
  return context.SetOutput(Cast(y, x.type()));
}

// A depthwise convolution of the history and the input, whose last samples are the next history.
Status LowerCausalConv(Context& context) {
  const Value x = context.input(0);
  const Value weights = context.input(1);
  STRIDA_ASSIGN(const int activation, Choice(context, "activation", {"none", "silu", "swish"}));
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckSameType({x, weights, context.input(2), context.input(3)}));
  STRIDA_TRY(CheckRank(x, 3, "input"));
  STRIDA_TRY(CheckRank(weights, 3, "weight"));
  STRIDA_TRY(CheckHasShape(weights, {x.dim(1), 1, weights.dim(2)}, "weight"));
  STRIDA_TRY(CheckHasShape(context.input(2), {x.dim(1)}, "bias"));
  const int64_t taps = weights.dim(2).Pin();
  const int64_t dilation = context.Int("dilation", 1);
  const Extent remembered = Extent(taps - 1) * dilation;
  if (taps < 1 || dilation < 1 || Max(remembered, dilation) >= INT32_MAX) {
    return InvalidArgument("a window of {} with dilation {} is empty or too large", taps, dilation);
  }
  const Shape state = WithSize(x.shape(), 2, remembered);
  STRIDA_TRY(CheckShape(state));
  STRIDA_TRY(CheckHasShape(context.input(3), state, "past_state"));

  const Value past = context.input(3) ? context.input(3) : Fill(context.program(), x.type(), state);
  STRIDA_ASSIGN(const Value samples, Concat(std::array{past, x}, 2));
  const Filter filter = {Widen(samples), Widen(weights), Widen(context.input(2)), x.dim(1).Pin()};
  Value y = Convolve(filter, filter.weights, {.size = {taps}, .stride = {1}, .dilation = {dilation}, .pad_before = {0}},
                     x.shape());
  if (activation != 0) y = Apply([](Term z) { return z * Call(MapOp::kSigmoid, z); }, y);
  STRIDA_TRY(context.SetOutput(Narrow(samples, 2, x.dim(2), remembered), 1));
  return context.SetOutput(Cast(y, x.type()));
}

// It settles the padding, which here crops the output.
Result<Shape> TransposedShape(Context& context, Filter& filter) {
  Sliding& sliding = filter.sliding;
  const int rank = sliding.rank();
  STRIDA_ASSIGN(const Dims extra, SpatialAttribute(context, "output_padding", rank, 0));
  STRIDA_ASSIGN(const Shape given, ReadList(context, 3, "output_shape"));
  const Dims asked = context.input(3) ? Pin(given) : context.Ints("output_shape");
  // Some exporters list N and C too.
  if (!asked.empty() && asked.size() != rank + 2) STRIDA_TRY(CheckCount(asked.size(), rank, "output_shape"));

  Shape shape = {filter.x.dim(0), filter.weights.dim(1) * filter.groups};
  for (int a = 0; a < rank; ++a) {
    const Extent size = filter.x.dim(2 + a);
    const Extent full = (size - 1) * sliding.window.stride[a] + sliding.Span(a) + extra[a];
    if (full > kMaxElements) return InvalidArgument("strides {} are too large for {}", sliding.window.stride, filter.x);
    if (asked.empty() && !sliding.pads_to_same()) {
      shape.push_back(full - sliding.window.pad_before[a] - sliding.pad_after[a]);
    } else {
      shape.push_back(asked.empty() ? size * sliding.window.stride[a] : asked[asked.size() - rank + a]);
      sliding.SharePadding(a, Max(full - shape.back(), 0).Pin());
    }
  }
  STRIDA_TRY(CheckShape(shape).In("the output"));
  return shape;
}

// From [C, M / groups, window...] to [M, C / groups, window...].
Value SwapChannels(Value weights, int64_t groups) {
  const Shape window = SubShape(weights.shape(), 2, weights.rank());
  const Extent inputs = weights.dim(0) / groups;
  const Extent outputs = weights.dim(1);
  const Value grouped = Reshape(weights, {groups, inputs, outputs, ElementCount(window)});
  return Reshape(Permute(grouped, {0, 2, 1, 3}), Joined({outputs * groups, inputs}, window));
}

// Along one axis, the outputs whose positions are equal modulo the stride, as a plain convolution of stride 1.
struct Phase {
  IndexRun taps = {0, 0};  // Of the weights, last first. There may be none.
  int64_t dilation = 1;
  int64_t pad_before = 0;
};

// Tap t of input i reaches output i * stride + t * dilation - pad_before, so each tap serves one phase.
std::vector<Phase> FindPhases(const Window& window, int axis, int64_t count) {
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const int64_t common = std::gcd(stride, dilation);
  const int64_t period = stride / common;
  std::vector<Phase> phases(count);
  for (int64_t last = std::max<int64_t>(window.size[axis] - period, 0); last < window.size[axis]; ++last) {
    const Extent reach = last * dilation - window.pad_before[axis];
    const int64_t phase = (reach % stride).Pin();
    if (phase >= count) continue;
    phases[phase] = {.taps = {last, last / period + 1, -period},
                     .dilation = dilation / common,
                     .pad_before = (reach / stride).Pin()};
  }
  return phases;
}

// The region that fills phase `number` of `whole`, counting through the phases of the first axis fastest.
Region ConvolvePhase(const Filter& filter, const std::vector<std::vector<Phase>>& phases, int64_t number, View whole) {
  const int rank = filter.sliding.rank();
  Window window = {.stride = Dims(rank, 1)};
  View taps = filter.weights.view();
  for (int a = 0; a < rank; ++a) {
    const int64_t first = number % std::ssize(phases[a]);
    number /= std::ssize(phases[a]);
    const Phase& phase = phases[a][first];
    const int64_t stride = filter.sliding.window.stride[a];
    whole = whole.Narrow(2 + a, first, CeilDiv(whole.sizes[2 + a] - first, stride), stride);
    taps = taps.Narrow(2 + a, phase.taps.start, phase.taps.count, phase.taps.step);
    window.size.push_back(phase.taps.count.Pin());
    window.dilation.push_back(phase.dilation);
    window.pad_before.push_back(phase.pad_before);
  }
  const Value y = IsEmpty(taps.sizes) ? BiasAlone(filter, whole.sizes)
                                      : Convolve(filter, ViewOf(filter.weights, taps), window, whole.sizes);
  return {y.id(), y.view(), whole};
}

// A phase with few channels leaves most of each vector idle. Groups that are nearly depthwise fill vectors together,
// which is faster unless the phases are very many.
bool PhasesAreNarrow(const Filter& filter) {
  constexpr int64_t kFewChannels = 16;
  constexpr int64_t kManyColumns = 128;
  const Extent channels = filter.weights.dim(0) / filter.groups;
  if (filter.weights.dim(0) < kFewChannels) return true;
  if (channels >= kFewChannels) return false;
  return filter.weights.dim(1) > channels ||
         channels * ElementCount(ToShape(filter.sliding.window.stride)) >= kManyColumns;
}

// Whether there are several phases, and one convolution can give them all.
bool PhasesShareWindow(const Filter& filter) {
  const Window& window = filter.sliding.window;
  const int rank = filter.sliding.rank();
  if (IsEmpty(filter.x.shape()) || 3 + 2 * rank > kMaxRank || window.stride == Dims(rank, 1)) return false;
  for (int a = 0; a < rank; ++a) {
    if (window.stride[a] > 1 && (window.dilation[a] > 1 || window.size[a] % window.stride[a] != 0)) return false;
  }
  return true;
}

// The filter of stride 1 whose output channels are (group, phase, channel). Phase p has taps p, p + stride, ...
Filter StackPhases(Filter filter, int64_t channels) {
  Window& window = filter.sliding.window;
  const int rank = filter.sliding.rank();
  View taps = filter.weights.view().Split(0, channels);  // To be [group, channel, input, (tap, phase)...].
  Axes order = {0};
  int64_t phases = 1;
  for (int a = 0; a < rank; ++a) {
    const int64_t stride = std::exchange(window.stride[a], 1);
    window.size[a] /= stride;
    window.pad_before[a] = filter.sliding.Span(a) - 1 - window.pad_before[a] / stride;
    taps = taps.Split(3 + 2 * a, stride).Narrow(3 + 2 * a, window.size[a] - 1, window.size[a], -1);
    order.push_back(4 + 2 * a);
    phases *= stride;
  }
  order.push_back(1);
  order.push_back(2);
  for (int a = 0; a < rank; ++a) order.push_back(3 + 2 * a);

  const int64_t outputs = filter.groups * phases * channels;
  const Shape shape = Joined({outputs, filter.weights.dim(1)}, ToShape(window.size));
  filter.weights = Reshape(ViewOf(filter.weights, taps.Permute(order)), shape);
  if (filter.bias) {
    const Value grouped = Reshape(filter.bias, {filter.groups, 1, channels});
    filter.bias = Reshape(Broadcast(grouped, {filter.groups, phases, channels}), {outputs});
  }
  return filter;
}

// From [N, (group, phase, channel), step...] to [N, (group, channel), (step, phase)...].
Value InterleavePhases(Value y, int64_t groups, int64_t channels, const Dims& strides) {
  const int rank = strides.size();
  Shape shape = WithSize(y.shape(), 1, groups * channels);
  for (int a = 0; a < rank; ++a) shape[2 + a] = y.dim(2 + a) * strides[a];
  View from = y.view().Split(1, channels);
  View to = View::Dense(shape).Split(1, channels);
  Axes order = {0, 1, 2 + rank};
  for (int a = 0; a < rank; ++a) {
    from = from.Split(1, strides[rank - 1 - a]);
    to = to.Split(3 + 2 * a, strides[a]);
    order.push_back(3 + rank + a);
    order.push_back(2 + a);
  }
  return y.program().AddVirtual(y.type(), shape, {{y.id(), from.Permute(order), to}});
}

// One convolution gives every phase of each step of the stride that the output touches. The ends are then cropped.
Value ConvolveAllPhases(const Filter& filter, const Shape& shape) {
  const Window& window = filter.sliding.window;
  const int64_t channels = shape[1].Pin() / filter.groups;
  const Filter stacked = StackPhases(filter, channels);
  const auto crop = [&](int a) { return window.pad_before[a] % window.stride[a]; };
  Shape steps = {shape[0], stacked.weights.dim(0)};
  for (int a = 0; a < filter.sliding.rank(); ++a) steps.push_back(CeilDiv(shape[2 + a] + crop(a), window.stride[a]));
  Value y = Convolve(stacked, stacked.weights, stacked.sliding.window, steps);
  y = InterleavePhases(y, filter.groups, channels, window.stride);
  for (int a = 0; a < filter.sliding.rank(); ++a) y = Narrow(y, 2 + a, crop(a), shape[2 + a]);
  return y;
}

// A convolution for each phase of the output multiplies none of the zeros that a dilated input would hold.
Result<Value> ConvolveTransposed(const Filter& filter, const Shape& shape) {
  constexpr int64_t kMaxPhases = 1 << 16;
  if (IsEmpty(shape)) return BiasAlone(filter, shape);
  if (PhasesShareWindow(filter) && PhasesAreNarrow(filter)) return ConvolveAllPhases(filter, shape);
  const Window& window = filter.sliding.window;
  std::vector<std::vector<Phase>> phases;
  int64_t total = 1;
  for (int a = 0; a < filter.sliding.rank(); ++a) {
    const int64_t count = Min(window.stride[a], shape[2 + a]).Pin();
    total *= count;
    if (total > kMaxPhases) return Unsupported("the product of strides {} exceeds {}", window.stride, kMaxPhases);
    STRIDA_TRY(CheckListLength(std::min(window.size[a], window.stride[a]), "taps within one stride"));
    phases.push_back(FindPhases(window, a, count));
  }

  Program& program = filter.x.program();
  std::vector<Region> regions(total);
  for (int64_t i = 0; i < total; ++i) regions[i] = ConvolvePhase(filter, phases, i, View::Dense(shape));
  return total == 1 ? program.value(regions[0].source) : program.AddVirtual(filter.x.type(), shape, std::move(regions));
}

Status LowerConvTranspose(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Types::kFloat));
  STRIDA_ASSIGN(Filter filter, ReadFilter(context, context.input(0), context.input(1), context.input(2)));
  STRIDA_TRY(CheckChannels(filter, filter.weights.dim(0), filter.weights.dim(1) * filter.groups));
  STRIDA_ASSIGN(const Shape shape, TransposedShape(context, filter));
  filter.weights = SwapChannels(filter.weights, filter.groups);
  STRIDA_ASSIGN(const Value y, ConvolveTransposed(filter, shape));
  return context.SetOutput(Cast(y, context.input(0).type()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Conv, .lower = LowerConv, .min_inputs = 2, .max_inputs = 3},
    {.op = Op::CausalConvWithState, .lower = LowerCausalConv, .min_inputs = 2, .max_inputs = 4, .max_outputs = 2},
    {.op = Op::ConvTranspose, .lower = LowerConvTranspose, .min_inputs = 2, .max_inputs = 4},
};

}  // namespace

Result<Value> ConvolveByAttributes(Context& context, Value x, Value weights, Value bias) {
  STRIDA_ASSIGN(Filter filter, ReadFilter(context, x, weights, bias));
  STRIDA_TRY(CheckChannels(filter, filter.weights.dim(1) * filter.groups, filter.weights.dim(0)));
  STRIDA_ASSIGN(Shape shape, SlideOver(filter.x, filter.sliding));
  shape[1] = filter.weights.dim(0);
  STRIDA_TRY(CheckShape(shape));
  return Convolve(filter, filter.weights, filter.sliding.window, shape);
}

std::span<const GeometryComputer> ConvolutionComputers() { return Kept<kComputers>(); }

}  // namespace strida
