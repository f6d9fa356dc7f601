#pragma once

#include <initializer_list>
#include <string_view>

#include "geometry/context.h"

// Checks of what a model gives an operator. `what` names an input or an attribute as ONNX does.
namespace strida {

// A negative axis counts from the end.
Result<int> NormalizeAxis(int64_t axis, int rank);
// Also refuses an axis that is named twice.
Result<Axes> NormalizeAxes(const Dims& axes, int rank);

// The element types that an operator takes.
enum class Types { kAny, kNumber, kFloat, kIndex, kBool, kBits };

Status CheckType(Value x, Types types);
// Skips absent inputs, though the first must be present.
Status CheckSameType(std::initializer_list<Value> inputs);
Status CheckMinRank(Value x, int rank);
Status CheckRank(Value x, int rank, std::string_view what);
// These three pass an absent input.
Status CheckSingle(Value x, std::string_view what);
Status CheckHasShape(Value x, const Shape& shape, std::string_view what);
Status CheckBroadcastsTo(Value x, const Shape& shape, std::string_view what);

Status CheckPresent(const Context& context, std::string_view attribute);
Status CheckCount(int64_t count, int64_t expected, std::string_view what);
// Refuses a list that a computer would hold or loop over, if a number in the model makes it longer than 2^22, or too
// long for the budget.
Status CheckListLength(int64_t length, std::string_view items);

// By NumPy's rule.
Result<Shape> BroadcastShapes(const Shape& a, const Shape& b);
Status CheckBroadcast(std::initializer_list<Value> inputs);

// The type that an attribute names by its number.
Result<DType> TypeAttribute(Context& context, std::string_view name, DType fallback);

// The position in `choices` of a string attribute. The first choice is the default.
Result<int> Choice(Context& context, std::string_view name, std::initializer_list<std::string_view> choices);
// The same for an enum whose members are in the order of the choices.
template <typename Enum>
Result<Enum> Choose(Context& context, std::string_view name, std::initializer_list<std::string_view> choices) {
  STRIDA_ASSIGN(const int choice, Choice(context, name, choices));
  return static_cast<Enum>(choice);
}

// Older opsets leave an input out by passing an empty tensor.
inline bool IsGiven(Value x) { return x && !IsEmpty(x.shape()); }

// The integers of an input that may hold at most `limit`. An absent input has none.
Result<Shape> ReadList(Context& context, int input, std::string_view what, int limit = kMaxRank);
// The one integer of an input, which must be from `least` to kMaxElements.
Result<Extent> ReadInteger(Context& context, int input, std::string_view what, int64_t least);
// The axes that an input names. An absent input names none.
Result<Axes> ReadAxes(Context& context, int input, int rank);

// The lengths of the pieces into which an axis of `size` is cut.
Status CheckSplit(std::span<const Extent> lengths, Extent size);

}  // namespace strida
