// The primitives that fold a box, a window or a line of one input.

#include <cmath>

#include "reference/kernels.h"

namespace strida::reference {
namespace {

// The first largest or smallest of some elements, and where it was. NaN beats any number.
class Extreme {
 public:
  Extreme(DType type, bool largest) : type_(type), largest_(largest), value_(largest ? Lowest(type) : Highest(type)) {}

  void Take(Scalar value, int64_t position) {
    if (seen_any_ && !Beats(value)) return;
    seen_any_ = true;
    value_ = value;
    position_ = position;
  }
  Scalar value() const { return value_; }
  Scalar position() const { return {position_}; }

 private:
  bool Less(Scalar a, Scalar b) const { return Evaluate(MapOp::kLess, type_, a, b).bits != 0; }
  bool IsNan(Scalar value) const { return IsFloat(type_) && std::isnan(value.real()); }
  bool Beats(Scalar value) const {
    if (IsNan(value)) return !IsNan(value_);
    return largest_ ? Less(value_, value) : Less(value, value_);
  }

  DType type_;
  bool largest_;
  bool seen_any_ = false;
  Scalar value_;
  int64_t position_ = 0;
};

// Folds the box of x that has those sizes and starts at `corner`, into a result of `type`.
Scalar Fold(Reduce::Kind kind, DType type, const Elements& x, const Dims& corner, Dims box) {
  const int64_t count = ElementCount(box);
  // Repeats are read once, since there may be 2^48 of them.
  for (int a = 0; a < box.size(); ++a) {
    if (x.stride_bytes(a) == 0) box[a] = 1;
  }
  const auto element = [&](Dims index) {
    for (int a = 0; a < index.size(); ++a) index[a] += corner[a];
    return x.Get(index);
  };
  if (kind == Reduce::kSum || kind == Reduce::kMean || kind == Reduce::kProduct) {
    Accumulator total(type, kind == Reduce::kProduct ? MapOp::kMul : MapOp::kAdd);
    for (const Dims& index : Indices(box)) total.Take(element(index));
    total.Repeat(count / ElementCount(box));
    return kind == Reduce::kMean ? total.DividedBy(static_cast<double>(count)) : total.Total();
  }
  Extreme extreme(x.type(), kind == Reduce::kMax || kind == Reduce::kArgMax);
  int64_t position = 0;
  for (const Dims& index : Indices(box)) extreme.Take(element(index), position++);
  return kind == Reduce::kMax || kind == Reduce::kMin ? extreme.value() : extreme.position();
}

Scalar WindowAverage(const Pool& pool, const Elements& x, const Dims& index) {
  Accumulator sum(x.type());
  ForEachTap(pool.window, index, x, index, [&](const Dims& /*tap*/, const Dims& source) { sum.Take(x.Get(source)); });
  double count = 1;  // It may exceed 2^63.
  for (int a = 0; a < pool.window.size.size(); ++a) {
    count *= static_cast<double>(TapsBefore(pool.window, index, a, x.sizes()[a + 2] + pool.counted_after[a]) -
                                 TapsBefore(pool.window, index, a, -pool.counted_before[a]));
  }
  return count == 0 ? Scalar::Of(x.type(), 0) : sum.DividedBy(count);
}

Scalar WindowLargest(const Pool& pool, const Elements& x, const Dims& index) {
  Extreme largest(x.type(), /*largest=*/true);
  ForEachTap(pool.window, index, x, index, [&](const Dims& /*tap*/, const Dims& source) {
    int64_t position = 0;
    for (int a = 2; a < x.rank(); ++a) position = position * x.sizes()[a] + source[a];
    largest.Take(x.Get(source), position);
  });
  return pool.kind == Pool::kMax ? largest.value() : largest.position();
}

}  // namespace

Status Compute(const Reduce& reduce, const Operands& operands) {
  const Elements x = operands.input(0);
  const Elements y = operands.output();
  Dims box = x.sizes();
  for (int a = 0; a < y.rank(); ++a) {
    if (y.sizes()[a] != 1) box[a] = 1;
  }
  for (const Dims& index : Indices(y.sizes())) y.Set(index, Fold(reduce.kind, y.type(), x, index, box));
  return {};
}

Status Compute(const Pool& pool, const Operands& operands) {
  const Elements x = operands.input(0);
  const Elements y = operands.output();
  for (const Dims& index : Indices(y.sizes())) {
    y.Set(index, pool.kind == Pool::kAverage ? WindowAverage(pool, x, index) : WindowLargest(pool, x, index));
  }
  return {};
}

Status Compute(const Softmax& softmax, const Operands& operands) {
  const Elements x = operands.input(0);
  const Elements y = operands.output();
  const int64_t length = x.sizes()[softmax.axis];
  for (const Dims& start : Indices(With(x.sizes(), softmax.axis, 1))) {
    const auto at = [&](int64_t i) { return With(start, softmax.axis, i); };
    double largest = x.GetReal(start);
    for (int64_t i = 1; i < length; ++i) largest = std::max(largest, x.GetReal(at(i)));
    // The sum less 1, which keeps terms that are too small to change 1.
    double rest = -1;
    for (int64_t i = 0; i < length; ++i) rest += x.GetReal(at(i)) == largest ? 1 : 0;
    for (int64_t i = 0; i < length; ++i) {
      const double shifted = x.GetReal(at(i)) - largest;
      if (shifted != 0) rest += std::exp(shifted);
    }
    for (int64_t i = 0; i < length; ++i) {
      const double shifted = x.GetReal(at(i)) - largest;
      y.Set(at(i), Scalar::Of(y.type(), softmax.log ? shifted - std::log1p(rest) : std::exp(shifted) / (1 + rest)));
    }
  }
  return {};
}

Status Compute(const Norm& norm, const Operands& operands) {
  const Elements x = operands.input(0);
  const int axis = x.rank() - 1;
  const int64_t length = x.sizes()[axis];
  for (const Dims& start : Indices(With(x.sizes(), axis, 1))) {
    const auto at = [&](int64_t i) { return With(start, axis, i); };
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += x.GetReal(at(i));
    const double centre = norm.centred ? sum / static_cast<double>(length) : 0;
    double squares = 0;
    for (int64_t i = 0; i < length; ++i) squares += std::pow(x.GetReal(at(i)) - centre, 2);
    const double spread = std::sqrt(squares / static_cast<double>(length) + norm.epsilon);
    for (int64_t i = 0; i < length; ++i) {
      operands.Finish(at(i), Scalar::Of(x.type(), (x.GetReal(at(i)) - centre) / spread));
    }
  }
  return {};
}

}  // namespace strida::reference
