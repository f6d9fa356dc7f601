// The primitives that are sums of products.

#include "reference/kernels.h"

namespace strida::reference {
namespace {

// The elements of an operand from some index on, along one axis.
struct Line {
  Line(const Elements& elements, const Dims& from, int axis)
      : type(elements.type()), first(elements.At(from)), stride_bytes(elements.stride_bytes(axis)) {}

  Scalar operator[](int64_t i) const { return Load(type, first + i * stride_bytes); }
  double Float32(int64_t i) const { return *reinterpret_cast<const float*>(first + i * stride_bytes); }

  DType type;
  const std::byte* first;
  int64_t stride_bytes;
};

void AddDotProduct(const Line& a, const Line& b, int64_t length, Accumulator& sum) {
  if (a.type != DType::kFloat32) {
    for (int64_t i = 0; i < length; ++i) sum.TakeProduct(a[i], b[i]);
    return;
  }
  // Whole models spend their time here.
  double dot = 0;
  for (int64_t i = 0; i < length; ++i) dot += a.Float32(i) * b.Float32(i);
  sum.Take(Scalar::Real(dot));
}

}  // namespace

Status Compute(const MatMul& /*matmul*/, const Operands& operands) {
  const Elements a = operands.input(0);
  const Elements b = operands.input(1);
  const Elements y = operands.output();
  const int rows = y.rank() - 2;
  const int columns = y.rank() - 1;
  for (const Dims& index : Indices(y.sizes())) {
    Accumulator sum(y.type());
    AddDotProduct({a, With(index, columns, 0), columns}, {b, With(index, rows, 0), rows}, a.sizes()[columns], sum);
    operands.Finish(index, sum.Total());
  }
  return {};
}

Status Compute(const Convolution& convolution, const Operands& operands) {
  const Elements x = operands.input(0);
  const Elements weights = operands.input(1);
  const Elements y = operands.output();
  const int64_t group_inputs = weights.sizes()[1];
  const int64_t group_outputs = y.sizes()[1] / convolution.groups;
  Dims weight(y.rank());
  for (const Dims& index : Indices(y.sizes())) {
    Accumulator sum(y.type());
    Dims source = With(index, 1, index[1] / group_outputs * group_inputs);
    weight[0] = index[1];
    for (const Dims& tap : Indices(convolution.window.size)) {
      PlaceTap(convolution.window, index, tap, source);
      if (!IsInside(source, x.sizes())) continue;
      std::copy(tap.begin(), tap.end(), weight.begin() + 2);
      AddDotProduct({x, source, 1}, {weights, weight, 1}, group_inputs, sum);
    }
    operands.Finish(index, sum.Total());
  }
  return {};
}

Status Compute(const Resample& resample, const Operands& operands) {
  const Elements x = operands.input(0);
  const Elements taps = operands.input(1);
  const Elements weights = operands.input(2);
  const Elements y = operands.output();
  for (const Dims& index : Indices(y.sizes())) {
    Accumulator sum(y.type());
    for (int64_t t = 0; t < taps.sizes()[1]; ++t) {
      const Dims tap = {index[resample.axis], t};
      if (weights.GetReal(tap) == 0) continue;
      sum.TakeProduct(weights.Get(tap), x.Get(With(index, resample.axis, taps.Get(tap).bits)));
    }
    y.Set(index, sum.Total());
  }
  return {};
}

}  // namespace strida::reference
