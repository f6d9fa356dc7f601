// Shapes, tensors made from numbers, and the operators that rearrange a whole tensor.

#include "convert/axis_order.h"
#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

ValueId ShapeOf(OpImport& op, int input) {
  const Operand operand = op.OperandOf(input);
  return op(Op::Shape, {operand.imaginary != kNoValue ? operand.id : op.Stored(input)});
}

void Shape(OpImport& op) {
  for (int i = 0; i < op.input_count(); ++i)
    op.Yield(op.Cast(ShapeOf(op, i), op.ResultType("out_type", DType::kInt32)));
}

void Size(OpImport& op) { op.Yield(op.Cast(op(Op::Size, {op.Stored(0)}), op.ResultType("out_type", DType::kInt32))); }
void Rank(OpImport& op) { op.Yield(op.Cast(op(Op::Size, {ShapeOf(op, 0)}), DType::kInt32)); }

void EnsureShape(OpImport& op) {
  ValueId x = op.Input(0);
  if (const PartialShape shape = op.ShapeOption("shape")) {
    x = op.RequireEqual(x, "the rank", op.Rank(x), op.Integer(std::ssize(*shape)));
    for (int64_t a = 0; a < std::ssize(*shape); ++a) {
      if ((*shape)[a] >= 0) x = op.RequireEqual(x, Format("size {}", a), op.Length(x, a), op.Integer((*shape)[a]));
    }
  }
  op.Yield(x);
}

void Fill(OpImport& op) { op.Yield(op(Op::Expand, {op.Input(1), op.Input(0)})); }

template <int kValue>
void FillLike(OpImport& op) {
  op.Yield(op(Op::Expand, {op.Scalar(kValue), ShapeOf(op, 0)}));
}

void BroadcastTo(OpImport& op) {
  const ValueId y = op(Op::Expand, {op.Input(0), op.Input(1)});
  op.Yield(op.RequireEqual(y, "the broadcast shape", op(Op::Shape, {y}), op.Input(1)));
}

void BroadcastArgs(OpImport& op) {
  const ValueId both = op(Op::Expand, {op(Op::ConstantOfShape, {op.Input(0)}), op.Input(1)});
  op.Yield(op.Cast(op(Op::Shape, {both}), op.ResultType("T", DType::kInt32)));
}

// Old TFLite files have the shape as an option, where [0] stands for a scalar's.
void Reshape(OpImport& op) {
  std::vector<int64_t> sizes = op.Ints("new_shape");
  if (sizes == std::vector<int64_t>{0}) sizes.clear();
  const bool is_input = op.HasInput(1) && (!op.Has("new_shape") || op.KnownRank(1) == 1 || sizes.empty());
  op.Yield(op.Reshape(op.Input(0), is_input ? op.Input(1) : op.Integers(sizes)));
}

void Squeeze(OpImport& op) {
  const std::vector<int64_t> axes = op.Ints("squeeze_dims");
  op.Yield(op(Op::Squeeze, {op.Input(0), axes.empty() ? kNoValue : op.Integers(axes)}));
}

void Transpose(OpImport& op) {
  const std::optional<std::vector<int64_t>> order = op.PeekIntegers(1);
  op.Yield(order ? op.Transpose(op.Input(0), *order) : op(Op::Transpose, op.Inputs()));
}

void Concat(OpImport& op) { op.Yield(op.Concat(op.Inputs(1), op.ConstantInteger(0, "axis"))); }
void ConcatV2(OpImport& op) { op.Yield(op.Concat(op.Inputs(0, 1), op.ConstantInteger(op.input_count() - 1, "axis"))); }
void Concatenation(OpImport& op) { op.Yield(op.Concat(op.Inputs(), op.Int("axis"))); }

void Pack(OpImport& op) {
  std::vector<ValueId> parts = op.Inputs();
  const int64_t axis = op.Int("axis");
  for (ValueId& part : parts) part = op.Unsqueeze(part, axis);
  op.Yield(op.Concat(std::move(parts), axis));
}

// Paddings are pairs, one for each axis.
ValueId Pads(OpImport& op, ValueId pairs) { return op.Reshape(op.Transpose(pairs, {1, 0}), op.Integers({-1})); }

