// The layouts of views, with PyTorch's checks. They need no lock.
#pragma once

#include "lazy/strides.h"

namespace strida::lazy {

using Integers = std::span<const int64_t>;

// The shape that `requested` means for as many elements as `from` has. It may hold one -1.
Result<Dims> InferShape(const Dims& from, Integers requested);
Status CannotView(const Layout& layout, const Dims& shape);

Result<Layout> Narrow(const Layout& layout, int64_t axis, int64_t start, int64_t length);
Result<Layout> Select(const Layout& layout, int64_t axis, int64_t index);
Result<Layout> Slice(const Layout& layout, int64_t axis, int64_t start, int64_t stop, int64_t step);
Result<Layout> Permute(const Layout& layout, Integers axes);
Result<Layout> Transpose(const Layout& layout, int64_t axis0, int64_t axis1);
Result<Layout> Squeeze(const Layout& layout, Integers axes);
Result<Layout> Unsqueeze(const Layout& layout, int64_t axis);
Result<Layout> Expand(const Layout& layout, Integers shape);
Result<Layout> Diagonal(const Layout& layout, int64_t offset, int64_t axis0, int64_t axis1);
Result<Layout> AsStrided(int64_t storage_size, Integers shape, Integers strides, int64_t offset);

}  // namespace strida::lazy
