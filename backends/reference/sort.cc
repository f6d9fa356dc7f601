#include <cmath>

#include "reference/kernels.h"

namespace strida::reference {
namespace {

bool IsSmaller(DType type, Scalar a, Scalar b) {
  if (!IsFloat(type))
    return IsUnsigned(type) ? static_cast<uint64_t>(a.bits) < static_cast<uint64_t>(b.bits) : a.bits < b.bits;
  return std::isnan(b.real()) ? !std::isnan(a.real()) : a.real() < b.real();
}

// Fills k places with the first k of the numbers below `count`, by a total order. It is a heap sort in those places,
// because a backend may not allocate as it runs.
template <typename Get, typename Set, typename Before>
void SelectInOrder(int64_t count, int64_t k, const Get& get, const Set& set, const Before& before) {
  // Puts `item` into the heap of `size`, at or below the vacant place `at`. The root is the one that comes last.
  const auto sink = [&](int64_t item, int64_t at, int64_t size) {
    for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
      if (child + 1 < size && before(get(child), get(child + 1))) ++child;
      if (!before(item, get(child))) break;
      set(at, get(child));
    }
    set(at, item);
  };
  for (int64_t i = k - 1; i >= 0; --i) sink(i, i, k);
  for (int64_t i = k; i < count; ++i) {
    if (before(i, get(0))) sink(i, 0, k);
  }
  for (int64_t size = k - 1; size > 0; --size) {
    const int64_t item = get(size);
    set(size, get(0));
    sink(item, 0, size);
  }
}

}  // namespace

Status Compute(const Sort& sort, const Operands& operands) {
  const Elements x = operands.input(0);
  const Elements y = operands.output();
  for (const Dims& start : Indices(With(x.sizes(), sort.axis, 1))) {
    const std::byte* from = x.At(start);
    std::byte* to = y.At(start);
    const auto value = [&](int64_t i) { return Load(x.type(), from + i * x.stride_bytes(sort.axis)); };
    const auto get = [&](int64_t i) { return Load(y.type(), to + i * y.stride_bytes(sort.axis)).bits; };
    const auto set = [&](int64_t i, int64_t index) { Store(y.type(), to + i * y.stride_bytes(sort.axis), {index}); };
    const auto before = [&](int64_t i, int64_t j) {
      const Scalar a = value(sort.descending ? j : i);
      const Scalar b = value(sort.descending ? i : j);
      return IsSmaller(x.type(), a, b) || (i < j && !IsSmaller(x.type(), b, a));
    };
    SelectInOrder(x.sizes()[sort.axis], y.sizes()[sort.axis], get, set, before);
  }
  return {};
}

}  // namespace strida::reference