void Pad(OpImport& op) { op.Yield(op(Op::Pad, {op.Input(0), Pads(op, op.Input(1)), op.OptionalInput(2)})); }

void MirrorPad(OpImport& op) {
  const std::string mode = op.Text("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") op.Refuse(Format("with the mode '{}'", mode));
  op.Yield(op(Op::Pad, {op.Input(0), Pads(op, op.Input(1))}, {{"mode", mode == "REFLECT" ? "reflect" : "symmetric"}}));
}

template <Op kOp>
void MoveBlocks(OpImport& op) {
  const std::string format = op.Text("data_format", "NHWC");
  if (format != "NHWC" && format != "NCHW") op.Refuse(Format("with the data_format '{}'", format));
  const auto move = [&](ValueId x) { return op(kOp, {x}, {IntAttribute("blocksize", op.Int("block_size"))}); };
  const ValueId x = op.Input(0);
  op.Yield(format == "NCHW" ? move(x) : op.Transpose(move(op.Transpose(x, {0, 3, 1, 2})), {0, 2, 3, 1}));
}

// What SpaceToBatchND and its inverse share. The first makes [batch, (step, phase)..., rest...] into
// [(phase..., batch), step..., rest...].
struct Phases {
  explicit Phases(OpImport& op) : blocks(op.ConstantIntegers(1, "block shape")) {
    if (std::ssize(blocks) > kMaxRank / 2 || !CheckShape(blocks).ok() || ElementCount(blocks) == 0) {
      op.Fail(InvalidModel("its block shape, [{}], is empty or too large", Join(blocks)));
      blocks.clear();
    }
    count = std::ssize(blocks);
    for (int64_t a = 0; a < count; ++a) {
      axes.push_back(1 + a);
      to_batch.push_back(2 + 2 * a);
    }
    to_batch.push_back(0);
    for (int64_t a = 0; a < count; ++a) to_batch.push_back(1 + 2 * a);
  }

  std::vector<int64_t> blocks;
  int64_t count = 0;
  std::vector<int64_t> axes;
  std::vector<int64_t> to_batch;  // The order of the split axes.
};

void SpaceToBatch(OpImport& op) {
  const Phases phases(op);
  const ValueId x = op(Op::Pad, {op.Input(0), Pads(op, op.Input(2)), kNoValue, op.Integers(phases.axes)});
  const ValueId shape = op(Op::Shape, {x});
  const ValueId batch = op.Slice(shape, 0, 0, 1);
  const ValueId blocks = op.Integers(phases.blocks);
  const ValueId steps = op(Op::Div, {op.Slice(shape, 0, 1, 1 + phases.count), blocks});
  const ValueId rest = op.Slice(shape, 0, 1 + phases.count);
  const ValueId pairs = Pads(op, op.Concat({op.Unsqueeze(steps, 0), op.Unsqueeze(blocks, 0)}));
  const ValueId moved = PermuteLeading(op, op.Reshape(x, op.Concat({batch, pairs, rest})), phases.to_batch);
  op.Yield(op.Reshape(moved, op.Concat({op(Op::Mul, {batch, op.Integer(ElementCount(phases.blocks))}), steps, rest})));
}

void BatchToSpace(OpImport& op) {
  const Phases phases(op);
  const ValueId x = op.Input(0);
  const ValueId shape = op(Op::Shape, {x});
  const ValueId batch = op(Op::Div, {op.Slice(shape, 0, 0, 1), op.Integer(ElementCount(phases.blocks))});
  const ValueId blocks = op.Integers(phases.blocks);
  const ValueId split = op.Reshape(x, op.Concat({blocks, batch, op.Slice(shape, 0, 1)}));
  const ValueId sizes = op(Op::Mul, {op.Slice(shape, 0, 1, 1 + phases.count), blocks});
  const ValueId whole = op.Reshape(PermuteLeading(op, split, Inverse(phases.to_batch)),
                                   op.Concat({batch, sizes, op.Slice(shape, 0, 1 + phases.count)}));
  op.Yield(op(Op::Pad, {whole, op(Op::Neg, {Pads(op, op.Input(2))}), kNoValue, op.Integers(phases.axes)}));
}

