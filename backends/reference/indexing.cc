// The primitives that handle one element at a time.

#include <cstring>

#include "reference/kernels.h"

namespace strida::reference {
namespace {

void Copy(const Elements& from, const Elements& to) {
  for (const Dims& index : Indices(to.sizes())) std::memcpy(to.At(index), from.At(index), SizeOf(to.type()));
}

// The index into the data, which is input 0, for a walked position. Index operands start at input `next`.
Result<Dims> Pick(const Axes& follows, const Operands& operands, int next, const Dims& position) {
  const Elements data = operands.input(0);
  Dims picked;
  for (int a = 0; a < follows.size(); ++a) {
    if (follows[a] != kIndexed) {
      picked.push_back(position[follows[a]]);
      continue;
    }
    const int64_t index = operands.input(next++).Get(position).bits;
    const int64_t size = data.sizes()[a];
    if (index < -size || index >= size) return IndexOutOfRange(index, a, size);
    picked.push_back(index < 0 ? index + size : index);
  }
  return picked;
}

Scalar Combine(Scatter::Kind kind, DType type, Scalar old, Scalar update) {
  return kind == Scatter::kReplace ? update : Evaluate(OpOf(kind), type, old, update);
}

}  // namespace

Status Compute(const Raster& /*raster*/, const Operands& operands) {
  for (int i = 0; i < operands.input_count(); ++i) Copy(operands.input(i), operands.output(i));
  return {};
}

Status Compute(const Map& map, const Operands& operands) {
  const Elements y = operands.output();
  SmallVector<Scalar, MapProgram::kMaxInputs> values(operands.input_count());
  for (const Dims& index : Indices(y.sizes())) {
    for (int i = 0; i < values.size(); ++i) values[i] = operands.input(i).Get(index);
    y.Set(index, Evaluate(map.program, values));
  }
  return {};
}

Status Compute(const Gather& gather, const Operands& operands) {
  const Elements data = operands.input(0);
  const Elements y = operands.output();
  for (const Dims& position : Indices(y.sizes())) {
    STRIDA_ASSIGN(const Dims picked, Pick(gather.follows, operands, 1, position));
    std::memcpy(y.At(position), data.At(picked), SizeOf(y.type()));
  }
  return {};
}

Status Compute(const Scatter& scatter, const Operands& operands) {
  const Elements updates = operands.input(1);
  const Elements y = operands.output();
  Copy(operands.input(0), y);
  for (const Dims& position : Indices(updates.sizes())) {
    STRIDA_ASSIGN(const Dims picked, Pick(scatter.follows, operands, 2, position));
    y.Set(picked, Combine(scatter.kind, y.type(), y.Get(picked), updates.Get(position)));
  }
  return {};
}

}  // namespace strida::reference
