#pragma once

#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "program/primitive.h"

namespace strida::test {

// The same numbers from a seed on every platform, which the standard distributions do not promise.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // Both ends are included.
  int Int(int64_t low, int64_t high) { return static_cast<int>(low + static_cast<int64_t>(Bits() % (high - low + 1))); }
  double Real(double low, double high) { return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53; }
  bool Chance(double probability) { return Real(0, 1) < probability; }
  template <typename T>
  T OneOf(std::initializer_list<T> items) {
    return items.begin()[Bits() % items.size()];
  }
  Axes Permutation(int size);

 private:
  std::mt19937_64 engine_;
};

// A tensor apart from any layout.
struct Array {
  DType type = DType::kUnknown;
  Dims sizes;
  std::vector<Scalar> values;  // All of them, in row-major order. A problem's outputs have none.
  Dims distinct;               // If not empty, the sizes with 1 where the values repeat, so that a stride can be zero.
  bool constant = false;

  static Array Of(DType type, const Dims& sizes, const std::vector<double>& numbers);
};

// What to compute. A Placement decides where the operands lie.
struct Problem {
  Primitive primitive;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

// Calls visit(address) for each element of a layout, in row-major order.
template <typename Visit>
void ForEachAddress(const Layout& layout, Visit visit) {
  Dims index(layout.rank());
  int64_t address = layout.offset;
  for (int64_t left = layout.count(); left > 0; --left) {
    visit(address);
    for (int a = layout.rank() - 1; a >= 0; --a) {
      address += layout.strides[a];
      if (++index[a] < layout.sizes[a]) break;
      address -= layout.strides[a] * layout.sizes[a];
      index[a] = 0;
    }
  }
}

// The elements that a layout picks from an array's values.
Array Pick(const Array& array, const Layout& layout);
// Repeats an array along its axes of size 1.
Array Broadcast(const Array& array, const Dims& sizes);

std::string ToString(DType type, Scalar value);
// With every parameter and instruction.
std::string Describe(const Primitive& primitive);

}  // namespace strida::test
