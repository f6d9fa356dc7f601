#include "core/layout.h"

namespace strida {

Status CheckShape(std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) {
    return InvalidArgument("a tensor of rank {} exceeds the limit of {} axes", shape.size(), kMaxRank);
  }
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) return InvalidArgument("shape [{}] has a negative size", Join(shape));
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kMaxElements)
      return InvalidArgument("shape [{}] has more than 2^48 elements", Join(shape));
  }
  if (sizeof(size_t) == 4 && count >= 1 << 28) {  // Its bytes might not fit in a size_t.
    return OutOfMemory("a tensor of {} elements is too large for a 32-bit process; use smaller inputs", count);
  }
  return {};
}

Layout Layout::Dense(std::span<const int64_t> shape) {
  Layout layout;
  layout.SetDense(shape);
  return layout;
}

void Layout::SetDense(std::span<const int64_t> shape) {
  offset = 0;
  if (shape.data() != sizes.data()) sizes.assign(shape.begin(), shape.end());
  strides.clear();
  strides.resize(rank(), 1);
  for (int a = rank() - 1; a > 0; --a) strides[a - 1] = strides[a] * shape[a];
}

bool Layout::IsDense() const {
  int64_t expected = 1;
  for (int a = rank() - 1; a >= 0; --a) {
    if (sizes[a] != 1 && strides[a] != expected) return false;
    expected *= sizes[a];
  }
  return true;
}

int64_t Layout::begin() const {
  int64_t address = offset;
  for (int a = 0; a < rank(); ++a) address += (sizes[a] - 1) * std::min<int64_t>(strides[a], 0);
  return address;
}

int64_t Layout::end() const {
  int64_t address = offset;
  for (int a = 0; a < rank(); ++a) address += (sizes[a] - 1) * std::max<int64_t>(strides[a], 0);
  return address + 1;
}

Axes Inverse(const Axes& order) {
  Axes places(order.size());
  for (int i = 0; i < order.size(); ++i) places[order[i]] = i;
  return places;
}

Layout Permuted(const Layout& layout, const Axes& order) {
  Layout result{.offset = layout.offset};
  for (const int axis : order) {
    result.sizes.push_back(layout.sizes[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

std::string ToString(const Layout& layout) {
  return Format("{} at {} by {}", layout.sizes, layout.offset, layout.strides);
}

}  // namespace strida
