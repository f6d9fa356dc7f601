// The operators that cut, reverse or replace ranges of a tensor.

#include <algorithm>
#include <bit>

#include "convert/axis_order.h"
#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

ValueId ReverseAxes(OpImport& op, ValueId x, ValueId axes) {
  const auto each = [&](int64_t value) { return op(Op::Expand, {op.Integer(value), op(Op::Shape, {axes})}); };
  return op(Op::Slice, {x, each(-1), each(INT64_MIN), axes, each(-1)});
}

void Reverse(OpImport& op) { op.Yield(ReverseAxes(op, op.Input(0), op.Input(1))); }

void ReverseSequence(OpImport& op) {
  const int64_t batch = op.Int("batch_dim");
  const int64_t time = op.Int("seq_dim");
  if (batch == time || std::min(batch, time) < 0 || std::max(batch, time) >= kMaxRank) {
    return op.Fail(InvalidModel("batch_dim and seq_dim are {} and {}, but must be two axes", batch, time));
  }
  std::vector<int64_t> order = {time, batch};
  for (int64_t a = 0; a < std::max(batch, time); ++a) {
    if (a != batch && a != time) order.push_back(a);
  }
  const ValueId reversed = op(Op::ReverseSequence, {PermuteLeading(op, op.Input(0), order), op.Input(1)});
  op.Yield(PermuteLeading(op, reversed, Inverse(order)));
}

// A size of -1 reaches the end. Unlike Strida's Slice, it clamps nothing.
void Slice(OpImport& op) {
  const ValueId x = op.Input(0);
  const ValueId begin = op.Input64(1);
  const ValueId asked = op.Input64(2);
  const ValueId rest = op(Op::Sub, {op(Op::Shape, {x}), begin});
  const ValueId size = op(Op::Where, {op(Op::Equal, {asked, op.Integer(-1)}), rest, asked});
  const ValueId y = op(Op::Slice, {x, begin, op(Op::Add, {begin, size})});
  op.Yield(op.RequireEqual(y, "the size that the slice has room for", op(Op::Shape, {y}), size));
}

// An index of Python's, with an entry for each range, single index, new axis and ellipsis. After the ellipsis, axes
// count from the end, so the rank is not needed.
class Subscript {
 public:
  explicit Subscript(OpImport& op)
      : op_(op),
        steps_(op.ConstantIntegers(3, "strides")),
        begin_mask_(op.Int("begin_mask")),
        end_mask_(op.Int("end_mask")),
        new_axis_mask_(op.Int("new_axis_mask")),
        shrink_mask_(op.Int("shrink_axis_mask")),
        is_offset_(op.Flag("offset")) {}

  ValueId Apply(ValueId x) {
    const int count = static_cast<int>(std::min<size_t>(steps_.size(), kMaxEntries + 1));
    if (count > kMaxEntries) op_.Fail(InvalidModel("it has more than {} entries", kMaxEntries));
    const auto ellipsis = static_cast<uint32_t>(op_.Int("ellipsis_mask"));
    if (std::popcount(ellipsis) > 1) op_.Fail(InvalidModel("it has more than one ellipsis"));
    x_ = x;
    const int gap = std::min(std::countr_zero(ellipsis), count);
    for (int64_t i = 0, axis = 0; i < gap; ++i) axis += ApplyEntry(static_cast<int>(i), axis);
    for (int64_t i = count - 1, axis = -1; i > gap; --i) axis -= ApplyEntry(static_cast<int>(i), axis);
    return x_;
  }

 private:
  static constexpr int kMaxEntries = 32;

  static bool Masks(int64_t mask, int i) { return (mask >> i & 1) != 0; }

  ValueId Bound(int input, int i) const { return op_.Cast(op_.Select(op_.Input(input), i), DType::kInt64); }

  // Returns how many axes it leaves.
  int ApplyEntry(int i, int64_t axis) {
    if (Masks(new_axis_mask_, i)) {
      x_ = op_.Unsqueeze(x_, axis);
      return 1;
    }
    if (Masks(shrink_mask_, i)) {
      // Only TFLite heeds the mask here.
      const bool is_masked = Masks(begin_mask_, i) && op_.operation().type == "STRIDED_SLICE";
      x_ = op_(Op::Gather, {x_, is_masked ? op_.Integer(steps_[i] < 0 ? -1 : 0) : Bound(1, i)},
               {IntAttribute("axis", axis)});
      return 0;
    }
    const int64_t step = std::max(steps_[i], -INT64_MAX);
    const bool from_start = Masks(begin_mask_, i);
    const bool to_end = Masks(end_mask_, i);
    if (step == 1 && from_start && to_end) return 1;
    // Backwards, Strida's Slice clamps otherwise than Python. So the axis is reversed, where index k becomes -1 - k.
    if (step < 0) x_ = ReverseAxes(op_, x_, op_.Integers({axis}));
    const auto place = [&](ValueId k) { return op_.Unsqueeze(step < 0 ? op_(Op::Sub, {op_.Integer(-1), k}) : k, 0); };
    const ValueId end = is_offset_ ? op_(Op::Add, {Bound(1, i), Bound(2, i)}) : Bound(2, i);
    x_ = op_(Op::Slice,
             {x_, from_start ? op_.Integers({0}) : place(Bound(1, i)), to_end ? op_.Integers({INT64_MAX}) : place(end),
              op_.Integers({axis}), op_.Integers({std::abs(step)})});
    return 1;
  }

