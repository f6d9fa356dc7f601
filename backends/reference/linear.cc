// The primitives that are sums of products.

#include <cmath>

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

// One element of the matrix product of the first two inputs.
Scalar ProductAt(const Operands& operands, const Dims& index) {
  const Elements a = operands.input(0);
  const Elements b = operands.input(1);
  const int rows = a.rank() - 2;
  const int columns = a.rank() - 1;
  Accumulator sum(a.type());
  AddDotProduct({a, With(index, columns, 0), columns}, {b, With(index, rows, 0), rows}, a.sizes()[columns], sum);
  return sum.Total();
}

// A run allocates nothing, so the scores of a row are worked out again for each group of this many results.
constexpr int64_t kAttendedColumns = 128;

// Writes a group of results, from `first` on.
void Attend(const Attention& attention, const Operands& operands, const Dims& first) {
  const Elements v = operands.input(2);
  const Elements y = operands.output();
  const int rows = y.rank() - 2;
  const int columns = y.rank() - 1;
  const auto score = [&](int64_t n) {
    const Dims index = With(first, columns, n);
    return operands.Apply(attention.scores, index, ProductAt(operands, index)).real();
  };
  const int64_t length = v.sizes()[rows];
  double largest = score(0);
  for (int64_t n = 1; n < length; ++n) {
    const double next = score(n);
    if (next > largest || std::isnan(next)) largest = next;
  }
  const bool zero = attention.nan_is_zero && !std::isfinite(largest);

  const int64_t count = std::min(kAttendedColumns, y.sizes()[columns] - first[columns]);
  std::array<double, kAttendedColumns> sums{};
  double total = 0;
  for (int64_t n = 0; n < length; ++n) {
    const double weight = zero ? 0 : std::exp(score(n) - largest);
    total += weight;
    const Line values(v, With(first, rows, n), columns);
    for (int64_t i = 0; i < count; ++i) sums[i] += weight * values[i].real();
  }
  for (int64_t i = 0; i < count; ++i) {
    y.Set(With(first, columns, first[columns] + i), Scalar::Of(y.type(), zero ? sums[i] : sums[i] / total));
  }
}

}  // namespace

Status Compute(const MatMul& /*matmul*/, const Operands& operands) {
  for (const Dims& index : Indices(operands.output().sizes())) operands.Finish(index, ProductAt(operands, index));
  return {};
}

Status Compute(const Attention& attention, const Operands& operands) {
  const Elements y = operands.output();
  const int columns = y.rank() - 1;
  for (const Dims& row : Indices(With(y.sizes(), columns, 1))) {
    for (int64_t first = 0; first < y.sizes()[columns]; first += kAttendedColumns) {
      Attend(attention, operands, With(row, columns, first));
    }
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
