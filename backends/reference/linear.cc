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

// The part of a coded product that runs along the depth, from these indices of the input and of the weights.
void AddCodedProduct(Coding coding, const Operands& operands, const Line& x, const Dims& weight, int axis,
                     Accumulator& sum) {
  const Line codes(operands.input(1), weight, axis);
  const int64_t depth = operands.input(1).sizes()[axis] * (coding == Coding::kNibbles ? 2 : 1);
  if (coding == Coding::kHalves) {
    for (int64_t k = 0; k < depth; ++k) sum.TakeProduct(x[k], codes[k]);
    return;
  }
  const Line zeros(operands.input(3), weight, axis);
  if (coding == Coding::kIntegers) {
    const int64_t x_zero = operands.input(2).Get(Dims(weight.size(), 0)).bits;
    for (int64_t k = 0; k < depth; ++k) sum.Take({(x[k].bits - x_zero) * (codes[k].bits - zeros[0].bits)});
    return;
  }
  const Line scales(operands.input(2), weight, axis);
  const int64_t block = depth / operands.input(2).sizes()[axis];
  for (int64_t k = 0; k < depth; ++k) {
    const int64_t code = coding == Coding::kNibbles ? codes[k / 2].bits >> (k % 2 * 4) & 15 : codes[k].bits;
    const int64_t b = k / block;
    sum.TakeProduct(x[k], Scalar::Of(DType::kFloat32, static_cast<double>(code - zeros[b].bits) * scales[b].real()));
  }
}

// Adds the products along the depth, which is `axis` of the weights.
void AddAlongDepth(Coding coding, const Operands& operands, const Line& x, const Dims& weight, int axis,
                   Accumulator& sum) {
  if (coding != Coding::kPlain) return AddCodedProduct(coding, operands, x, weight, axis, sum);
  AddDotProduct(x, {operands.input(1), weight, axis}, operands.input(1).sizes()[axis], sum);
}

DType SumType(Coding coding, const Operands& operands) {
  return coding == Coding::kIntegers ? DType::kInt32 : operands.input(0).type();
}

// One element of the matrix product of the first two inputs.
Scalar ProductAt(const Operands& operands, const Dims& index, Coding coding = Coding::kPlain) {
  const Elements a = operands.input(0);
  const int rows = a.rank() - 2;
  const int columns = a.rank() - 1;
  Accumulator sum(SumType(coding, operands));
  AddAlongDepth(coding, operands, {a, With(index, columns, 0), columns}, With(index, rows, 0), rows, sum);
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

Status Compute(const MatMul& matmul, const Operands& operands) {
  for (const Dims& index : Indices(operands.output().sizes())) {
    operands.Finish(index, ProductAt(operands, index, matmul.coding));
  }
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
  const Elements y = operands.output();
  const int64_t group_inputs = x.sizes()[1] / convolution.groups;
  const int64_t group_outputs = y.sizes()[1] / convolution.groups;
  Dims weight(y.rank());
  for (const Dims& index : Indices(y.sizes())) {
    Accumulator sum(SumType(convolution.coding, operands));
    const Dims group = With(index, 1, index[1] / group_outputs * group_inputs);
    weight[0] = index[1];
    ForEachTap(convolution.window, index, x, group, [&](const Dims& tap, const Dims& source) {
      std::copy(tap.begin(), tap.end(), weight.begin() + 2);
      AddAlongDepth(convolution.coding, operands, {x, source, 1}, weight, 1, sum);
    });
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
