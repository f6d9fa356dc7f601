// Operators whose indices are data. One that is out of range should fail the call that gave it, so they run at once.
#include <algorithm>

#include "lazy/evaluate.h"
#include "lazy/operators.h"
#include "region/view.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

constexpr DType kIndex = DType::kInt64;

Expr Urgent(Expr value) {
  value.node->urgent = value.node->kind == Node::kPending;
  return value;
}

Expr FirstIndices(Expr x, int64_t k, int axis, bool largest) {
  Dims shape = x.shape();
  shape[axis] = k;
  return Record(Op::TopK, {std::move(x)}, kIndex, shape,
                {.attributes = {Int("axis", axis), Int("largest", largest ? 1 : 0)}, .integers = Dims{k}, .output = 1});
}

Expr Pick(Expr x, int axis, Expr indices) {
  const DType type = x.type();
  const Dims shape = indices.shape();
  return Record(Op::GatherElements, {std::move(x), std::move(indices)}, type, shape,
                {.attributes = {Int("axis", axis)}});
}

// The row-major positions of what is true. A stable sort puts those first, in their order.
Result<Expr> FindTrue(const Expr& mask) {
  const Expr flat = Reshape(mask, {mask.layout.count()});
  STRIDA_ASSIGN(const Scalar count, ValueOf(Fold(Op::ReduceSum, Cast(flat, kIndex), {0})));
  return FirstIndices(flat, count.bits, 0, true);
}

// A list for each axis.
std::vector<Expr> Unravel(const Expr& positions, const Dims& shape) {
  std::vector<Expr> coordinates;
  const Dims strides = Contiguous(shape).strides;
  const auto number = [&](int64_t value) { return Number(positions.device(), kIndex, {value}); };
  for (int a = 0; a < shape.size(); ++a) {
    const Expr outer = strides[a] == 1 ? positions : Apply(Op::Div, {positions, number(strides[a])});
    coordinates.push_back(a == 0 ? outer : Apply(Op::Mod, {outer, number(shape[a])}));
  }
  return coordinates;
}

// Lists of coordinates, broadcast to `shape`, along a new last axis.
Expr StackLast(std::vector<Expr> coordinates, const Dims& shape) {
  for (Expr& list : coordinates) list.layout = *Unsqueeze(Broadcast(list.layout, shape), -1);
  return Concatenate(std::move(coordinates), shape.size());
}

Status CheckMask(const Tensor& x, int axis, const Tensor& mask) {
  const bool fits = mask.rank() > 0 && axis + mask.rank() <= x.rank() &&
                    std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin() + axis);
  return fits ? Status() : InvalidArgument("the mask {} does not match the sizes of {} from axis {} on", mask, x, axis);
}

Status CheckIndexType(const Tensor& indices) {
  if (indices.type() == DType::kInt64 || indices.type() == DType::kInt32) return {};
  return InvalidArgument("indices must be int64 or int32, not {}; convert them with `to`", indices);
}

// Advanced indexing as GatherND and ScatterND see it: with the indexed axes first.
struct Picking {
  Axes axes;                      // Those that are indexed.
  std::vector<Expr> coordinates;  // For each of them.
  Dims picks;                     // What those broadcast to.
  Axes data_order;
  Dims shape;         // The picks, and then the other axes.
  Axes result_order;  // If the indexed axes are neighbours, the picks take their place.
};

Status AddIndex(const Tensor& x, int axis, const Tensor& index, Picking& picking) {
  STRIDA_TRY(CommonDevice(std::array{Argument(index)}, &x).status());
  STRIDA_ASSIGN(const Expr value, Read(index, x.device()));
  std::vector<Expr> lists;
  if (index.type() == DType::kBool) {
    STRIDA_TRY(CheckMask(x, axis, index));
    STRIDA_ASSIGN(const Expr positions, FindTrue(value));
    lists = Unravel(positions, index.shape());
  } else {
    STRIDA_TRY(CheckIndexType(index));
    lists = {Cast(value, kIndex)};
  }
  for (Expr& list : lists) {
    STRIDA_ASSIGN(picking.picks, BroadcastShapes(picking.picks, list.shape()));
    picking.axes.push_back(axis++);
    picking.coordinates.push_back(std::move(list));
  }
  return {};
}

Result<Picking> ReadIndices(const Tensor& x, Indices indices) {
  Picking picking;
  int axis = 0;
  for (const Tensor* index : indices) {
    if (axis >= x.rank()) return InvalidArgument("there are too many indices for {}", x);
    if (index != nullptr) STRIDA_TRY(AddIndex(x, axis, *index, picking));
    axis = index != nullptr ? picking.axes.back() + 1 : axis + 1;
  }
  const Axes& axes = picking.axes;
  if (axes.empty()) return InvalidArgument("at least one index must be a tensor");
  picking.data_order = axes;
  picking.shape = picking.picks;
  for (int a = 0; a < x.rank(); ++a) {
    if (std::count(axes.begin(), axes.end(), a) > 0) continue;
    picking.data_order.push_back(a);
    picking.shape.push_back(x.shape()[a]);
  }
  STRIDA_TRY(CheckShape(picking.shape));
  STRIDA_TRY(Unsqueeze(Contiguous(picking.picks), -1).status());
  picking.result_order = AllAxes(picking.shape.size());
  if (axes.back() - axes[0] + 1 == axes.size()) {
    int* const after_picks = picking.result_order.begin() + picking.picks.size();
    std::rotate(picking.result_order.begin(), after_picks, after_picks + axes[0]);
  }
  return picking;
}

