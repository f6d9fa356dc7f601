#include "gpu/pieces.h"

namespace strida::gpu {

Pieces::Pieces(const Dims& sizes, int64_t most) : axis_(sizes.size() - 1), length_(std::max<int64_t>(most, 1)) {
  while (axis_ >= 0 && sizes[axis_] <= length_) length_ /= sizes[axis_--];
  for (int a = 0; a <= axis_; ++a) count_ *= a == axis_ ? CeilDiv(sizes[a], length_) : sizes[a];
}

Layout Pieces::Cut(Layout layout, int64_t piece) const {
  for (int a = axis_; a >= 0; --a) {
    const int64_t length = a == axis_ ? length_ : 1;
    const int64_t across = CeilDiv(layout.sizes[a], length);
    const int64_t first = piece % across * length;
    piece /= across;
    layout.offset += first * layout.strides[a];
    layout.sizes[a] = std::min(length, layout.sizes[a] - first);
  }
  return layout;
}

}  // namespace strida::gpu
