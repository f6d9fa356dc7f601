#include "region/view.h"

#include <numeric>

namespace strida {

Dims Pin(const Shape& shape) {
  Dims sizes;
  for (const Extent size : shape) sizes.push_back(size.Pin());
  return sizes;
}

Dims Now(const Shape& shape) {
  Dims sizes;
  SetToNow(sizes, shape);
  return sizes;
}

void SetToNow(Dims& sizes, const Shape& shape) {
  sizes.resize(shape.size());
  for (int a = 0; a < shape.size(); ++a) sizes[a] = shape[a].Now();
}

Extent ElementCount(const Shape& shape) {
  Extent count = 1;
  for (const Extent size : shape) count *= size;
  return count;
}

bool Varies(std::span<const Extent> extents) {
  return std::any_of(extents.begin(), extents.end(), [](Extent extent) { return extent.varies(); });
}

bool IsEmpty(const Shape& shape) {
  return std::any_of(shape.begin(), shape.end(), [](Extent size) { return size <= 0; });
}

bool Identical(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](Extent x, Extent y) { return x.Identical(y); });
}

Status CheckShape(const Shape& shape) {
  STRIDA_TRY(CheckShape(Now(shape)));
  if (!Varies(shape)) return {};
  Dims capacities;
  for (const Extent size : shape) capacities.push_back(size >= 0 ? size.Capacity() : -1);
  return CheckShape(capacities);
}

Axes AllAxes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

View View::Dense(const Shape& shape) {
  View view{.sizes = shape, .strides = Dims(shape.size(), 1)};
  for (int a = shape.size() - 1; a > 0; --a)
    view.strides[a - 1] = (Extent(view.strides[a]) * shape[a].Capacity()).Pin();
  return view;
}

View View::Dense(const Shape& shape, const Axes& order) {
  Shape nested;
  for (const int axis : order) nested.push_back(shape[axis]);
  return Dense(nested).Permute(Inverse(order));
}

Span View::Addresses() const {
  Span span{offset, offset};
  for (int a = 0; a < rank(); ++a) (strides[a] < 0 ? span.first : span.last) += (sizes[a] - 1) * strides[a];
  return span;
}

bool View::IsNested() const {
  Extent reach = 0;
  for (int a = rank() - 1; a >= 0; --a) {
    if (strides[a] <= reach) return false;
    reach += (sizes[a] - 1) * strides[a];
  }
  return true;
}

View View::Narrow(int axis, Extent start, Extent count, int64_t step) const {
  View view = *this;
  view.offset += start * strides[axis];
  view.sizes[axis] = count;
  // With at most one index the step means nothing, and may be huge.
  if (count.varies() || count > 1) view.strides[axis] = (Extent(strides[axis]) * step).Pin();
  return view;
}

View View::WithAxis(int axis, Extent size, int64_t stride) const {
  View view = *this;
  view.sizes.Insert(axis, size);
  view.strides.Insert(axis, stride);
  return view;
}

View View::WithoutAxis(int axis) const {
  View view = *this;
  view.sizes.Erase(axis);
  view.strides.Erase(axis);
  return view;
}

View View::Permute(const Axes& order) const {
  View view{.offset = offset};
  for (const int axis : order) {
    view.sizes.push_back(sizes[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::Broadcast(const Shape& shape) const {
  View view{.offset = offset, .sizes = shape, .strides = Dims(shape.size())};
  const int added = shape.size() - rank();
  for (int a = 0; a < rank(); ++a) {
    if (sizes[a].Identical(1) && shape[added + a].varies()) continue;
    if (sizes[a] == shape[added + a]) view.strides[added + a] = strides[a];
  }
  return view;
}

View View::Split(int axis, int64_t inner) const {
  return Narrow(axis, 0, inner).WithAxis(axis, sizes[axis] / inner, strides[axis] * inner);
}

std::optional<View> View::Reshape(const Shape& shape) const {
  View view{.offset = offset, .sizes = shape, .strides = Dims(shape.size())};
  // From the innermost axis outward, each new axis is cut from a run of `left` elements that lie `stride` apart. The
  // run takes in the next old axis whenever it cannot supply the new one.
  Extent left = 1;
  int64_t stride = 1;
  int next = rank() - 1;
  for (int a = shape.size() - 1; a >= 0; --a) {
    const Extent size = shape[a];
    const auto supplies = [&] {
      if (size.varies() && !left.varies() && next >= 0) return false;
      if (left.varies() && !size.varies() && size != 1 && left.Now() < size.Now()) return false;
      return left % size == 0;
    };
    while (!supplies()) {
      if (next < 0) return std::nullopt;
      const int old = next--;
      if (sizes[old].Identical(1)) continue;
      if (left.Identical(1) || left * stride != strides[old]) {
        if (!left.Identical(1) && sizes[old] == 1) continue;
        if (left != 1) return std::nullopt;
        left = 1;
        stride = strides[old];
      }
      left *= sizes[old];
    }
    view.strides[a] = stride;
    left = left / size;
    if (!left.Identical(1)) stride *= size.Pin();
  }
  return view;
}

std::string ToString(const View& view) { return ToString(view.Now()); }

}  // namespace strida
