// Pools, over windows and over whole images.

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"
#include "geometry/windows.h"

namespace strida {
namespace {

struct Pooling {
  Pool pool;
  Sliding sliding;
  Shape shape;
};

Result<Pooling> ReadPooling(Context& context, Types allowed) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, allowed));
  STRIDA_TRY(CheckMinRank(x, 3));
  STRIDA_TRY(CheckPresent(context, "kernel_shape"));
  const int rank = x.rank() - 2;
  STRIDA_ASSIGN(const Dims kernel, SpatialAttribute(context, "kernel_shape", rank, 1));
  STRIDA_ASSIGN(Sliding sliding, ReadSliding(context, kernel));
  STRIDA_ASSIGN(const Shape shape, SlideOver(x, sliding, context.Int("ceil_mode", 0) != 0));
  const bool counts_padding = context.Int("count_include_pad", 0) != 0;
  return Pooling{.pool = {.window = sliding.window,
                          .counted_before = counts_padding ? sliding.window.pad_before : Dims(rank),
                          .counted_after = counts_padding ? sliding.pad_after : Dims(rank)},
                 .sliding = sliding,
                 .shape = shape};
}

Value AddPool(Pool::Kind kind, Value x, Pooling pooling) {
  const DType type = kind == Pool::kArgMax ? DType::kInt64 : x.type();
  if (IsEmpty(x.shape())) return Fill(x.program(), type, pooling.shape, kind == Pool::kMax ? Lowest(type) : Scalar());
  pooling.pool.kind = kind;
  return x.program().Add(std::move(pooling.pool), {x}, type, pooling.shape);
}

// Renumbers row-major positions among `sizes` as column-major ones.
Value ToColumnMajor(Value positions, const Dims& sizes) {
  Value result = Constant(positions.program(), DType::kInt64, {});
  for (int a = sizes.size() - 1; a >= 0; --a) {
    const auto size = static_cast<double>(sizes[a]);
    result =
        Apply([size](Term high, Term rest) { return high * size + Call(MapOp::kRem, rest, size); }, result, positions);
    positions = Apply([size](Term rest) { return rest / size; }, positions);
  }
  return result;
}

// ONNX numbers the elements of the whole input, and not those of one image.
Result<Value> MaxIndices(Context& context, Value x, const Pooling& pooling) {
  const int64_t order = context.Int("storage_order", 0);
  if (order != 0 && order != 1) return Unsupported("storage_order must be 0 or 1, but is {}", order);
  const Dims image = Pin(SubShape(x.shape(), 2, x.rank()));
  Value positions = AddPool(Pool::kArgMax, x, pooling);
  if (order == 1) positions = ToColumnMajor(positions, image);

  STRIDA_ASSIGN(const Value images, Iota(context.program(), x.dim(0) * x.dim(1)));
  const auto area = static_cast<double>(ElementCount(image));
  return Apply([area](Term position, Term number) { return position + number * area; }, positions,
               AtAxis(Reshape(images, {x.dim(0), x.dim(1)}), 0, x.rank()));
}

Status LowerMaxPool(Context& context) {
  STRIDA_ASSIGN(const Pooling pooling, ReadPooling(context, Types::kNumber));
  const Value x = Widen(context.input(0));
  if (context.wants_output(1)) {
    STRIDA_ASSIGN(const Value indices, MaxIndices(context, x, pooling));
    STRIDA_TRY(context.SetOutput(indices, 1));
  }
  return context.SetOutput(Cast(AddPool(Pool::kMax, x, pooling), context.input(0).type()));
}

Status LowerAveragePool(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const Pooling pooling, ReadPooling(context, Types::kFloat));
  return context.SetOutput(Cast(AddPool(Pool::kAverage, Widen(x), pooling), x.type()));
}

template <Reduce::Kind Kind>
Status LowerGlobalPool(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckMinRank(x, 2));
  return context.SetOutput(Cast(Fold(Kind, Widen(x), AxesFrom(2, x.rank())), x.type()));
}

// y = sum(|x| ^ p) ^ (1 / p).
template <typename Sum>
Status SetLpPooled(Context& context, const Sum& sum) {
  const int64_t order = context.Int("p", 2);
  if (order < 1) return InvalidArgument("'p' is {}, but must be at least 1", order);
  const auto p = static_cast<double>(order);
  const auto raise = [p](Term x) { return p == 2 ? x * x : Call(MapOp::kPow, Abs(x), p); };
  const auto root = [p](Term x) { return p == 2 ? Sqrt(x) : Call(MapOp::kPow, x, 1 / p); };
  const Value x = context.input(0);
  return context.SetOutput(Cast(Apply(root, sum(Apply(raise, Widen(x)))), x.type()));
}

// The sum is an average that counts every tap, even those that rounding up puts beyond the padding.
Status LowerLpPool(Context& context) {
  STRIDA_ASSIGN(Pooling pooling, ReadPooling(context, Types::kFloat));
  Pool& pool = pooling.pool;
  pool.counted_before = pool.window.pad_before;
  double taps = 1;
  for (int a = 0; a < pool.window.size.size(); ++a) {
    const Extent end =
        (pooling.shape[2 + a] - 1) * pool.window.stride[a] - pool.window.pad_before[a] + pooling.sliding.Span(a);
    pool.counted_after[a] = Max(end - context.input(0).dim(2 + a), 0).Pin();
    taps *= static_cast<double>(pool.window.size[a]);
  }
  return SetLpPooled(context, [&](Value x) {
    return Apply([taps](Term mean) { return mean * taps; }, AddPool(Pool::kAverage, x, pooling));
  });
}

Status LowerGlobalLpPool(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Types::kFloat));
  STRIDA_TRY(CheckMinRank(context.input(0), 2));
  return SetLpPooled(context, [](Value x) { return Fold(Reduce::kSum, x, AxesFrom(2, x.rank())); });
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::LpPool, .lower = LowerLpPool},
    {.op = Op::GlobalLpPool, .lower = LowerGlobalLpPool},
    {.op = Op::MaxPool, .lower = LowerMaxPool, .max_outputs = 2},
    {.op = Op::AveragePool, .lower = LowerAveragePool},
    {.op = Op::GlobalMaxPool, .lower = LowerGlobalPool<Reduce::kMax>},
    {.op = Op::GlobalAveragePool, .lower = LowerGlobalPool<Reduce::kMean>},
};

}  // namespace

std::span<const GeometryComputer> PoolComputers() { return Kept<kComputers>(); }

}  // namespace strida