// A negative number of diagonals keeps the whole triangle.
void MatrixBandPart(OpImport& op) {
  const ValueId x = op.Input(0);
  const auto reach = [&](int input, int64_t axis) {
    const ValueId count = op.Input64(input);
    return op(Op::Where, {op(Op::Less, {count, op.Integer(0)}), op.Length(x, axis), count});
  };
  const ValueId upper = op(Op::Trilu, {x, op(Op::Neg, {reach(1, -2)})});
  op.Yield(op(Op::Trilu, {upper, reach(2, -1)}, {IntAttribute("upper", 0)}));
}

ValueId OnDiagonal(OpImport& op, ValueId rows, ValueId columns) {
  const ValueId zero = op.Integer(0);
  return op(Op::Equal, {op.Unsqueeze(CountFrom(op, zero, rows), 1), CountFrom(op, zero, columns)});
}

void RequireDefault(OpImport& op, int input, std::string_view what, int64_t usual) {
  if (op.HasInput(input) && op.ConstantIntegers(input, what) != std::vector{usual})
    op.Refuse(Format("with {} other than {}", what, usual));
}

void MatrixDiag(OpImport& op) {
  RequireDefault(op, 1, "k", 0);
  RequireDefault(op, 2, "num_rows", -1);
  RequireDefault(op, 3, "num_cols", -1);
  const ValueId diagonal = op.Input(0);
  const ValueId size = op.Length(diagonal, -1);
  op.Yield(op(Op::Where,
              {OnDiagonal(op, size, size), op.Unsqueeze(diagonal, -1), op.HasInput(4) ? op.Input(4) : op.Scalar(0)}));
}

void MatrixSetDiag(OpImport& op) {
  RequireDefault(op, 2, "k", 0);
  const ValueId x = op.Input(0);
  const ValueId rows = op.Length(x, -2);
  const ValueId columns = op.Length(x, -1);
  const ValueId lacking = op(Op::Sub, {rows, op(Op::Min, {rows, columns})});
  const ValueId diagonal = op(Op::Pad, {op.Input(1), op.List({op.Integer(0), lacking}), kNoValue, op.Integers({-1})});
  op.Yield(op(Op::Where, {OnDiagonal(op, rows, columns), op.Unsqueeze(diagonal, -1), x}));
}

constexpr Rule kRules[] = {
    {"Shape ShapeN VariableShape SHAPE", Shape},
    {"Size", Size},
    {"Rank RANK", Rank},
    Moving("EnsureShape", EnsureShape),
    {"Fill FILL", Fill},
    {"ZerosLike ZEROS_LIKE", FillLike<0>},
    {"OnesLike", FillLike<1>},
    {"Range RANGE", Direct<Op::Range>},
    Moving("BroadcastTo BROADCAST_TO", BroadcastTo),
    {"BroadcastArgs BROADCAST_ARGS", BroadcastArgs},
    Moving("Reshape RESHAPE", Reshape),
    Moving("Squeeze SQUEEZE", Squeeze),
    Moving("ExpandDims EXPAND_DIMS", Direct<Op::Unsqueeze>),
    Moving("Transpose TRANSPOSE", Transpose),
    Moving("Tile TILE", Direct<Op::Tile>),
    {"Concat", Concat},
    {"ConcatV2", ConcatV2},
    {"CONCATENATION", Concatenation},
    {"Pack PACK", Pack},
    {"Pad PadV2 PAD PADV2", Pad},
    Moving("MirrorPad MIRROR_PAD", MirrorPad),
    Moving("DepthToSpace DEPTH_TO_SPACE", MoveBlocks<Op::DepthToSpace>),
    Moving("SpaceToDepth SPACE_TO_DEPTH", MoveBlocks<Op::SpaceToDepth>),
    {"SpaceToBatchND SPACE_TO_BATCH_ND", SpaceToBatch},
    Moving("BatchToSpaceND BATCH_TO_SPACE_ND", BatchToSpace),
    {"MatrixBandPart", MatrixBandPart},
    {"MatrixDiag MatrixDiagV3 MATRIX_DIAG", MatrixDiag, "align"},
    {"MatrixSetDiag MatrixSetDiagV3 MATRIX_SET_DIAG", MatrixSetDiag, "align"},
};

}  // namespace

std::span<const Rule> MovementRules() { return kRules; }

}  // namespace strida::tf