  OpImport& op_;
  std::vector<int64_t> steps_;
  int64_t begin_mask_;
  int64_t end_mask_;
  int64_t new_axis_mask_;
  int64_t shrink_mask_;
  bool is_offset_;  // Whether ends count from their beginnings.
  ValueId x_ = kNoValue;
};

void StridedSlice(OpImport& op) { op.Yield(Subscript(op).Apply(op.Input(0))); }

// The subscript picks among the positions of the elements, to which the values are then scattered.
ValueId WithSliceReplaced(OpImport& op) {
  const ValueId x = op.Input(0);
  const ValueId shape = op(Op::Shape, {x});
  const ValueId places = Subscript(op).Apply(op.Reshape(CountFrom(op, op.Integer(0), op(Op::Size, {x})), shape));
  const ValueId flat = op.Integers({-1});
  const ValueId values = op.Reshape(op(Op::Expand, {op.Input(4), op(Op::Shape, {places})}), flat);
  return op.Reshape(op(Op::ScatterElements, {op.Reshape(x, flat), op.Reshape(places, flat), values}), shape);
}

void UpdateSlice(OpImport& op) { op.Yield(WithSliceReplaced(op)); }
void AssignSlice(OpImport& op) { op.Assign(0, WithSliceReplaced(op)); }

void Roll(OpImport& op) {
  ValueId x = op.Input(0);
  const ValueId shifts = op.Reshape(op.Input64(1), op.Integers({-1}));
  int64_t number = 0;
  for (const int64_t axis : op.ConstantIntegers(2, "axes")) {
    const ValueId seam = op.List({op(Op::Mod, {op(Op::Neg, {op.Select(shifts, number++)}), op.Length(x, axis)})});
    const auto part = [&](ValueId start, ValueId end) { return op(Op::Slice, {x, start, end, op.Integers({axis})}); };
    x = op.Concat({part(seam, op.Integers({INT64_MAX})), part(op.Integers({0}), seam)}, axis);
  }
  op.Yield(x);
}

std::vector<ValueId> Cut(OpImport& op, ValueId x, int64_t axis, size_t count, ValueId lengths) {
  return op.Several(Op::Split, count, {x, op(Op::Expand, {lengths, op.Integers({static_cast<int64_t>(count)})})},
                    {IntAttribute("axis", axis)});
}

void Split(OpImport& op) {
  const ValueId x = op.Input(1);
  const int64_t axis = op.ConstantInteger(0, "axis");
  const size_t count = op.Count("num_split");
  op.Yield(Cut(op, x, axis, count, op(Op::Div, {op.Length(x, axis), op.Integer(static_cast<int64_t>(count))})));
}

// One length may be -1, for the rest.
void SplitV(OpImport& op) {
  const ValueId x = op.Input(0);
  const int64_t axis = op.ConstantInteger(2, "axis");
  const size_t count = op.Count("num_split");
  ValueId lengths = op.Input64(1);
  if (const auto known = op.PeekIntegers(1, std::max(static_cast<int64_t>(count), kMaxListed));
      !known || std::ranges::count(*known, -1) > 0) {
    const ValueId rest = op(Op::Sub, {op.Length(x, axis), op(Op::Add, {op(Op::ReduceSum, {lengths}), op.Integer(1)})});
    lengths = op(Op::Where, {op(Op::Equal, {lengths, op.Integer(-1)}), rest, lengths});
  }
  op.Yield(Cut(op, x, axis, count, lengths));
}

void Unpack(OpImport& op) {
  const int64_t axis = op.Int("axis");
  for (const ValueId part : Cut(op, op.Input(0), axis, op.Count("num"), op.Integer(1)))
    op.Yield(op.Squeeze(part, axis));
}

// The start is moved as far as the update needs in order to fit.
void DynamicUpdateSlice(OpImport& op) {
  const ValueId x = op.Input(0);
  const ValueId update = op.Input(1);
  const ValueId size = op(Op::Shape, {update});
  const ValueId room = op(Op::Sub, {op(Op::Shape, {x}), size});
  const ValueId start = op(Op::Max, {op(Op::Min, {op.Input64(2), room}), op.Integer(0)});
  const ValueId pads = op.Concat({start, op(Op::Sub, {room, start})});
  const ValueId inside = op(Op::Expand, {op.Squeeze(op.builder().AddConstant(BoolList(true)), 0), size});
  op.Yield(op(Op::Where, {op(Op::Pad, {inside, pads}), op(Op::Pad, {update, pads}), x}));
}

constexpr Rule kRules[] = {
    Moving("ReverseV2 REVERSE_V2", Reverse),
    Moving("ReverseSequence REVERSE_SEQUENCE", ReverseSequence),
    Moving("Slice SLICE", Slice),
    Moving("StridedSlice STRIDED_SLICE", StridedSlice),
    {"TensorStridedSliceUpdate", UpdateSlice},
    {"ResourceStridedSliceAssign", AssignSlice},
    Moving("Roll", Roll),
    {"Split SPLIT", Split},
    Moving("SplitV SPLIT_V", SplitV),
    Moving("Unpack UNPACK", Unpack),
    {"DYNAMIC_UPDATE_SLICE", DynamicUpdateSlice},
};

}  // namespace

std::span<const Rule> SlicingRules() { return kRules; }

}  // namespace strida::tf
