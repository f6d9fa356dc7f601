// The operators whose indices are data.

#include <cfloat>

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

// Of the axes [start, end) of x, which are scalars.
ValueId Sizes(OpImport& op, ValueId x, ValueId start, ValueId end) {
  return op(Op::Slice, {op(Op::Shape, {x}), op.Unsqueeze(start, 0), op.Unsqueeze(end, 0)});
}

// The axis moves up to the batch axes, where GatherND indexes, and the result's moves back.
ValueId GatherInBatches(OpImport& op, ValueId x, ValueId indices, int64_t axis, int64_t batch_dims) {
  const ValueId zero = op.Integer(0);
  const ValueId batch = op.Integer(batch_dims);
  const ValueId rank = op.Rank(x);
  const ValueId at = axis < 0 ? op(Op::Add, {rank, op.Integer(axis)}) : op.Integer(axis);
  const ValueId next = op(Op::Add, {at, op.Integer(1)});
  const auto reorder = [&](ValueId y, ValueId first, ValueId second) {
    return op(Op::Transpose, {y, op.Concat({CountFrom(op, zero, batch), first, second, CountFrom(op, next, rank)})});
  };
  const ValueId moved = reorder(x, op.List({at}), CountFrom(op, batch, at));
  const ValueId list = op.Reshape(indices, op.Concat({Sizes(op, indices, zero, batch), op.Integers({-1, 1})}));
  const ValueId picked = op(Op::GatherND, {moved, list}, {IntAttribute("batch_dims", batch_dims)});
  const ValueId y = reorder(picked, CountFrom(op, op(Op::Add, {batch, op.Integer(1)}), next), op.List({batch}));
  return op.Reshape(
      y, op.Concat({Sizes(op, x, zero, at), Sizes(op, indices, batch, op.Rank(indices)), Sizes(op, x, next, rank)}));
}

void Gather(OpImport& op) {
  int64_t batch_dims = op.Int("batch_dims");
  if (batch_dims < 0) batch_dims += op.KnownRank(1).value_or(0);
  if (batch_dims < 0) return op.Refuse("with negative batch_dims");
  const int64_t axis = op.HasInput(2) ? op.ConstantInteger(2, "axis") : op.Int("axis", batch_dims);
  const ValueId x = op.Input(0);
  const ValueId indices = op.Input64(1);
  op.Yield(batch_dims > 0 ? GatherInBatches(op, x, indices, axis, batch_dims)
                          : op(Op::Gather, {x, indices}, {IntAttribute("axis", axis)}));
}

void EmbeddingLookup(OpImport& op) { op.Yield(op(Op::Gather, {op.Input(1), op.Input(0)})); }

void RefuseIndexPolicy(OpImport& op) {
  const std::string policy = op.Text("bad_indices_policy");
  if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR")
    op.Refuse(Format("with the bad_indices_policy '{}'", policy));
}

void GatherNd(OpImport& op) {
  RefuseIndexPolicy(op);
  op.Yield(op(Op::GatherND, {op.Input(0), op.Input64(1)}));
}

enum Combine { kReplace, kAdd, kMultiply, kMin, kMax };

ValueId Scatter(OpImport& op, ValueId x, ValueId indices, ValueId updates, Combine combine) {
  constexpr const char* kNames[] = {"none", "add", "mul", "min", "max"};
  RefuseIndexPolicy(op);
  return op(Op::ScatterND, {x, indices, updates}, {{"reduction", kNames[combine]}});
}

void ScatterNd(OpImport& op) {
  op.Yield(Scatter(op, op(Op::Expand, {op.Scalar(0), op.Input(2)}), op.Input(0), op.Input(1), kAdd));
}

template <Combine kCombine>
void TensorScatter(OpImport& op) {
  op.Yield(Scatter(op, op.Input(0), op.Input(1), op.Input(2), kCombine));
}

void TensorScatterSub(OpImport& op) {
  op.Yield(Scatter(op, op.Input(0), op.Input(1), op(Op::Neg, {op.Input(2)}), kAdd));
}

// With `kRows`, each index is a row's, and not a list of coordinates.
template <Combine kCombine, bool kRows>
void ScatterIntoVariable(OpImport& op) {
  const ValueId x = op.Input(0);
  ValueId updates = op.Input(2);
  if (kRows)
    updates = op(Op::Expand, {updates, op.Concat({op(Op::Shape, {op.Input(1)}), op.Slice(op(Op::Shape, {x}), 0, 1)})});
  op.Assign(0, Scatter(op, x, kRows ? op.Unsqueeze(op.Input(1), -1) : op.Input(1), updates, kCombine));
}

void SparseToDense(OpImport& op) {
  const ValueId shape = op.Input(1);
  const ValueId indices = op.Reshape(op.Input(0), op.List({op.Integer(-1), op(Op::Size, {shape})}));
  const ValueId values = op(Op::Expand, {op.Input(2), op.List({op.Length(indices, 0)})});
  op.Yield(Scatter(op, op(Op::Expand, {op.Input(3), shape}), indices, values, kReplace));
}