Dims ResultShape(const Picking& picking) { return Permuted(Contiguous(picking.shape), picking.result_order).sizes; }

Result<Expr> RecordPut(const Tensor& target, Indices indices, const Argument& values) {
  STRIDA_ASSIGN(Device* const device, CommonDevice({&values, 1}, &target));
  const bool one_value = values.tensor == nullptr || values.tensor->layout.count() == 1;
  // This needs no positions, so it can wait and be traced.
  if (one_value && indices.size() == 1 && indices[0] != nullptr && indices[0]->type() == DType::kBool) {
    STRIDA_TRY(CommonDevice(std::array{Argument(*indices[0])}, &target).status());
    STRIDA_TRY(CheckMask(target, 0, *indices[0]));
    STRIDA_ASSIGN(Expr mask, indices[0]->Read());
    while (mask.rank() < target.rank()) mask.layout = *Unsqueeze(mask.layout, -1);
    STRIDA_ASSIGN(Expr value, ReadAs(values, *device, target.type(), {}));
    STRIDA_ASSIGN(Expr old, target.Read());
    return Apply(Op::Where, {std::move(mask), std::move(value), std::move(old)});
  }
  STRIDA_ASSIGN(Picking picking, ReadIndices(target, indices));
  STRIDA_ASSIGN(const Expr updates, ReadAs(values, *device, target.type(), ResultShape(picking)));
  STRIDA_ASSIGN(Expr data, target.Read());
  data = Permute(std::move(data), picking.data_order);
  const Expr scattered = Record(
      Op::ScatterND,
      {data, StackLast(std::move(picking.coordinates), picking.picks), Permute(updates, Inverse(picking.result_order))},
      data.type(), data.shape());
  // Straight into the target, a bad index would leave it half written.
  if (!scattered.node->is_traced()) STRIDA_TRY(Evaluate(*scattered.node));
  return Permute(scattered, Inverse(picking.data_order));
}

}  // namespace

Result<Tensor> GatherElements(const Tensor& x, int64_t axis, const Tensor& indices) {
  STRIDA_ASSIGN(const int along, ToAxis(axis, x.rank()));
  STRIDA_TRY(CheckIndexType(indices));
  STRIDA_ASSIGN(Device* const device, CommonDevice(std::array<Argument, 2>{x, indices}));
  STRIDA_ASSIGN(Expr data, Read(x, *device));
  STRIDA_ASSIGN(Expr positions, Read(indices, *device));
  data.layout = WithRank(data.layout, 1);
  positions.layout = WithRank(positions.layout, 1);
  if (data.rank() != positions.rank()) return InvalidArgument("the indices {} must have the rank of {}", indices, x);
  return NewTensor(Reshape(Urgent(Pick(std::move(data), along, std::move(positions))), indices.shape()));
}

Result<Tensor> Index(const Tensor& x, Indices indices) {
  STRIDA_ASSIGN(Picking picking, ReadIndices(x, indices));
  STRIDA_ASSIGN(const Expr data, x.Read());
  if (picking.axes.size() == 1) {
    return NewTensor(Urgent(Record(Op::Gather, {data, picking.coordinates[0]}, x.type(), ResultShape(picking),
                                   {.attributes = {Int("axis", picking.axes[0])}})));
  }
  const Expr picked = Record(
      Op::GatherND, {Permute(data, picking.data_order), StackLast(std::move(picking.coordinates), picking.picks)},
      x.type(), picking.shape);
  return NewTensor(Permute(Urgent(picked), picking.result_order));
}

Status IndexPut(const Tensor& target, Indices indices, const Argument& values) {
  STRIDA_ASSIGN(Expr value, RecordPut(target, indices, values));
  return target.Write(std::move(value));
}

Result<Tensor> NonZero(const Tensor& x) {
  STRIDA_ASSIGN(const Expr value, x.Read());
  STRIDA_ASSIGN(const Expr positions, FindTrue(Cast(value, DType::kBool)));
  if (x.rank() == 0) return NewTensor(Done(x.device(), kIndex, {positions.shape()[0], 0}, {}));
  return NewTensor(StackLast(Unravel(positions, x.shape()), positions.shape()));
}

Result<std::pair<Tensor, Tensor>> TopK(const Tensor& x, int64_t k, int64_t axis, bool largest) {
  STRIDA_ASSIGN(const int along, ToAxis(axis, x.rank()));
  STRIDA_ASSIGN(Expr value, x.Read());
  value.layout = WithRank(value.layout, 1);
  if (k < 0 || k > value.shape()[along]) {
    return InvalidArgument("k is {}, but must be from 0 to {} for axis {} of {}", k, value.shape()[along], along, x);
  }
  const Expr positions = FirstIndices(value, k, along, largest);
  const Dims shape = x.rank() == 0 && k == 1 ? Dims() : positions.shape();
  STRIDA_ASSIGN(Tensor indices, NewTensor(Reshape(positions, shape)));
  STRIDA_ASSIGN(Tensor values, NewTensor(Reshape(Pick(std::move(value), along, positions), shape)));
  return std::pair(std::move(values), std::move(indices));
}

}  // namespace strida::lazy
