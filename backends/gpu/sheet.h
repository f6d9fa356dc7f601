#pragma once

#include <array>
#include <cstdint>

#include "core/arithmetic.h"
#include "gpu/params.h"
#include "gpu/placed.h"
#include "program/scalar.h"
#include "region/walker.h"

// Tensors as the shaders see them: rows of columns.
namespace strida::gpu {

// The least power of two that covers `count`, but no more than `most`.
constexpr int LanesFor(int64_t count, int most) {
  int lanes = 1;
  while (lanes < count && lanes < most) lanes *= 2;
  return lanes;
}

// A tensor whose one axis is its columns. Its rows are the others, in row-major order.
struct Sheet {
  const Buffer* buffer = nullptr;
  DType type = DType::kUnknown;
  Layout rows;
  int64_t columns = 1;
  int64_t step = 0;

  // Whether each row is whole vectors of four.
  bool IsAligned() const;
};

Sheet ByAxis(const Placed& tensor, int column_axis);
// With the walk's axes, of which the innermost is the columns. `tensor` is that operand of it.
Sheet ByWalk(const Placed& tensor, const Walker& walker, int operand);
// With one column.
Sheet ByElement(const Placed& tensor);

// With the walk's axes. `layout` is that operand of it.
Layout Walked(const Layout& layout, const Walker& walker, int operand);
// The axes from `first` up to `end`.
Layout Select(const Layout& layout, int first, int end);

// The shaders' number for a type.
int TypeCode(DType type);
// The two words in which shaders hold a value.
std::array<uint, 2> ValueWords(DType type, Scalar value);

Divisor MakeDivisor(int64_t size);
Grid MakeGrid(int64_t rows, int64_t columns, int width);

// What finds the addresses of row-major positions in one or two layouts of equal sizes, by the formula of Matrix.
struct Addressing {
  explicit Addressing(const Layout& first, const Layout* second = nullptr);

  std::array<int, 2> strides{};
  SmallVector<std::array<uint, 4>, kMaxRank> axes;
};

}  // namespace strida::gpu
