#include "region/region.h"

namespace strida {
namespace {

void EraseAxis(Region& region, int axis) {
  for (View* view : {&region.from, &region.to}) {
    view->sizes.Erase(axis);
    view->strides.Erase(axis);
  }
}

// In place, unlike View::WithAxis, since every region passes through here.
void InsertAxis(Region& region, int axis, Extent size, int64_t from_stride, int64_t to_stride) {
  region.from.sizes.Insert(axis, size);
  region.from.strides.Insert(axis, from_stride);
  region.to.sizes.Insert(axis, size);
  region.to.strides.Insert(axis, to_stride);
}

// Removes the axis that has these strides and returns its size, or 1 if there is none.
Extent TakeAxis(Region& region, int64_t from_stride, int64_t to_stride) {
  for (int a = 0; a < region.to.rank(); ++a) {
    if (region.from.strides[a] != from_stride || region.to.strides[a] != to_stride) continue;
    const Extent size = region.to.sizes[a];
    EraseAxis(region, a);
    return size;
  }
  return 1;
}

// One region for both, if `second` continues `first` along an axis with these strides.
std::optional<Region> JoinAlong(Region first, Region second, int64_t from_stride, int64_t to_stride) {
  const Extent count = TakeAxis(first, from_stride, to_stride);
  const Extent more = TakeAxis(second, from_stride, to_stride);
  const bool continues = first.from.strides == second.from.strides && first.to.strides == second.to.strides &&
                         Identical(first.to.sizes, second.to.sizes) &&
                         second.from.offset.Identical(first.from.offset + count * from_stride) &&
                         second.to.offset.Identical(first.to.offset + count * to_stride);
  if (!continues) return std::nullopt;
  InsertAxis(first, 0, count + more, from_stride, to_stride);
  Region joined = Simplify(first);
  if (joined.to.rank() > kMaxRank || !joined.to.IsNested()) return std::nullopt;
  return joined;
}

std::optional<Region> Join(const Region& a, const Region& b) {
  if (a.source != b.source) return std::nullopt;
  const bool in_order = a.to.offset.Now() < b.to.offset.Now();
  const Region& first = in_order ? a : b;
  const Region& second = in_order ? b : a;
  for (const Region* region : {&first, &second}) {
    for (int axis = 0; axis < region->to.rank(); ++axis) {
      if (auto joined = JoinAlong(first, second, region->from.strides[axis], region->to.strides[axis])) return joined;
    }
  }
  return JoinAlong(first, second, second.from.offset.Now() - first.from.offset.Now(),
                   second.to.offset.Now() - first.to.offset.Now());
}

}  // namespace

Region Simplify(const Region& region) {
  Region result{.source = region.source, .from = {.offset = region.from.offset}, .to = {.offset = region.to.offset}};
  for (int a = 0; a < region.to.rank(); ++a) {
    const Extent size = region.to.sizes[a];
    if (size.Identical(1)) continue;
    const int64_t sign = region.to.strides[a] < 0 ? -1 : 1;
    if (sign < 0) {
      result.from.offset += (size - 1) * region.from.strides[a];
      result.to.offset += (size - 1) * region.to.strides[a];
    }
    const int64_t to_stride = sign * region.to.strides[a];
    int place = result.to.rank();
    while (place > 0 && result.to.strides[place - 1] < to_stride) --place;
    InsertAxis(result, place, size, sign * region.from.strides[a], to_stride);
  }
  for (int a = result.to.rank() - 1; a > 0; --a) {
    const Extent size = result.to.sizes[a];
    const auto continues = [&](const View& view) { return (size * view.strides[a]).Identical(view.strides[a - 1]); };
    if (!continues(result.to) || !continues(result.from)) continue;
    result.from.sizes[a] = result.to.sizes[a] = size * result.to.sizes[a - 1];
    EraseAxis(result, a - 1);
  }
  return result;
}

void Merge(std::vector<Region>& regions) {
  size_t kept = 0;
  for (const Region& region : regions) {
    if (IsEmpty(region.to.sizes)) continue;
    Region current = Simplify(region);
    for (; kept > 0; --kept) {
      const std::optional<Region> joined = Join(regions[kept - 1], current);
      if (!joined) break;
      current = *joined;
    }
    regions[kept++] = current;
  }
  regions.resize(kept);
}

}  // namespace strida