// What a segment without members gives.
ValueId OfNothing(OpImport& op, Combine combine) {
  if (combine == kAdd || combine == kMultiply) return op.Scalar(combine == kAdd ? 0 : 1);
  const DType type = op.ResultType();
  if (type == DType::kFloat32) return op.Scalar(combine == kMin ? FLT_MAX : -FLT_MAX);
  if (IsFloat(type)) op.Refuse(Format("of {}", type));
  const ValueId nothing = op(Op::Expand, {op.Scalar(0), op.Integers({0})});
  return op(combine == kMin ? Op::ReduceMin : Op::ReduceMax, {nothing});
}

// Members with a negative number go to a first row, which is then dropped.
ValueId CombineSegments(OpImport& op, ValueId count, Combine combine) {
  const ValueId data = op.Input(0);
  const ValueId one = op.Integer(1);
  const ValueId rows = op(Op::Max, {op(Op::Add, {op.Input64(1), one}), op.Integer(0)});
  const ValueId shape = op.Concat(
      {op.Reshape(op(Op::Add, {count, one}), op.Integers({1})), Sizes(op, data, op.Rank(rows), op.Rank(data))});
  const ValueId start = op(Op::Expand, {OfNothing(op, combine), shape});
  return op.Slice(Scatter(op, start, op.Unsqueeze(rows, -1), data, combine), 0, 1);
}

template <Combine kCombine>
void UnsortedSegments(OpImport& op) {
  op.Yield(CombineSegments(op, op.Input64(2), kCombine));
}

void SegmentSum(OpImport& op) {
  const ValueId last = op(Op::Max, {op(Op::ReduceMax, {op.Input64(1)}), op.Integer(-1)});
  op.Yield(CombineSegments(op, op(Op::Add, {last, op.Integer(1)}), kAdd));
}

void OneHot(OpImport& op) {
  const ValueId values =
      op.Concat({op.Reshape(op.Input(3), op.Integers({1})), op.Reshape(op.Input(2), op.Integers({1}))});
  op.Yield(op(Op::OneHot, {op.Input(0), op.Input(1), values},
              {IntAttribute("axis", op.Int("axis", -1)), IntAttribute("from_end", 0)}));
}

void TopK(OpImport& op) {
  const std::vector<ValueId> top = op.Several(Op::TopK, 2, {op.Input(0), op.Reshape(op.Input64(1), op.Integers({1}))});
  op.Yield({top[0], op.Cast(top[1], op.ResultType("index_type", DType::kInt32, 1))});
}

void Unique(OpImport& op) {
  const std::vector<ValueId> found = op.Several(Op::Unique, 3, {op.Input(0)}, {IntAttribute("sorted", 0)});
  op.Yield({found[0], op.Cast(found[2], op.ResultType("out_idx", DType::kInt32, 1))});
}

constexpr Rule kRules[] = {
    Moving("Gather GatherV2 ResourceGather GATHER", Gather, "validate_indices"),
    {"EMBEDDING_LOOKUP", EmbeddingLookup},
    Moving("GatherNd ResourceGatherNd GATHER_ND", GatherNd),
    {"ScatterNd SCATTER_ND", ScatterNd},
    {"TensorScatterUpdate", TensorScatter<kReplace>},
    {"TensorScatterAdd", TensorScatter<kAdd>},
    {"TensorScatterSub", TensorScatterSub},
    {"TensorScatterMin", TensorScatter<kMin>},
    {"TensorScatterMax", TensorScatter<kMax>},
    {"ResourceScatterUpdate", ScatterIntoVariable<kReplace, true>},
    {"ResourceScatterAdd", ScatterIntoVariable<kAdd, true>},
    {"ResourceScatterNdUpdate", ScatterIntoVariable<kReplace, false>, "use_locking"},
    {"ResourceScatterNdAdd", ScatterIntoVariable<kAdd, false>, "use_locking"},
    {"SparseToDense SPARSE_TO_DENSE", SparseToDense, "validate_indices"},
    {"SegmentSum SEGMENT_SUM", SegmentSum},
    {"UnsortedSegmentSum UNSORTED_SEGMENT_SUM", UnsortedSegments<kAdd>},
    {"UnsortedSegmentProd UNSORTED_SEGMENT_PROD", UnsortedSegments<kMultiply>},
    {"UnsortedSegmentMin UNSORTED_SEGMENT_MIN", UnsortedSegments<kMin>},
    {"UnsortedSegmentMax UNSORTED_SEGMENT_MAX", UnsortedSegments<kMax>},
    {"OneHot ONE_HOT", OneHot},
    {.types = "TopKV2 TOPK_V2", .import = TopK, .ignored = "sorted", .outputs = "values indices"},
    {.types = "Unique UNIQUE", .import = Unique, .outputs = "y idx"},
    {"Where WHERE", Direct<Op::ArgWhere>},
};

}  // namespace

std::span<const Rule> IndexingRules() { return kRules; }

}  // namespace strida::tf
