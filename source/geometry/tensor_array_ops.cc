#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// Each element of a split is a value of the plan, which costs about a kilobyte.
constexpr int64_t kMaxSplitPieces = 1 << 22;

TensorArray& ArrayInput(Context& context) { return std::get<TensorArray>(context.item(0)); }

// Input i as a position in [0, limit), where a negative one counts back from the array's end.
Result<Extent> ReadPosition(Context& context, int i, Extent limit) {
  const TensorArray& array = ArrayInput(context);
  const Extent size = array.size();
  const Value input = context.input(i);
  if (ElementCount(input.shape()) != 1) return InvalidArgument("the position must be one integer, not {}", input);
  std::optional<std::vector<Extent>> known = context.PeekIntegers(input);
  if (!known) {
    STRIDA_ASSIGN(known, context.ReadIntegers(input, "the position"));
  }
  const Extent given = known->front();
  // Picking among known elements would take a plan for each position. The next plan sees them as one span.
  if (given.varies() && !array.has_spans() && size > 1) return NotYetKnown();
  const Extent position = given < 0 ? given + size : given;
  if (position >= 0 && position < limit) return position;
  if (limit == 0) return InvalidArgument("position {} is out of range, as the sequence is empty", given);
  return InvalidArgument("position {} is out of range for a sequence of {} elements; use one in [{}, {}]", given, size,
                         -size, limit - 1);
}

Status LowerCreate(Context& context) {
  const int64_t type = context.Int("dtype", 0);
  ElementType element{.type = DTypeFromNumber(type)};
  if (type != 0 && element.type == DType::kUnknown) return Unsupported("element type {} is not supported", type);
  if (context.Has("element_shape")) element.shape = context.Ints("element_shape");
  return context.SetOutput(TensorArray(element));
}

Status LowerSize(Context& context) {
  const Extent size = ArrayInput(context).size();
  return context.SetOutput(context.program().AddIntegers(DType::kInt64, {}, {&size, 1}));
}

Status LowerRead(Context& context) {
  const TensorArray& array = ArrayInput(context);
  STRIDA_ASSIGN(const Extent position, ReadPosition(context, 1, array.size()));
  return context.SetOutput(array.Read(position, context.arrays()));
}

Status LowerInsert(Context& context) {
  TensorArray& array = ArrayInput(context);
  const Value element = context.input(1);
  if (array.element().type != DType::kUnknown && array.element().type != element.type()) {
    return InvalidArgument("cannot insert {} into a sequence of {}; cast it first", element, array.element().type);
  }
  Extent position = array.size();
  if (context.input(2)) {
    STRIDA_ASSIGN(position, ReadPosition(context, 2, array.size() + 1));
  }
  array.Insert(position, element);
  return context.SetOutput(std::move(array));
}

Status LowerErase(Context& context) {
  TensorArray& array = ArrayInput(context);
  if (array.size() <= 0) return InvalidArgument("cannot erase from a sequence that is empty");
  Extent position = array.size() - 1;
  if (context.input(1)) {
    STRIDA_ASSIGN(position, ReadPosition(context, 1, array.size()));
  }
  array.Erase(position);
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
  if (count > kMaxSplitPieces) return Unsupported("{} pieces exceed the limit of {}", count, kMaxSplitPieces);
  lengths.assign(count, chunk);
  if (count > 0) lengths.back() = size - (count - 1) * chunk;
  return lengths;
}

Status LowerSplit(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  STRIDA_ASSIGN(const std::vector<Extent> lengths, SplitLengths(context, x.dim(axis)));
  const bool drop_axis = !context.input(1) && context.Int("keepdims", 1) == 0;
  TensorArray array(ElementType{.type = x.type()});
  Extent start = 0;
  for (const Extent length : lengths) {
    array.Insert(array.size(), drop_axis ? Select(x, axis, start) : Narrow(x, axis, start, length));
    start += length;
  }
  return context.SetOutput(std::move(array));
}

Result<Value> JoinNothing(Context& context, ElementType element, int64_t axis, bool new_axis) {
  if (element.type == DType::kUnknown) element.type = DTypeFromNumber(context.Int("empty_dtype", 0));
  if (!element.shape && context.Has("empty_shape")) element.shape = context.Ints("empty_shape");
  if (!element.shape) return InvalidArgument("the sequence is empty, so the result has no shape; insert an element");
  Shape shape;
  for (const int64_t size : *element.shape) shape.push_back(std::max<int64_t>(size, 0));
  STRIDA_ASSIGN(const int place, NormalizeAxis(axis, shape.size() + (new_axis ? 1 : 0)));
  if (new_axis) shape.Insert(place, 0);
  shape[place] = 0;
  return context.program().AddVirtual(element.type == DType::kUnknown ? DType::kFloat32 : element.type, shape, {});
}

Status LowerConcat(Context& context) {
  if (!context.Has("axis")) return InvalidModel("attribute 'axis' is required");
  const TensorArray& array = ArrayInput(context);
  const int64_t axis = context.Int("axis", 0);
  const bool new_axis = context.Int("new_axis", 0) != 0;
  std::vector<Value> parts;
  for (const TensorArray::Piece& piece : array.pieces()) {
    if (const auto* element = std::get_if<Value>(&piece)) {
      STRIDA_ASSIGN(const int place, NormalizeAxis(axis, element->rank() + (new_axis ? 1 : 0)));
      parts.push_back(new_axis ? Unsqueeze(*element, place) : *element);
    } else if (const auto& span = std::get<ArraySpan>(piece); span.size() > 0) {
      STRIDA_ASSIGN(parts.emplace_back(), context.arrays().Join(span, axis, new_axis));
    }
  }
  STRIDA_ASSIGN(const Value joined,
                parts.empty() ? JoinNothing(context, array.element(), axis, new_axis) : Concat(parts, axis));
  return context.SetOutput(joined);
}

constexpr auto kArray = GeometryComputer::First::kArray;

constexpr GeometryComputer kComputers[] = {
    {.op = Op::TensorArrayCreate, .lower = LowerCreate, .min_inputs = 0, .max_inputs = 0},
    {.op = Op::TensorArraySize, .lower = LowerSize, .first = kArray},
    {.op = Op::TensorArrayRead, .lower = LowerRead, .min_inputs = 2, .max_inputs = 2, .first = kArray},
    {.op = Op::TensorArrayInsert, .lower = LowerInsert, .min_inputs = 2, .max_inputs = 3, .first = kArray},
    {.op = Op::TensorArrayErase, .lower = LowerErase, .max_inputs = 2, .first = kArray},
    {.op = Op::TensorArraySplit, .lower = LowerSplit, .max_inputs = 2},
    {.op = Op::TensorArrayConcat, .lower = LowerConcat, .first = kArray},
};

}  // namespace

std::span<const GeometryComputer> TensorArrayComputers() { return kComputers; }

}  // namespace strida
