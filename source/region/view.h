#pragma once

#include <optional>

#include "core/layout.h"
#include "region/extent.h"

namespace strida {

using Shape = SmallVector<Extent, 6>;

inline Shape ToShape(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }
// The plain sizes, with the guards of Extent::Pin.
Dims Pin(const Shape& shape);
// The sizes in this run, with no guard.
Dims Now(const Shape& shape);
// The same into a list that exists, which does not allocate once it has had the rank.
void SetToNow(Dims& sizes, const Shape& shape);
Extent ElementCount(const Shape& shape);
bool Varies(std::span<const Extent> extents);
bool IsEmpty(const Shape& shape);
// Whether the shapes are equal for all values of the symbols. It records no guard.
bool Identical(const Shape& a, const Shape& b);
Status CheckShape(const Shape& shape);

// A range of addresses, with both ends.
struct Span {
  Extent first;
  Extent last;
};

// One affine map from indices to addresses, in elements. It is a Layout whose offset and sizes may vary between
// runs; its strides never do. A view owns nothing, and each operation returns a new one.
struct View {
  Extent offset;
  Shape sizes;
  Dims strides;

  // Row-major. A size that varies takes the room of its capacity.
  static View Dense(const Shape& shape);
  // The same with the axes nested in `order`, outermost first.
  static View Dense(const Shape& shape, const Axes& order);
  static View Of(const Layout& layout) { return {layout.offset, ToShape(layout.sizes), layout.strides}; }

  int rank() const { return sizes.size(); }
  bool varies() const { return offset.varies() || Varies(sizes); }
  Layout Now() const { return {offset.Now(), strida::Now(sizes), strides}; }

  // Of a view that is not empty.
  Span Addresses() const;
  // Whether each stride is positive and steps over all the later axes, as in any slice of a dense view.
  bool IsNested() const;

  // Indices start, start + step, ... of one axis. The step may be zero or negative.
  View Narrow(int axis, Extent start, Extent count, int64_t step = 1) const;
  View WithAxis(int axis, Extent size, int64_t stride = 0) const;
  // Index 0 of an axis, which is dropped.
  View WithoutAxis(int axis) const;
  // Axis a of the result is axis order[a].
  View Permute(const Axes& order) const;
  // Repeats the axes of size 1, and adds leading ones, to reach `shape`.
  View Broadcast(const Shape& shape) const;
  // Turns an axis into [size / inner, inner]. `inner` must divide its size.
  View Split(int axis, int64_t inner) const;
  // The same elements in the same order under another shape, if strides can express that. It must not be empty.
  std::optional<View> Reshape(const Shape& shape) const;
};

// 0, 1, ..., rank - 1.
Axes AllAxes(int rank);

std::string ToString(const View& view);

}  // namespace strida
