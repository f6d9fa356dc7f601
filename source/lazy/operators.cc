// Products, softmax, and movement that makes a new tensor.
#include "lazy/operators.h"

#include <algorithm>

#include "region/view.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

Dims Front(const Dims& shape, int dropped) { return {shape.begin(), shape.end() - std::min(dropped, shape.size())}; }

// PyTorch's cat is contiguous, unless all its parts are images with their channels last.
Axes OrderOfCat(std::span<const Layout> parts) {
  const int rank = parts[0].rank();
  if (rank != 4 && rank != 5) return AllAxes(rank);
  Axes channels_last = AllAxes(rank);
  std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
  const auto suits = [&](const Layout& part) {
    const Axes order = MemoryOrder(Permuted(part, channels_last));
    return order == AllAxes(rank) && MemoryOrder(part) != order;
  };
  return std::all_of(parts.begin(), parts.end(), suits) ? channels_last : AllAxes(rank);
}

Status CheckJoinable(const Dims& first, Dims part, int axis, bool new_axis) {
  const Dims given = part;
  if (!new_axis && part.size() == first.size()) part[axis] = first[axis];
  if (part == first) return {};
  if (new_axis) return InvalidArgument("shapes {} and {} cannot be stacked: they must be equal", first, given);
  return InvalidArgument("shapes {} and {} cannot be joined along axis {}: their other sizes must match", first, given,
                         axis);
}

}  // namespace

Result<Tensor> Product(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return InvalidArgument("{} and {} must both have an axis; use mul", a, b);
  if (a.type() != b.type() || a.type() == DType::kBool) {
    return InvalidArgument("{} and {} must have one numeric type; convert them with `to`", a, b);
  }
  const int64_t inner = b.shape()[std::max(b.rank() - 2, 0)];
  if (a.shape().back() != inner) {
    return InvalidArgument("the inner sizes of {} and {} differ ({} and {})", a, b, a.shape().back(), inner);
  }
  STRIDA_TRY(CommonDevice(std::array<Argument, 2>{a, b}).status());
  STRIDA_ASSIGN(Dims shape, BroadcastShapes(Front(a.shape(), 2), Front(b.shape(), 2)));
  if (a.rank() > 1) shape.push_back(a.shape()[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.shape().back());
  STRIDA_TRY(CheckShape(shape));
  STRIDA_ASSIGN(Expr left, a.Read());
  STRIDA_ASSIGN(Expr right, b.Read());
  return NewTensor(Record(Op::MatMul, {std::move(left), std::move(right)}, a.type(), shape));
}

Result<Tensor> SoftmaxAlong(const Tensor& x, int64_t axis, bool log) {
  STRIDA_ASSIGN(const int along, ToAxis(axis, x.rank()));
  if (!IsFloat(x.type())) return InvalidArgument("it takes floats, not {}; convert the tensor with `to`", x);
  STRIDA_ASSIGN(Expr value, x.Read());
  value.layout = WithRank(value.layout, 1);
  value = Record(log ? Op::LogSoftmax : Op::Softmax, {value}, x.type(), value.shape(),
                 {.attributes = {Int("axis", along)}});
  return NewTensor(Reshape(std::move(value), x.shape()));
}

Expr Concatenate(std::vector<Expr> parts, int axis) {
  const DType type = parts[0].type();
  Dims shape = parts[0].shape();
  for (const Expr& part : std::span(parts).subspan(1)) shape[axis] += part.shape()[axis];
  return Record(Op::Concat, std::move(parts), type, shape, {.attributes = {Int("axis", axis)}});
}

Result<Tensor> Cat(Arguments tensors, int64_t axis, bool new_axis) {
  if (tensors.empty()) return InvalidArgument("there are no tensors to join");
  STRIDA_ASSIGN(Device* const device, CommonDevice(tensors));
  STRIDA_ASSIGN(const DType type, ResultType(tensors));
  // As in PyTorch, a tensor of shape [0] goes with any shape.
  std::vector<const Tensor*> joined;
  for (const Argument& part : tensors) {
    if (new_axis || part.tensor->shape() != Dims{0}) joined.push_back(part.tensor);
  }
  if (joined.empty()) return NewTensor(Done(*device, type, {0}, {}));
  const Dims& first = joined[0]->shape();
  if (first.empty() && !new_axis) return InvalidArgument("tensors of rank 0 cannot be concatenated; use stack");
  STRIDA_ASSIGN(const int along, ToAxis(axis, first.size() + (new_axis ? 1 : 0)));

  std::vector<Layout> layouts;
  Extent length = 0;
  for (const Tensor* part : joined) {
    STRIDA_TRY(CheckJoinable(first, part->shape(), along, new_axis));
    STRIDA_ASSIGN(layouts.emplace_back(), new_axis ? Unsqueeze(part->layout, along) : part->layout);
    length += layouts.back().sizes[along];
  }
  Dims shape = layouts[0].sizes;
  shape[along] = length.Pin();
  STRIDA_TRY(CheckShape(shape));

  const Axes order = OrderOfCat(layouts);
  std::vector<Expr> parts;
  for (const Tensor* part : joined) {
    STRIDA_ASSIGN(Expr value, Read(*part, *device));
    value = Cast(std::move(value), type);
    if (new_axis) value.layout = *Unsqueeze(value.layout, along);
    parts.push_back(Permute(std::move(value), order));
  }
  return NewTensor(Concatenate(std::move(parts), Inverse(order)[along]), order);
}

Result<Tensor> Flip(const Tensor& x, Integers axes) {
  STRIDA_ASSIGN(const Axes flipped, ToAxes(axes, x.rank()));
  STRIDA_ASSIGN(Expr value, x.Read());
  for (const int axis : x.rank() > 0 && x.layout.count() > 0 ? flipped : Axes()) {
    value.layout.offset += (x.shape()[axis] - 1) * value.layout.strides[axis];
    value.layout.strides[axis] *= -1;
  }
  const Axes order = MemoryOrder(x.layout);
  return NewTensor(Copy(Permute(std::move(value), order)), order);
}

}  // namespace strida::lazy
