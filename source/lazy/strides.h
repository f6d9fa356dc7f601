// Arithmetic on layouts, by PyTorch's rules.
#pragma once

#include <optional>
#include <span>

#include "core/layout.h"

namespace strida::lazy {

// A negative axis counts from the end. A tensor of rank 0 has the axes of one of rank 1.
Result<int> ToAxis(int64_t axis, int rank);
// Also refuses an axis that is named twice.
Result<Axes> ToAxes(std::span<const int64_t> axes, int rank);
Result<Dims> BroadcastShapes(const Dims& a, const Dims& b);

// Row-major. An axis of size 0 takes the room of one index.
Layout Contiguous(std::span<const int64_t> shape);
inline bool IsContiguous(const Layout& layout) { return layout.count() == 0 || layout.IsDense(); }

// Prepends axes of size 1.
Layout WithRank(Layout layout, int rank);
// The layout must broadcast to the shape.
Layout Broadcast(const Layout& layout, const Dims& shape);
// The same elements in the same order under a shape that has as many, if strides can express that.
std::optional<Layout> Reshaped(const Layout& layout, const Dims& shape);

// The axes of `shape` from the outermost in memory to the innermost. For each pair, the first of the layouts that tells
// them apart decides. The layouts broadcast to the shape, and axes of size 1 keep their places.
Axes MemoryOrder(const Dims& shape, std::span<const Layout* const> layouts);
Axes MemoryOrder(const Layout& layout);

// Whether two indices have one address.
bool OverlapsItself(const Layout& layout);
// Whether both list the same addresses in the same order, going by their strides alone.
bool SameElements(const Layout& a, const Layout& b);

}  // namespace strida::lazy
