#include "gpu/sheet.h"

#include <bit>

namespace strida::gpu {

bool Sheet::IsAligned() const {
  for (int a = 0; a < rows.rank(); ++a) {
    if (rows.sizes[a] > 1 && rows.strides[a] % 4 != 0) return false;
  }
  return step == 1 && columns % 4 == 0 && rows.offset % 4 == 0;
}

Sheet ByAxis(const Placed& tensor, int column_axis) {
  Sheet sheet{tensor.buffer, tensor.type, tensor.layout, tensor.layout.sizes[column_axis],
              tensor.layout.strides[column_axis]};
  sheet.rows.sizes.Erase(column_axis);
  sheet.rows.strides.Erase(column_axis);
  if (sheet.columns == 1) sheet.step = 0;
  return sheet;
}

Layout Walked(const Layout& layout, const Walker& walker, int operand) {
  Layout walked{.offset = layout.offset};
  for (int a = 0; a < walker.rank(); ++a) {
    walked.sizes.push_back(walker.size(a));
    walked.strides.push_back(walker.stride(operand, a));
  }
  return walked;
}

Sheet ByWalk(const Placed& tensor, const Walker& walker, int operand) {
  return ByAxis({tensor.buffer, tensor.type, Walked(tensor.layout, walker, operand)}, walker.rank() - 1);
}

Sheet ByElement(const Placed& tensor) { return {tensor.buffer, tensor.type, tensor.layout}; }

Layout Select(const Layout& layout, int first, int end) {
  return {layout.offset, Dims(layout.sizes.begin() + first, layout.sizes.begin() + end),
          Dims(layout.strides.begin() + first, layout.strides.begin() + end)};
}

int TypeCode(DType type) {
  return SizeOf(type) + (IsFloat(type) ? kReal : type == DType::kBool ? kTruth : IsUnsigned(type) ? 0 : kSigned);
}

std::array<uint, 2> ValueWords(DType type, Scalar value) {
  if (IsFloat(type)) return {std::bit_cast<uint>(static_cast<float>(value.real())), 0};
  return {static_cast<uint>(value.bits), static_cast<uint>(value.bits >> 32)};
}

Divisor MakeDivisor(int64_t size) {
  const auto divisor = static_cast<uint64_t>(size);
  const auto shift = static_cast<int>(std::bit_width(divisor - 1));
  return {static_cast<uint>((((uint64_t{1} << shift) - divisor) << 32) / divisor + 1), shift, static_cast<int>(size)};
}

Grid MakeGrid(int64_t rows, int64_t columns, int width) {
  return {MakeDivisor(CeilDiv(columns, width)), static_cast<int>(rows), static_cast<int>(columns), width};
}

// A step along an outer axis adds its stride and takes back a whole turn of the one inside it. The sums wrap.
Addressing::Addressing(const Layout& first, const Layout* second) {
  const Walker walker(std::array{&first, second != nullptr ? second : &first}, Walker::Order::kIndex);
  strides = {static_cast<int>(walker.inner_stride(0)), static_cast<int>(walker.inner_stride(1))};
  for (int a = walker.rank() - 1; a > 0; --a) {
    const Divisor divisor = MakeDivisor(walker.size(a));
    const auto carry = [&](int k) {
      return static_cast<uint>(walker.stride(k, a - 1) - walker.size(a) * walker.stride(k, a));
    };
    axes.push_back({divisor.magic, static_cast<uint>(divisor.shift), carry(0), carry(1)});
  }
}

}  // namespace strida::gpu
