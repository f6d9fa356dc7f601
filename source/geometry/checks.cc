#include "geometry/checks.h"

#include <algorithm>
#include <optional>

namespace strida {
namespace {

// The order of the tests keeps a size that varies from being guarded where it need not be.
std::optional<Extent> BroadcastSizes(Extent a, Extent b) {
  if (a.Identical(1)) return b;
  if (b.Identical(1)) return a;
  if (a == b) return a.varies() ? b : a;
  if (a == 1) return b;
  if (b == 1) return a;
  return std::nullopt;
}

}  // namespace

Result<int> NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return InvalidArgument("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Result<Axes> NormalizeAxes(const Dims& axes, int rank) {
  Axes result;
  for (const int64_t axis : axes) {
    STRIDA_ASSIGN(const int normal, NormalizeAxis(axis, rank));
    if (std::count(result.begin(), result.end(), normal) != 0) {
      return InvalidArgument("axes {} name axis {} twice", axes, normal);
    }
    result.push_back(normal);
  }
  return result;
}

Status CheckType(Value x, Types types) {
  const DType type = x.type();
  const auto expect = [x](bool holds, std::string_view wanted) {
    return holds ? Status() : InvalidArgument("expected {} elements, but got {}; cast it first", wanted, x);
  };
  switch (types) {
    case Types::kAny:
      break;
    case Types::kNumber:
      return expect(type != DType::kBool, "numeric");
    case Types::kFloat:
      return expect(IsFloat(type), "floating-point");
    case Types::kIndex:
      return expect(type == DType::kInt32 || type == DType::kInt64, "int32 or int64");
    case Types::kBool:
      return expect(type == DType::kBool, "bool");
    case Types::kBits:
      return expect(!IsFloat(type), "integer or bool");
  }
  return {};
}

Status CheckSameType(std::initializer_list<Value> inputs) {
  const Value first = *inputs.begin();
  for (const Value x : inputs) {
    if (x && x.type() != first.type()) {
      return InvalidArgument("{} and {} must have the same element type; cast one of them", first, x);
    }
  }
  return {};
}

Status CheckMinRank(Value x, int rank) {
  return x.rank() >= rank ? Status() : InvalidArgument("{} must have a rank of at least {}", x, rank);
}

Status CheckRank(Value x, int rank, std::string_view what) {
  return x.rank() == rank ? Status() : InvalidArgument("'{}' must have rank {}, but is {}", what, rank, x);
}

Status CheckSingle(Value x, std::string_view what) {
  if (!x || ElementCount(x.shape()) == 1) return {};
  return InvalidArgument("'{}' must have one element, but is {}", what, x);
}

Status CheckHasShape(Value x, const Shape& shape, std::string_view what) {
  if (!x || x.shape() == shape) return {};
  return InvalidArgument("'{}' must have shape {}, but is {}", what, shape, x);
}

Status CheckBroadcastsTo(Value x, const Shape& shape, std::string_view what) {
  if (!x) return {};
  const Result<Shape> both = BroadcastShapes(shape, x.shape());
  if (both.ok() && *both == shape) return {};
  return InvalidArgument("'{}' is {}, which does not broadcast to {}", what, x, shape);
}

Status CheckPresent(const Context& context, std::string_view attribute) {
  return context.Has(attribute) ? Status() : InvalidModel("the attribute '{}' is missing", attribute);
}

Status CheckCount(int64_t count, int64_t expected, std::string_view what) {
  if (count == expected) return {};
  return InvalidArgument("'{}' must have length {}, but has length {}", what, expected, count);
}

Status CheckListLength(int64_t length, std::string_view items) {
  constexpr int64_t kMaxListLength = 1 << 22;
  constexpr int64_t kItemBytes = 64;  // With its copies.
  if (length <= kMaxListLength) return CheckBudget(std::max<int64_t>(length, 0) * kItemBytes);
  return Unsupported("it needs {} {}, and the limit is 2^22; check the sizes that it is given", length, items);
}

Result<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  for (int i = 1; i <= std::min(a.size(), b.size()); ++i) {
    const std::optional<Extent> size = BroadcastSizes(a[a.size() - i], b[b.size() - i]);
    if (!size) {
      return InvalidArgument("shapes {} and {} do not broadcast: counting from the end, sizes must match or be 1", a,
                             b);
    }
    result[result.size() - i] = *size;
  }
  return result;
}

Status CheckBroadcast(std::initializer_list<Value> inputs) {
  Shape shape;
  for (const Value x : inputs) {
    STRIDA_ASSIGN(shape, BroadcastShapes(shape, x.shape()));
  }
  return CheckShape(shape);
}

Result<DType> TypeAttribute(Context& context, std::string_view name, DType fallback) {
  const int64_t number = context.Int(name, static_cast<int64_t>(fallback));
  const DType type = DTypeFromNumber(number);
  if (type == DType::kUnknown) return Unsupported("'{}' names element type {}, which is not supported", name, number);
  return type;
}

Result<int> Choice(Context& context, std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string text = context.String(name, *choices.begin());
  const auto* found = std::find(choices.begin(), choices.end(), text);
  if (found == choices.end()) return Unsupported("{} '{}' is not supported; use one of {}", name, text, Join(choices));
  return static_cast<int>(found - choices.begin());
}

Result<Shape> ReadList(Context& context, int input, std::string_view what, int limit) {
  const Value x = context.input(input);
  if (!x) return Shape();
  if (ElementCount(x.shape()) > limit) {
    return InvalidArgument("'{}' may have at most {} elements, but is {}", what, limit, x);
  }
  STRIDA_ASSIGN(const std::vector<Extent> items, context.ReadIntegers(x, what));
  return Shape(items.begin(), items.end());
}

Result<Extent> ReadInteger(Context& context, int input, std::string_view what, int64_t least) {
  STRIDA_TRY(CheckSingle(context.input(input), what));
  STRIDA_ASSIGN(const Shape list, ReadList(context, input, what));
  if (list[0] >= least && list[0] <= kMaxElements) return list[0];
  return InvalidArgument("'{}' is {}, but must be between {} and 2^48", what, list[0], least);
}

Result<Axes> ReadAxes(Context& context, int input, int rank) {
  STRIDA_ASSIGN(const Shape axes, ReadList(context, input, "axes"));
  return NormalizeAxes(Pin(axes), rank);
}

Status CheckSplit(std::span<const Extent> lengths, Extent size) {
  constexpr size_t kMaxShown = 16;
  const auto describe = [&] {
    return Format("[{}{}]", Join(lengths.first(std::min(lengths.size(), kMaxShown))),
                  lengths.size() > kMaxShown ? ", ..." : "");
  };
  Extent total = 0;
  for (const Extent length : lengths) {
    if (length < 0) return InvalidArgument("split {} has a negative length, {}", describe(), length);
    total += length;
  }
  if (total == size) return {};
  return InvalidArgument("split {} does not add up to the size of the axis, {}, but to {}", describe(), size, total);
}

}  // namespace strida
