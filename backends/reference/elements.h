#pragma once

#include <iterator>

#include "program/host_backend.h"
#include "program/window.h"

// Element-by-element access to operands. It leaves the Walker alone, so that a fault there shows as a difference
// between backends.
namespace strida::reference {

// Every index within some sizes, in row-major order: for (const Dims& index : Indices(sizes)).
class Indices {
 public:
  explicit Indices(const Dims& sizes) : sizes_(sizes), index_(sizes.size()), remaining_(ElementCount(sizes)) {}

  const Indices& begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return remaining_ == 0; }
  const Dims& operator*() const { return index_; }
  void operator++() {
    --remaining_;
    for (int a = sizes_.size() - 1; a >= 0 && ++index_[a] == sizes_[a]; --a) index_[a] = 0;
  }

 private:
  Dims sizes_;
  Dims index_;
  int64_t remaining_;
};

// A copy of `numbers` with one replaced.
inline Dims With(Dims numbers, int axis, int64_t value) {
  numbers[axis] = value;
  return numbers;
}

// An operand and the memory that it has in this run.
class Elements {
 public:
  Elements(const Operand& operand, std::span<const Binding> slots)
      : operand_(operand), base_(HostBase(operand, slots)) {}

  DType type() const { return operand_.type; }
  const Dims& sizes() const { return operand_.layout.sizes; }
  int rank() const { return operand_.layout.rank(); }
  int64_t stride_bytes(int axis) const { return operand_.layout.strides[axis] * SizeOf(type()); }

  std::byte* At(const Dims& index) const {
    int64_t address = operand_.layout.offset;
    for (int a = 0; a < rank(); ++a) address += index[a] * operand_.layout.strides[a];
    return base_ + address * SizeOf(type());
  }
  Scalar Get(const Dims& index) const { return Load(type(), At(index)); }
  double GetReal(const Dims& index) const { return Cast(type(), DType::kFloat64, Get(index)).real(); }
  void Set(const Dims& index, Scalar value) const { Store(type(), At(index), value); }

 private:
  const Operand& operand_;
  std::byte* base_;
};

// The operands of a step in one run.
class Operands {
 public:
  Operands(const Step& step, std::span<const Binding> slots) : step_(step), slots_(slots) {}

  int input_count() const { return static_cast<int>(step_.inputs.size()); }
  Elements input(int i) const { return {step_.inputs[i], slots_}; }
  Elements output(int i = 0) const { return {step_.outputs[i], slots_}; }

  // Applies a program, unless it is empty, to a result and to the inputs that follow the primitive's own.
  Scalar Apply(const MapProgram& program, const Dims& index, Scalar result) const;
  // Stores a result, after the step's epilogue.
  void Finish(const Dims& index, Scalar result) const;

 private:
  const Step& step_;
  std::span<const Binding> slots_;
};

// Folds elements with one operation in 64 bits, so that floats round once and integers wrap as in their own type.
class Accumulator {
 public:
  // `op` is kAdd or kMul.
  explicit Accumulator(DType type, MapOp op = MapOp::kAdd);

  void Take(Scalar value) { total_ = Evaluate(op_, wide_, total_, value); }
  void TakeProduct(Scalar a, Scalar b) { Take(Evaluate(MapOp::kMul, wide_, a, b)); }

  // As if it had taken everything so many times.
  void Repeat(int64_t times);
  Scalar Total() const { return Cast(wide_, type_, total_); }
  Scalar DividedBy(double count) const;

 private:
  DType type_;
  DType wide_;
  MapOp op_;
  Scalar total_;
};

// How many taps of the output at `index` read positions before `position`, along spatial axis a.
inline int64_t TapsBefore(const Window& window, const Dims& index, int a, int64_t position) {
  const int64_t first = index[a + 2] * window.stride[a] - window.pad_before[a];
  return strida::TapsBefore(position - first, window.size[a], window.dilation[a]);
}

// Calls visit(tap, source) for the taps of the output at `index` that lie inside x. The source's image and channel are
// those that it is given.
template <typename Visit>
void ForEachTap(const Window& window, const Dims& index, const Elements& x, Dims source, const Visit& visit) {
  Dims skipped;
  Dims inside;
  for (int a = 0; a < window.size.size(); ++a) {
    skipped.push_back(TapsBefore(window, index, a, 0));
    inside.push_back(TapsBefore(window, index, a, x.sizes()[a + 2]) - skipped[a]);
  }
  for (Dims tap : Indices(inside)) {
    for (int a = 0; a < tap.size(); ++a) {
      tap[a] += skipped[a];
      source[a + 2] = index[a + 2] * window.stride[a] + tap[a] * window.dilation[a] - window.pad_before[a];
    }
    visit(tap, source);
  }
}

}  // namespace strida::reference
