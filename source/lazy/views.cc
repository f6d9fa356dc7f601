#include "lazy/views.h"

#include <algorithm>

#include "program/primitive.h"
#include "region/view.h"

namespace strida::lazy {
namespace {

Result<int> ToRealAxis(const Layout& layout, int64_t axis) {
  if (layout.rank() == 0) return InvalidArgument("a tensor of rank 0 has no axis to index; use item or unsqueeze");
  return ToAxis(axis, layout.rank());
}

Status CheckRank(size_t rank) {
  if (rank <= kMaxRank) return {};
  return InvalidArgument("the result would have rank {}, and the limit is {} axes; join some axes", rank, kMaxRank);
}

void EraseAxis(Layout& layout, int axis) {
  layout.sizes.Erase(axis);
  layout.strides.Erase(axis);
}

}  // namespace

Result<Dims> InferShape(const Dims& from, Integers requested) {
  STRIDA_TRY(CheckRank(requested.size()));
  Dims shape(requested.begin(), requested.end());
  int64_t* inferred = nullptr;
  for (int64_t& size : shape) {
    if (size < -1)
      return InvalidArgument("shape [{}] has the invalid size {}; none may be below -1", Join(requested), size);
    if (size != -1) continue;
    if (inferred != nullptr)
      return InvalidArgument("shape [{}] has more than one -1; only one size can be inferred", Join(requested));
    inferred = &size;
    size = 1;
  }
  STRIDA_TRY(CheckShape(shape));
  const int64_t known = ElementCount(shape);
  const int64_t count = ElementCount(from);
  if (inferred != nullptr && known == 0) {
    return InvalidArgument("the -1 in shape [{}] is ambiguous beside a size of zero; give the size", Join(requested));
  }
  if (inferred != nullptr ? count % known != 0 : count != known) {
    return InvalidArgument("shape [{}] cannot hold the {} elements of a tensor of shape {}; keep the element count",
                           Join(requested), count, from);
  }
  if (inferred != nullptr) *inferred = count / known;
  return shape;
}

Status CannotView(const Layout& layout, const Dims& shape) {
  return InvalidArgument("no strides can show a tensor of shape {} and strides {} as {}; use reshape, which copies",
                         layout.sizes, layout.strides, shape);
}

Result<Layout> Narrow(const Layout& layout, int64_t axis, int64_t start, int64_t length) {
  STRIDA_ASSIGN(const int along, ToRealAxis(layout, axis));
  const int64_t size = layout.sizes[along];
  const int64_t first = start < 0 ? start + size : start;
  if (first < 0 || first > size || length < 0 || length > size - first) {
    return InvalidArgument("{} indices from {} on are out of range for axis {}, which has size {}", length, start,
                           along, size);
  }
  return Slice(layout, along, first, first + length, 1);
}

Result<Layout> Select(const Layout& layout, int64_t axis, int64_t index) {
  STRIDA_ASSIGN(const int along, ToRealAxis(layout, axis));
  const int64_t size = layout.sizes[along];
  if (index < -size || index >= size) return IndexOutOfRange(index, along, size);
  Layout view = layout;
  view.offset += (index < 0 ? index + size : index) * layout.strides[along];
  EraseAxis(view, along);
  return view;
}

Result<Layout> Slice(const Layout& layout, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  STRIDA_ASSIGN(const int along, ToRealAxis(layout, axis));
  if (step <= 0) return InvalidArgument("the step is {}, but must be positive; use flip to reverse an axis", step);
  const int64_t size = layout.sizes[along];
  const auto bound = [size](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  const int64_t first = bound(start);
  Layout view = layout;
  view.offset += first * layout.strides[along];
  view.sizes[along] = bound(stop) > first ? (bound(stop) - first - 1) / step + 1 : 0;
  // With at most one index the step means nothing, and may be huge.
  if (view.sizes[along] > 1) view.strides[along] *= step;
  return view;
}

Result<Layout> Permute(const Layout& layout, Integers axes) {
  if (std::ssize(axes) != layout.rank()) {
    return InvalidArgument("[{}] must name each of the tensor's {} axes once", Join(axes), layout.rank());
  }
  STRIDA_ASSIGN(const Axes order, ToAxes(axes, layout.rank()));
  return Permuted(layout, order);
}

Result<Layout> Transpose(const Layout& layout, int64_t axis0, int64_t axis1) {
  STRIDA_ASSIGN(const int a, ToAxis(axis0, layout.rank()));
  STRIDA_ASSIGN(const int b, ToAxis(axis1, layout.rank()));
  Layout view = layout;
  if (a == b) return view;
  std::swap(view.sizes[a], view.sizes[b]);
  std::swap(view.strides[a], view.strides[b]);
  return view;
}

Result<Layout> Squeeze(const Layout& layout, Integers axes) {
  STRIDA_ASSIGN(const Axes named, ToAxes(axes, layout.rank()));
  Layout view = layout;
  for (int a = layout.rank() - 1; a >= 0; --a) {
    if (layout.sizes[a] == 1 && (named.empty() || std::count(named.begin(), named.end(), a) > 0)) EraseAxis(view, a);
  }
  return view;
}

Result<Layout> Unsqueeze(const Layout& layout, int64_t axis) {
  STRIDA_TRY(CheckRank(layout.rank() + 1));
  STRIDA_ASSIGN(const int at, ToAxis(axis, layout.rank() + 1));
  Layout view = layout;
  view.sizes.Insert(at, 1);
  view.strides.Insert(at, at < layout.rank() ? layout.sizes[at] * layout.strides[at] : 1);
  return view;
}

Result<Layout> Expand(const Layout& layout, Integers shape) {
  STRIDA_TRY(CheckRank(shape.size()));
  Dims sizes(shape.begin(), shape.end());
  const int added = sizes.size() - layout.rank();
  bool fits = added >= 0;
  for (int a = 0; fits && a < layout.rank(); ++a) {
    if (sizes[added + a] == -1) sizes[added + a] = layout.sizes[a];
    fits = layout.sizes[a] == 1 || layout.sizes[a] == sizes[added + a];
  }
  if (!fits) {
    return InvalidArgument("shape {} cannot expand to [{}]: only sizes of 1 can change, and new axes go in front",
                           layout.sizes, Join(shape));
  }
  STRIDA_TRY(CheckShape(sizes));
  Layout view = Broadcast(layout, sizes);
  // The strides of axes of size 1 are PyTorch's, since they can decide the order of a result in memory.
  for (int a = view.rank() - 1; a >= 0 && layout.rank() > 0; --a) {
    if (sizes[a] == 1) view.strides[a] = a >= added ? layout.strides[a - added] : sizes[a + 1] * view.strides[a + 1];
  }
  return view;
}

Result<Layout> Diagonal(const Layout& layout, int64_t offset, int64_t axis0, int64_t axis1) {
  STRIDA_ASSIGN(const Axes axes, ToAxes(std::array{axis0, axis1}, layout.rank()));
  const int64_t shift = std::clamp(offset, -kMaxElements, kMaxElements);
  const int shifted = axes[shift >= 0 ? 1 : 0];
  const int other = axes[shift >= 0 ? 0 : 1];
  const int64_t length = std::clamp<int64_t>(layout.sizes[shifted] - std::abs(shift), 0, layout.sizes[other]);
  Layout view = layout;
  if (length > 0) view.offset += std::abs(shift) * layout.strides[shifted];
  EraseAxis(view, std::max(shifted, other));
  EraseAxis(view, std::min(shifted, other));
  view.sizes.push_back(length);
  view.strides.push_back(length > 1 ? layout.strides[shifted] + layout.strides[other] : 1);
  return view;
}

Result<Layout> AsStrided(int64_t storage_size, Integers shape, Integers strides, int64_t offset) {
  STRIDA_TRY(CheckRank(shape.size()));
  STRIDA_TRY(CheckShape(shape));
  const Layout view{offset, {shape.begin(), shape.end()}, {strides.begin(), strides.end()}};
  const auto is_negative = [](int64_t number) { return number < 0; };
  if (offset < 0 || std::any_of(strides.begin(), strides.end(), is_negative)) {
    return InvalidArgument("the strides {} and the offset {} must not be negative", view.strides, offset);
  }
  Extent reach = offset;  // It saturates, and covers axes that are empty too, so that later arithmetic is safe.
  for (int a = 0; a < view.rank(); ++a) reach += Extent(std::max<int64_t>(shape[a] - 1, 1)) * strides[a];
  if (reach > kMaxRank * kMaxElements || (view.count() > 0 && view.end() > storage_size)) {
    return InvalidArgument("shape {} with strides {} at offset {} is out of bounds for a storage of {} elements",
                           view.sizes, view.strides, offset, storage_size);
  }
  return view;
}

}  // namespace strida::lazy
