#include "lazy/strides.h"

#include <algorithm>
#include <vector>

#include "region/view.h"
#include "region/walker.h"

namespace strida::lazy {
namespace {

// Positive if axis a lies outside the later axis b, negative if inside, and zero if no layout tells.
int CompareAxes(const Dims& shape, std::span<const Layout* const> layouts, int a, int b) {
  for (const Layout* layout : layouts) {
    const auto stride = [&](int axis) {
      const int own = axis - shape.size() + layout->rank();
      return own < 0 || layout->sizes[own] != shape[axis] ? 0 : std::abs(layout->strides[own]);
    };
    if (stride(a) == 0 || stride(b) == 0) continue;
    if (stride(a) != stride(b)) return stride(a) > stride(b) ? 1 : -1;
    if (shape[a] < shape[b]) return -1;
  }
  return 0;
}

// Without axes of size 1, and with those joined that continue one another.
Layout Coalesced(const Layout& layout) {
  Layout result{.offset = layout.offset};
  for (int a = 0; a < layout.rank(); ++a) {
    if (layout.sizes[a] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == layout.sizes[a] * layout.strides[a]) {
      result.sizes.back() *= layout.sizes[a];
      result.strides.back() = layout.strides[a];
    } else {
      result.sizes.push_back(layout.sizes[a]);
      result.strides.push_back(layout.strides[a]);
    }
  }
  return result;
}

}  // namespace

Result<int> ToAxis(int64_t axis, int rank) {
  const int count = std::max(rank, 1);
  if (axis >= -count && axis < count) return static_cast<int>(axis < 0 ? axis + count : axis);
  return InvalidArgument("axis {} is out of range; use one in [{}, {}]", axis, -count, count - 1);
}

Result<Axes> ToAxes(std::span<const int64_t> axes, int rank) {
  Axes result;
  for (const int64_t given : axes) {
    STRIDA_ASSIGN(const int axis, ToAxis(given, rank));
    if (std::count(result.begin(), result.end(), axis) > 0) {
      return InvalidArgument("[{}] names axis {} twice", Join(axes), axis);
    }
    result.push_back(axis);
  }
  return result;
}

Result<Dims> BroadcastShapes(const Dims& a, const Dims& b) {
  Dims shape = a.size() >= b.size() ? a : b;
  const Dims& other = a.size() >= b.size() ? b : a;
  for (int i = 0; i < other.size(); ++i) {
    int64_t& size = shape[shape.size() - other.size() + i];
    if (size == 1) size = other[i];
    if (other[i] != size && other[i] != 1) {
      return InvalidArgument("shapes {} and {} do not broadcast: from the end, sizes must be equal or 1", a, b);
    }
  }
  STRIDA_TRY(CheckShape(shape));
  return shape;
}

Layout Contiguous(std::span<const int64_t> shape) {
  Layout layout{.sizes = {shape.begin(), shape.end()}, .strides = Dims(static_cast<int>(shape.size()), 1)};
  for (int a = layout.rank() - 1; a > 0; --a)
    layout.strides[a - 1] = layout.strides[a] * std::max<int64_t>(shape[a], 1);
  return layout;
}

Layout WithRank(Layout layout, int rank) {
  while (layout.rank() < rank) {
    layout.sizes.Insert(0, 1);
    layout.strides.Insert(0, 0);
  }
  return layout;
}

Layout Broadcast(const Layout& layout, const Dims& shape) {
  Layout result = WithRank(layout, shape.size());
  for (int a = 0; a < shape.size(); ++a) {
    if (std::exchange(result.sizes[a], shape[a]) != shape[a]) result.strides[a] = 0;
  }
  return result;
}

std::optional<Layout> Reshaped(const Layout& layout, const Dims& shape) {
  if (IsContiguous(layout)) {
    Layout result = Contiguous(shape);
    result.offset = layout.offset;
    return result;
  }
  const std::optional<View> view = View::Of(layout).Reshape(ToShape(shape));
  return view ? std::optional(view->Now()) : std::nullopt;
}

Axes MemoryOrder(const Dims& shape, std::span<const Layout* const> layouts) {
  const int rank = shape.size();
  Axes sorted;  // Innermost first. As in PyTorch, axes of size 1 take part, and may move others.
  for (int axis = rank - 1; axis >= 0; --axis) {
    sorted.push_back(axis);
    // Some pairs have no order, so the new axis looks past those for one that it belongs inside of.
    for (int moving = sorted.size() - 1, other = moving - 1; other >= 0; --other) {
      const int outside = CompareAxes(shape, layouts, axis, sorted[other]);
      if (outside > 0) break;
      if (outside < 0) std::swap(sorted[std::exchange(moving, other)], sorted[other]);
    }
  }
  Axes order = AllAxes(rank);
  for (int axis = rank - 1, next = 0; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    while (shape[sorted[next]] == 1) ++next;
    order[axis] = sorted[next++];
  }
  return order;
}

Axes MemoryOrder(const Layout& layout) { return MemoryOrder(layout.sizes, std::array{&layout}); }

bool OverlapsItself(const Layout& layout) {
  if (layout.count() <= 1 || layout.IsDense()) return false;
  const int64_t begin = layout.begin();
  if (layout.count() > layout.end() - begin) return true;
  Layout sorted = Coalesced(Permuted(layout, MemoryOrder(layout)));
  for (int64_t& stride : sorted.strides) stride = std::abs(stride);
  if (std::count(sorted.strides.begin(), sorted.strides.end(), 0) > 0) return true;
  if (View::Of(sorted).IsNested()) return false;
  // Axes that interleave may still miss each other, as [2, 3] by [3, 2] do.
  if (layout.count() * 64 < layout.end() - begin) {
    std::vector<int64_t> addresses;
    Walker(std::array{&layout}).ForEach(0, layout.count(), [&](const Walker::Offsets& at) {
      addresses.push_back(at[0]);
    });
    std::sort(addresses.begin(), addresses.end());
    return std::adjacent_find(addresses.begin(), addresses.end()) != addresses.end();
  }
  std::vector<bool> seen(layout.end() - begin);
  bool twice = false;
  Walker(std::array{&layout}).ForEach(0, layout.count(), [&](const Walker::Offsets& at) {
    twice = twice || seen[at[0] - begin];
    seen[at[0] - begin] = true;
  });
  return twice;
}

bool SameElements(const Layout& a, const Layout& b) { return Coalesced(a) == Coalesced(b); }

}  // namespace strida::lazy
