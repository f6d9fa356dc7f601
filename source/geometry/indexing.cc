#include "geometry/indexing.h"

#include <algorithm>

#include "core/kept.h"
#include "geometry/codes.h"
#include "geometry/maps.h"
#include "geometry/products.h"
#include "geometry/views.h"

namespace strida {
namespace {

// Beyond these, the Gather primitive is cheaper to plan and to run than regions.
constexpr int kMaxKnownIndices = 1024;
constexpr size_t kMaxRuns = 16;
// The codes, scales and zeros of a table may have been decoded in their turn, to any depth, and each level triples the
// work.
constexpr int kMaxDecodings = 3;

Result<std::vector<IndexRun>> FindRuns(const std::vector<Extent>& indices, int axis, Extent size) {
  std::vector<IndexRun> runs;
  Extent previous;
  for (Extent index : indices) {
    if (index < -size || index >= size) return IndexOutOfRange(index.Now(), axis, size.Now());
    if (index < 0) index += size;
    const Extent step = index - previous;
    if (!runs.empty() && !step.varies() && (runs.back().count == 1 || step == runs.back().step)) {
      runs.back().step = step.Pin();
      runs.back().count += 1;
    } else {
      runs.push_back({index, 1});
    }
    previous = index;
  }
  return runs;
}

std::optional<std::vector<Extent>> PeekIndices(Context& context, Value indices) {
  const Shape& shape = indices.shape();
  if (std::any_of(shape.begin(), shape.end(), [](Extent size) { return size.varies(); })) return std::nullopt;
  return ElementCount(shape) <= kMaxKnownIndices ? context.PeekIntegers(indices) : std::nullopt;
}

Result<Value> GatherFrom(Context& context, Value x, int axis, Value indices, int decodings_left);

// Decodes only what it picks of a table.
Result<Value> GatherEncoded(Context& context, Encoding table, int axis, Value indices, const Shape& shape, DType type,
                            int decodings_left) {
  for (Value* part : {&table.codes, &table.scale, &table.zero}) {
    if (!*part) continue;
    if (part == &table.codes || part->dim(axis) != 1) {
      STRIDA_ASSIGN(*part, GatherFrom(context, *part, axis, indices, decodings_left - 1));
    } else {
      const Shape front = Joined(SubShape(part->shape(), 0, axis), Shape(indices.rank(), 1));
      *part = Reshape(*part, Joined(front, SubShape(part->shape(), axis + 1, part->rank())));
    }
  }
  if (table.axis > axis) table.axis += indices.rank() - 1;
  return table.scale ? Decode(table, shape, type) : Cast(table.codes, type);
}

Result<Value> GatherFrom(Context& context, Value x, int axis, Value indices, int decodings_left) {
  const Shape shape =
      Joined(Joined(SubShape(x.shape(), 0, axis), indices.shape()), SubShape(x.shape(), axis + 1, x.rank()));
  STRIDA_TRY(CheckShape(shape));
  DType decoded = x.type();
  if (const std::optional<Encoding> table =
          KeepsKernel("coded") && decodings_left > 0 ? FindEncoding(x, &decoded) : std::nullopt) {
    const bool is_packed = table->axis == axis && (table->nibbles || table->block != 0);
    if (!is_packed && shape.size() < kMaxRank) {
      STRIDA_ASSIGN(const Value picked, GatherEncoded(context, *table, axis, indices, shape, decoded, decodings_left));
      return Cast(picked, x.type());
    }
  }
  if (const std::optional<std::vector<Extent>> known = PeekIndices(context, indices)) {
    STRIDA_ASSIGN(const std::vector<IndexRun> runs, FindRuns(*known, axis, x.dim(axis)));
    if (indices.rank() == 0) return Select(x, axis, runs[0].start);
    if (runs.size() <= kMaxRuns) return Reshape(Take(x, axis, runs), shape);
  }
  Axes follows = AllAxes(axis);
  follows.push_back(kIndexed);
  for (int a = axis + indices.rank(); a < shape.size(); ++a) follows.push_back(a);
  return AddGather(x, {.walked = shape, .follows = follows, .indices = {AtAxis(indices, axis, shape.size())}});
}

}  // namespace

Picking PickAlong(int axis, Value indices, const Shape& walked) {
  Picking picking = {.walked = walked, .follows = AllAxes(indices.rank()), .indices = {indices}};
  picking.follows[axis] = kIndexed;
  return picking;
}

Status CheckSomethingToPick(Value data) {
  if (!IsEmpty(data.shape())) return {};
  return InvalidArgument("every index is out of range, because {} is empty", data);
}

Result<Value> AddGather(Value data, Picking picking) {
  STRIDA_TRY(CheckShape(picking.walked));
  if (!IsEmpty(picking.walked)) STRIDA_TRY(CheckSomethingToPick(data));
  picking.indices.insert(picking.indices.begin(), data);
  return data.program().Add(Gather{picking.follows}, std::move(picking.indices), data.type(), picking.walked);
}

Value AddScatter(Scatter::Kind kind, Value data, Value updates, const Picking& picking) {
  std::vector<Value> inputs = {data, updates};
  inputs.insert(inputs.end(), picking.indices.begin(), picking.indices.end());
  return data.program().Add(Scatter{kind, picking.follows}, std::move(inputs), data.type(), data.shape());
}

Result<Value> RefuseNegative(Context& context, Value indices, Extent size, std::string_view what) {
  if (const std::optional<std::vector<Extent>> known = PeekIndices(context, indices)) {
    for (const Extent index : *known) {
      if (index < 0) return InvalidArgument("'{}' holds {}, but must not be negative", what, index);
    }
    return indices;
  }
  const auto spoil = [](Term index, Term limit) { return Where(index < 0, Min(index, -1 - limit), index); };
  return Apply(spoil, Cast(indices, DType::kInt64), Integer(context.program(), size));
}

Result<Value> GatherAlong(Context& context, Value x, int axis, Value indices) {
  return GatherFrom(context, x, axis, indices, kMaxDecodings);
}

Result<Value> GatherElements(Value x, int axis, Value indices) {
  return AddGather(x, PickAlong(axis, indices, indices.shape()));
}

}  // namespace strida
