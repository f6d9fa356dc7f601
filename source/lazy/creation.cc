// New tensors, from numbers or as copies.
#include <cmath>

#include "lazy/device.h"
#include "lazy/evaluate.h"
#include "lazy/exchange.h"
#include "lazy/operators.h"
#include "region/view.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

Result<int64_t> RangeLength(DType type, Scalar start, Scalar end, Scalar step) {
  const auto real = [type](Scalar number) { return strida::Cast(type, DType::kFloat64, number).real(); };
  const double steps = (real(end) - real(start)) / real(step);
  if (!std::isfinite(real(step)) || !(steps >= 0 && steps <= kMaxElements)) {
    return InvalidArgument("there is no range from {} to {} by {}; use finite bounds, and a step that leads to the end",
                           real(start), real(end), real(step));
  }
  if (IsFloat(type)) return static_cast<int64_t>(std::ceil(steps));
  if (step.bits > 0 ? end.bits <= start.bits : end.bits >= start.bits) return 0;
  // The distance may need all 64 bits.
  const auto along = [&](uint64_t difference) { return step.bits > 0 ? difference : -difference; };
  return static_cast<int64_t>((along(static_cast<uint64_t>(end.bits) - start.bits) - 1) / along(step.bits) + 1);
}

// 0, 1, 2 and so on. A plan keeps a table as long as its Range, so a long one is the sum of rows and columns.
Expr Positions(Device& device, int64_t length) {
  constexpr int64_t kColumns = 4096;
  const auto integer = [&](int64_t number) { return Number(device, DType::kInt64, {number}); };
  const auto range = [&](int64_t count, int64_t step) {
    return Record(Op::Range, {integer(0), integer(count * step), integer(step)}, DType::kInt64, {count});
  };
  if (length <= kColumns) return range(length, 1);
  const int64_t rows = CeilDiv(length, kColumns).Pin();
  Expr grid = Apply(Op::Add, {Reshape(range(rows, kColumns), {rows, 1}), Reshape(range(kColumns, 1), {1, kColumns})});
  grid.layout = Contiguous(std::array{length});
  return grid;
}

}  // namespace

Result<Tensor> Full(Device& device, Integers shape, const Argument& value, DType type) {
  STRIDA_TRY(CheckShape(shape));
  if (type == DType::kUnknown) {
    STRIDA_ASSIGN(type, ResultType({&value, 1}));
  }
  STRIDA_ASSIGN(Expr filled, ReadAs(value, device, type, {shape.begin(), shape.end()}));
  return NewTensor(std::move(filled));
}

Result<Tensor> Arange(Device& device, const Argument& start, const Argument& end, const Argument& step, DType type) {
  const bool real = IsFloat(start.type) || IsFloat(end.type) || IsFloat(step.type);
  if (type == DType::kUnknown) type = real ? DType::kFloat32 : DType::kInt64;
  if (type == DType::kBool) return InvalidArgument("a range cannot be of bool; use an integer or a float type");
  const DType wide = real ? DType::kFloat64 : DType::kInt64;
  for (const Argument* number : {&start, &end, &step}) STRIDA_TRY(CheckFits(*number, wide));
  const auto widen = [wide](const Argument& number) { return strida::Cast(number.type, wide, number.number); };
  STRIDA_ASSIGN(const int64_t length, RangeLength(wide, widen(start), widen(end), widen(step)));
  const Expr positions = Positions(device, length);
  const Expr distances = Apply(Op::Mul, {Cast(positions, wide), Number(device, wide, widen(step))});
  return NewTensor(Cast(Apply(Op::Add, {distances, Number(device, wide, widen(start))}), type));
}

Result<Tensor> Clone(const Tensor& x, bool contiguous) {
  STRIDA_ASSIGN(Expr value, x.Read());
  const Axes order = contiguous ? AllAxes(x.rank()) : MemoryOrder(x.layout);
  return NewTensor(Copy(Permute(std::move(value), order)), order);
}

Result<Tensor> To(const Tensor& x, DType type, Device& device) {
  const bool moves = &device != &x.device();
  if (type == x.type() && !moves) return x;
  const Axes order = MemoryOrder(x.layout);
  STRIDA_ASSIGN(Expr value, x.Read());
  value = Permute(std::move(value), order);
  const bool widens = SizeOf(type) > SizeOf(x.type());
  if (moves) {
    // The narrower type makes the journey.
    if (!widens) value = Cast(std::move(value), type);
    STRIDA_ASSIGN(const strida::Tensor staged, strida::Tensor::Allocate(value.type(), value.shape()));
    STRIDA_TRY(Download(value, staged.data()));
    STRIDA_ASSIGN(const Tensor moved, Upload(device, staged.type, staged.shape, staged.data()));
    STRIDA_ASSIGN(value, moved.Read());
  } else if (widens && value.node->urgent && !value.node->is_traced()) {
    // Shared memory must be read now. Copying it as it is lets the cast fuse with what follows.
    value = Copy(std::move(value));
    STRIDA_TRY(Evaluate(*value.node));
  }
  return NewTensor(Cast(std::move(value), type), order);
}

Status Resize(Tensor& x, Integers shape) {
  STRIDA_TRY(CheckShape(shape));
  Layout resized = Contiguous(shape);
  if (resized.sizes == x.shape()) return {};
  resized.offset = std::max<int64_t>(x.layout.offset, 0);
  if (resized.count() > 0) {
    STRIDA_TRY(CheckShape(std::array{resized.end()}));
    STRIDA_TRY(x.storage->Grow(resized.end()));
  }
  x.layout = std::move(resized);
  return {};
}

}  // namespace strida::lazy
