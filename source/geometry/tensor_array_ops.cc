#include <algorithm>

#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/views.h"

// A computer that returns NotYetKnown must not have edited its array, which the next plan starts from.
namespace strida {
namespace {

// Runs a computer whose first input is an array.
template <Status (*kLower)(Context&, TensorArray&)>
Status OnArray(Context& context) {
  auto& array = std::get<TensorArray>(context.item(0));
  if (array.element().absent) return InvalidArgument("the input is an optional that has no value, not a sequence");
  return array.needs_next_plan() ? NotYetKnown() : kLower(context, array);
}

// Runs a computer that reads elements. The runtime infers the shape of unset slots as it applies the edits.
template <Status (*kLower)(Context&, TensorArray&)>
Status Reading(Context& context, TensorArray& array) {
  const Status status = kLower(context, array);
  return status.ok() || !array.element().infers_unset || array.is_original() ? status : NotYetKnown();
}

Result<Extent> ReadPosition(Context& context, const TensorArray& array, Value input, Access access) {
  if (ElementCount(input.shape()) != 1) return InvalidArgument("the position must be one integer, not {}", input);
  std::optional<std::vector<Extent>> known = context.PeekIntegers(input);
  if (!known) {
    STRIDA_ASSIGN(known, context.ReadIntegers(input, "the position"));
  }
  // Picking among known elements would take a plan for each position. The next plan sees them as one span.
  if (known->front().varies() && !array.has_spans() && array.pieces().size() > 1) return NotYetKnown();
  return ToPosition(known->front(), array.size(), access);
}

Status CheckIndices(Value indices) {
  if (indices.rank() != 1) return InvalidArgument("the indices must be a list, not {}", indices);
  return CheckType(indices, Types::kIndex);
}

// The runtime looks these up for each run, so that one plan serves all indices.
Result<ArrayIndices> RunTimeIndices(Context& context, const TensorArray& array, Value indices) {
  if (!array.is_original()) return NotYetKnown();
  ArrayIndices result{.array = array.FirstSpan()->array};
  if (indices->origin == Origin::kInput) {
    result.input = indices;
  } else if (indices->origin == Origin::kConstant || context.PeekIntegers(indices)) {
    STRIDA_ASSIGN(result.known, context.ReadIntegers(indices, "the indices"));
  } else {
    return NotYetKnown();
  }
  return result;
}

Status CheckElementShape(const Dims& shape) {
  Dims sizes = shape;
  std::replace(sizes.begin(), sizes.end(), int64_t{-1}, int64_t{0});
  const Status status = CheckShape(sizes);
  return status.ok() ? status : status.In(Format("element_shape {}", shape));
}

Status LowerCreate(Context& context) {
  const int64_t type = context.Int("dtype", 0);
  ElementType element{.type = DTypeFromNumber(type),
                      .dynamic_size = context.Int("dynamic_size", 1) != 0,
                      .identical_shapes = context.Int("identical_shapes", 0) != 0,
                      .infers_unset = context.Int("infer_unset", 0) != 0};
  if (type != 0 && element.type == DType::kUnknown) return Unsupported("element type {} is not supported", type);
  if (context.Has("element_shape")) element.shape = context.Ints("element_shape");
  if (context.input(1) && context.input(1).rank() > 0) {
    STRIDA_ASSIGN(const Shape shape, ReadList(context, 1, "element_shape"));
    element.shape = Pin(shape);
  }
  if (element.shape) STRIDA_TRY(CheckElementShape(*element.shape));
  TensorArray array(element);
  if (const Value input = context.input(0)) {
    STRIDA_TRY(CheckSingle(input, "size"));
    STRIDA_ASSIGN(const std::vector<Extent> size, context.ReadIntegers(input, "the size"));
    if (size[0] < 0 || size[0] > kMaxNewSlots) {
      return InvalidArgument("the size is {}, but must be from 0 to {}", size[0], kMaxNewSlots);
    }
    array.Grow(size[0]);
  }
  return context.SetOutput(std::move(array));
}

Status LowerSize(Context& context, TensorArray& array) {
  return context.SetOutput(Integer(context.program(), array.size()));
}

Status LowerRead(Context& context, TensorArray& array) {
  STRIDA_ASSIGN(const Extent position, ReadPosition(context, array, context.input(1), Access::kExisting));
  STRIDA_ASSIGN(const Value element, array.Read(position, context.program(), context.arrays()));
  return context.SetOutput(element);
}

Status LowerWrite(Context& context, TensorArray& array) {
  const Value element = context.input(2);
  STRIDA_ASSIGN(const Extent position, ReadPosition(context, array, context.input(1), array.element().write_access()));
  STRIDA_TRY(array.Admit(element.type(), element.shape()));
  if (position < array.size()) {
    array.Erase(position);
  } else {
    array.Grow(position - array.size());
  }
  array.Insert(position, element);
  return context.SetOutput(std::move(array));
}

Status LowerInsert(Context& context, TensorArray& array) {
  const Value element = context.input(1);
  if (!element) {
    if (context.input(2)) return InvalidModel("it has a position but no tensor");
    array.Grow(1);
    return context.SetOutput(std::move(array));
  }
  Extent position = array.size();
  if (context.input(2)) {
    STRIDA_ASSIGN(position, ReadPosition(context, array, context.input(2), Access::kInsert));
  }
  STRIDA_TRY(array.Admit(element.type(), element.shape()));
  array.Insert(position, element);
  return context.SetOutput(std::move(array));
}

Status LowerErase(Context& context, TensorArray& array) {
  Extent position = array.size() - 1;
  if (context.input(1)) {
    STRIDA_ASSIGN(position, ReadPosition(context, array, context.input(1), Access::kExisting));
  }
  if (array.size() <= 0) return InvalidArgument("cannot erase from a sequence that is empty");
  array.Erase(position);
  return context.SetOutput(std::move(array));
}

Status LowerScatter(Context& context, TensorArray& array) {
  const Value indices = context.input(1);
  const Value rows = context.input(2);
  STRIDA_TRY(CheckIndices(indices));
  if (rows.rank() == 0 || rows.dim(0) != indices.dim(0)) {
    return InvalidArgument("there are {} indices, so {} must have that size on its first axis", indices.dim(0), rows);
  }
  if (indices.dim(0) > 0) {
    STRIDA_ASSIGN(ArrayIndices positions, RunTimeIndices(context, array, indices));
    STRIDA_ASSIGN(const ArrayScatter scatter, context.arrays().Scatter(std::move(positions), rows));
    array.Scatter(scatter);
  }
  STRIDA_TRY(array.Admit(rows.type(), SubShape(rows.shape(), 1, rows.rank())));
  return context.SetOutput(std::move(array));
}

Result<std::vector<Extent>> SplitLengths(Context& context, Extent size) {
  const Value input = context.input(1);
  std::vector<Extent> lengths{1};
  if (input) {
    if (input.rank() > 1) return InvalidArgument("the lengths must be a scalar or a list, not {}", input);
    STRIDA_ASSIGN(lengths, context.ReadIntegers(input, "the lengths"));
  }
  if (input && input.rank() == 1) {
    STRIDA_TRY(CheckSplit(lengths, size));
    return lengths;
  }
  const Extent chunk = lengths[0];
  if (chunk <= 0) return InvalidArgument("the chunk size must be positive, not {}", chunk);
  const int64_t count = CeilDiv(size, chunk).Pin();
  STRIDA_TRY(CheckListLength(count, "pieces"));
  lengths.assign(count, chunk);
  if (count > 0) lengths.back() = size - (count - 1) * chunk;
  return lengths;
}

Status LowerSplit(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  STRIDA_ASSIGN(const std::vector<Extent> lengths, SplitLengths(context, x.dim(axis)));
  const bool drop_axis = !context.input(1) && context.Int("keepdims", 1) == 0;
  TensorArray array(ElementType{.type = x.type(), .infers_unset = context.Int("infer_unset", 0) != 0});
  Extent start = 0;
  for (const Extent length : lengths) {
    STRIDA_TRY(context.program().status());
    array.Insert(array.size(), drop_axis ? Select(x, axis, start) : Narrow(x, axis, start, length));
    start += length;
  }
  return context.SetOutput(std::move(array));
}

Result<Value> JoinNothing(Context& context, ElementType element, int64_t axis, bool new_axis) {
  if (element.type == DType::kUnknown) element.type = DTypeFromNumber(context.Int("empty_dtype", 0));
  if (!element.shape && context.Has("empty_shape")) element.shape = context.Ints("empty_shape");
  if (!element.shape)
    return InvalidArgument(
        "the result would be empty, and has no shape; join or gather at least one element, or give the array an "
        "element_shape");
  Shape shape;
  for (const int64_t size : *element.shape) shape.push_back(std::max<int64_t>(size, 0));
  STRIDA_ASSIGN(const int place, NormalizeAxis(axis, shape.size() + (new_axis ? 1 : 0)));
  if (new_axis) shape.Insert(place, 0);
  shape[place] = 0;
  return context.program().AddVirtual(element.type == DType::kUnknown ? DType::kFloat32 : element.type, shape, {});
}

// A run of unset slots, from `position` on, joined.
Result<Value> JoinUnset(Context& context, const ElementType& element, Extent position, Extent count, int64_t axis,
                        bool new_axis) {
  if (!element.IsComplete()) return UnsetSlot(position);
  Shape shape = ToShape(*element.shape);
  STRIDA_ASSIGN(const int place, NormalizeAxis(axis, shape.size() + (new_axis ? 1 : 0)));
  if (new_axis) shape.Insert(place, 1);
  shape[place] *= count;
  STRIDA_TRY(CheckShape(shape));
  return Fill(context.program(), element.type, shape);
}

Status LowerConcat(Context& context, TensorArray& array) {
  STRIDA_TRY(CheckPresent(context, "axis"));
  const int64_t axis = context.Int("axis", 0);
  const bool new_axis = context.Int("new_axis", 0) != 0;
  std::vector<Value> parts;
  Extent position = 0;
  for (const TensorArray::Piece& piece : array.pieces()) {
    const Extent count = TensorArray::CountOf(piece);
    if (count <= 0) continue;
    if (const auto* element = std::get_if<Value>(&piece)) {
      STRIDA_ASSIGN(const int place, NormalizeAxis(axis, element->rank() + (new_axis ? 1 : 0)));
      parts.push_back(new_axis ? Unsqueeze(*element, place) : *element);
    } else if (const auto* span = std::get_if<ArraySpan>(&piece)) {
      STRIDA_ASSIGN(parts.emplace_back(), context.arrays().Join(*span, axis, new_axis));
    } else {
      STRIDA_ASSIGN(parts.emplace_back(), JoinUnset(context, array.element(), position, count, axis, new_axis));
    }
    position += count;
  }
  STRIDA_ASSIGN(const Value joined,
                parts.empty() ? JoinNothing(context, array.element(), axis, new_axis) : Concat(parts, axis));
  return context.SetOutput(joined);
}

Result<Value> GatherElements(Context& context, const TensorArray& array, Value indices) {
  if (indices.dim(0) <= 0) return JoinNothing(context, array.element(), 0, true);
  const std::optional<std::vector<Extent>> known = array.has_spans() ? std::nullopt : context.PeekIntegers(indices);
  if (!known || Varies(*known)) {
    STRIDA_ASSIGN(ArrayIndices positions, RunTimeIndices(context, array, indices));
    return context.arrays().Gather(std::move(positions));
  }
  std::vector<Value> parts;
  for (const Extent index : *known) {
    STRIDA_ASSIGN(const Extent position, ToPosition(index, array.size(), Access::kExisting));
    STRIDA_ASSIGN(const Value element, array.Read(position, context.program(), context.arrays()));
    parts.push_back(Unsqueeze(element, 0));
  }
  return Concat(parts, 0);
}

Status LowerGather(Context& context, TensorArray& array) {
  STRIDA_TRY(CheckIndices(context.input(1)));
  STRIDA_ASSIGN(const Value gathered, GatherElements(context, array, context.input(1)));
  return context.SetOutput(gathered);
}

constexpr auto kArray = GeometryComputer::First::kArray;

constexpr GeometryComputer kComputers[] = {
    {.op = Op::TensorArrayCreate, .lower = LowerCreate, .min_inputs = 0, .max_inputs = 2},
    {.op = Op::TensorArraySize, .lower = OnArray<LowerSize>, .first = kArray},
    {.op = Op::TensorArrayRead,
     .lower = OnArray<Reading<LowerRead>>,
     .min_inputs = 2,
     .max_inputs = 2,
     .first = kArray},
    {.op = Op::TensorArrayWrite, .lower = OnArray<LowerWrite>, .min_inputs = 3, .max_inputs = 3, .first = kArray},
    {.op = Op::TensorArrayInsert, .lower = OnArray<LowerInsert>, .max_inputs = 3, .first = kArray},
    {.op = Op::TensorArrayErase, .lower = OnArray<LowerErase>, .max_inputs = 2, .first = kArray},
    {.op = Op::TensorArrayGather,
     .lower = OnArray<Reading<LowerGather>>,
     .min_inputs = 2,
     .max_inputs = 2,
     .first = kArray},
    {.op = Op::TensorArrayScatter, .lower = OnArray<LowerScatter>, .min_inputs = 3, .max_inputs = 3, .first = kArray},
    {.op = Op::TensorArraySplit, .lower = LowerSplit, .max_inputs = 2},
    {.op = Op::TensorArrayConcat, .lower = OnArray<Reading<LowerConcat>>, .first = kArray},
};

}  // namespace

std::span<const GeometryComputer> TensorArrayComputers() { return Kept<kComputers>(); }

}  // namespace strida
