#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "region/view.h"

namespace strida::test {

// Every address, in row-major order, by plain indexing.
inline std::vector<int64_t> Addresses(const Layout& layout) {
  std::vector<int64_t> addresses{layout.offset};
  for (int a = 0; a < layout.rank(); ++a) {
    std::vector<int64_t> next;
    for (const int64_t address : addresses) {
      for (int64_t i = 0; i < layout.sizes[a]; ++i) next.push_back(address + i * layout.strides[a]);
    }
    addresses = next;
  }
  return addresses;
}

class RandomViews {
 public:
  explicit RandomViews(uint64_t seed) : random_(seed) {}

  int Between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  Shape AnyShape() {
    Shape shape;
    for (int rank = Between(1, 4); rank > 0; --rank) shape.push_back(Between(1, 6));
    return shape;
  }

  // Another shape with as many elements.
  Shape Refactor(int64_t count) {
    Shape shape;
    for (int parts = Between(0, 4); parts > 0; --parts) {
      int64_t factor = Between(1, 8);
      while (count % factor != 0) --factor;
      shape.push_back(factor);
      count /= factor;
    }
    shape.Insert(Between(0, shape.size()), count);
    return shape;
  }

  View Permuted(const View& view) {
    Axes order = AllAxes(view.rank());
    for (int a = 1; a < order.size(); ++a) std::swap(order[a], order[Between(0, a)]);
    return view.Permute(order);
  }

  // Permuted, sliced, reversed and broadcast. The view's sizes must be constants.
  View Scrambled(View view) {
    for (int a = 0; a < view.rank(); ++a) {
      if (Between(0, 1) == 0) continue;
      const auto size = static_cast<int>(view.sizes[a].Pin());
      const int start = Between(0, size - 1);
      const int step = Between(-2, 3);
      const int room = step == 0 ? 3 : step > 0 ? (size - 1 - start) / step + 1 : start / -step + 1;
      view = view.Narrow(a, start, Between(1, room), step);
    }
    return Permuted(view);
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace strida::test
