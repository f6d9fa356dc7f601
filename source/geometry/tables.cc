#include "geometry/tables.h"

#include "geometry/views.h"

namespace strida {

Status CheckTableSize(Extent count) {
  constexpr int64_t kMaxTableSize = int64_t{1} << 28;
  if (count <= kMaxTableSize) return {};
  return Unsupported("it needs a table of {} elements, and the limit is 2^28; check the sizes that it is given", count);
}

Result<Value> Tabulate(Program& program, DType type, const Dims& shape, const std::function<Scalar(int64_t)>& element) {
  STRIDA_TRY(CheckTableSize(ElementCount(ToShape(shape))));
  STRIDA_ASSIGN(const Tensor table, Tensor::Allocate(type, shape));
  const int64_t count = table.count();
  constexpr int64_t kBatch = 1 << 16;
  for (int64_t i = 0; i < count; ++i) {
    if (i % kBatch == 0) STRIDA_TRY(program.Spend(i == 0 ? count : 0));
    Store(type, table.data() + i * SizeOf(type), element(i));
  }
  return program.AddConstant(table);
}

Result<Value> Iota(Program& program, Extent count) {
  STRIDA_ASSIGN(const Value table,
                Tabulate(program, DType::kInt64, {count.Capacity()}, [](int64_t i) { return Scalar{i}; }));
  return Narrow(table, 0, 0, count);
}

}  // namespace strida
