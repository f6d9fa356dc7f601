#include "cpu/packing.h"

#include "cpu/weight_cache.h"
#include "region/walker.h"

namespace strida::cpu {
namespace {

// Packing gives the source's pages back after each slab of about this many floats, so that it is never resident whole.
constexpr int64_t kSlabFloats = int64_t{1} << 19;

// A range of the last axis of rows, and a range of columns that starts at a panel.
struct Slab {
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

void PackSlab(Context& context, const Packing& packing, const Slab& slab, std::byte* base, float* packed) {
  const int row_axis = packing.source.rank() - 2;
  const int64_t row_stride = packing.source.strides[row_axis];
  const int64_t column_stride = packing.source.strides.back();
  const int64_t depth = packing.source.sizes[row_axis];
  const int64_t rows = packing.rows();
  const int64_t matrix_floats = packing.MatrixFloats(context.simd.lanes);
  Layout outer = packing.source;
  outer.sizes[row_axis] = outer.sizes.back() = 1;
  const Walker walker(std::array<const Layout*, 1>{&outer}, Walker::Order::kIndex);

  const int64_t taps = rows / depth;
  const int64_t panels = CeilDiv(slab.columns, packing.panel_columns);
  const auto pack = [&](int64_t matrix, int64_t column) {
    const int64_t columns = std::min(packing.panel_columns, packing.columns() - column);
    const int64_t width = RoundUp(columns, context.simd.lanes);
    int64_t next = matrix * matrix_floats + column * rows + slab.row * width;
    walker.ForEach(matrix * taps, (matrix + 1) * taps, [&](const Walker::Offsets& at) {
      float* from = Floats(base) + at[0] + slab.row * row_stride + column * column_stride;
      PackPanel(context, {Bytes(from), row_stride, column_stride}, slab.rows, columns, packed + next);
      next += depth * width;
    });
  };
  context.pool.ParallelFor(packing.matrices() * panels, Grain(taps * slab.rows * packing.panel_columns),
                           [&](int64_t begin, int64_t end, int /*thread*/) {
                             for (int64_t i = begin; i < end; ++i) {
                               pack(i / panels, slab.column + i % panels * packing.panel_columns);
                             }
                           });
}

Slab Whole(const Packing& packing) {
  return {.row = 0, .rows = packing.source.sizes[packing.source.rank() - 2], .column = 0, .columns = packing.columns()};
}

// Cuts slabs across whichever of the last two axes is outermost in memory.
void PackAndEvict(Context& context, const Packing& packing, const Buffer& constant, float* packed) {
  const Layout& source = packing.source;
  const bool by_rows = std::abs(source.strides[source.rank() - 2]) > std::abs(source.strides.back());
  const int axis = source.rank() - (by_rows ? 2 : 1);
  const int64_t size = source.sizes[axis];
  const int64_t step = RoundUp(CeilDiv(kSlabFloats, source.count() / size), 2 * packing.panel_columns);
  for (int64_t first = 0; first < size; first += step) {
    Layout part = source;
    part.offset += first * source.strides[axis];
    part.sizes[axis] = std::min(step, size - first);
    Slab slab = Whole(packing);
    (by_rows ? slab.row : slab.column) = first;
    (by_rows ? slab.rows : slab.columns) = part.sizes[axis];
    PackSlab(context, packing, slab, constant.host(), packed);
    constant.Evict(part.begin() * sizeof(float), (part.end() - part.begin()) * sizeof(float));
  }
}

size_t PackedBytes(const Context& context, const Packing& packing) {
  return packing.matrices() * packing.MatrixFloats(context.simd.lanes) * sizeof(float);
}

int64_t Taps(const Packing& packing) { return packing.rows() / packing.source.sizes[packing.source.rank() - 2]; }
int64_t Points(const Packing& packing) { return std::ssize(packing.tap_mixing) / Taps(packing); }

void MixTaps(Context& context, const Packing& packing, const float* packed, float* mixed) {
  const int64_t taps = Taps(packing);
  const int64_t points = Points(packing);
  const int64_t depth = packing.rows() / taps;
  const int64_t panels = CeilDiv(packing.columns(), packing.panel_columns);
  context.pool.ParallelFor(panels * points, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i / points * packing.panel_columns;
      const int64_t point = i % points;
      const int64_t floats =
          depth * RoundUp(std::min(packing.panel_columns, packing.columns() - column), context.simd.lanes);
      float* to = mixed + column * depth * points + point * floats;
      bool started = false;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const float share = packing.tap_mixing[point * taps + tap];
        if (share == 0) continue;
        context.simd.add_scaled(packed + column * depth * taps + tap * floats, share, std::exchange(started, true), to,
                                floats);
      }
    }
  });
}

// Goes a few panels at a time, so that the taps are never all in memory beside their mixtures.
Status PackAndMix(Context& context, const Packing& packing, const Buffer& constant, float* mixed) {
  const int64_t step = packing.panel_columns * context.pool.threads();
  Packing part = packing;
  part.source.sizes.back() = std::min(step, packing.columns());
  STRIDA_ASSIGN(const std::shared_ptr<Buffer> taps, AllocateHost(PackedBytes(context, part)));
  for (int64_t column = 0; column < packing.columns(); column += step) {
    part.source.offset = packing.source.offset + column * packing.source.strides.back();
    part.source.sizes.back() = std::min(step, packing.columns() - column);
    PackAndEvict(context, part, constant, Floats(taps->host()));
    MixTaps(context, part, Floats(taps->host()), mixed + column * packing.rows() / Taps(packing) * Points(packing));
  }
  return {};
}

Result<std::shared_ptr<Buffer>> PackConstant(Context& context, const Buffer& constant, const Packing& packing,
                                             HugeHeap& heap) {
  const size_t bytes = PackedBytes(context, packing);
  const bool mixes = !packing.tap_mixing.empty();
  STRIDA_ASSIGN(std::shared_ptr<Buffer> packed, heap.Allocate(mixes ? bytes / Taps(packing) * Points(packing) : bytes));
  if (mixes) {
    STRIDA_TRY(PackAndMix(context, packing, constant, Floats(packed->host())));
  } else {
    PackAndEvict(context, packing, constant, Floats(packed->host()));
  }
  // Reading one page maps its neighbours too, some of which had been given back.
  const Layout& source = packing.source;
  constant.Evict(source.begin() * sizeof(float), (source.end() - source.begin()) * sizeof(float));
  return packed;
}

}  // namespace

Packing PackingOfFilters(const Layout& weights, int64_t groups, int64_t panel_columns) {
  return {.source = FiltersAsMatrices(weights, groups), .matrix_axes = 1, .panel_columns = panel_columns};
}

void PackPanel(const Context& context, const Strided& from, int64_t rows, int64_t columns, float* to) {
  const int64_t width = RoundUp(columns, context.simd.lanes);
  if (width != columns) std::fill_n(to, rows * width, 0.0f);
  context.Copier(sizeof(float))(from, {Bytes(to), width, 1}, rows, columns);
}

Result<const float*> PackForOneRun(Context& context, const Packing& packing, std::byte* base) {
  STRIDA_TRY(context.shared.Reserve(PackedBytes(context, packing)));
  float* packed = Floats(context.shared.part(0));
  PackSlab(context, packing, Whole(packing), base, packed);
  return packed;
}

Result<std::shared_ptr<const float>> PackOnce(Context& context, const std::shared_ptr<Buffer>& constant,
                                              const Packing& packing) {
  const auto pack = [&](HugeHeap& heap) { return PackConstant(context, *constant, packing, heap); };
  const std::string name = Format("{} {} {} {} {}", context.simd.lanes, packing.source, packing.matrix_axes,
                                  packing.panel_columns, packing.tap_mixing.size());
  STRIDA_ASSIGN(const Packed packed, context.weights.Get({constant, name}, pack));
  return std::reinterpret_pointer_cast<const float>(packed);
}

Status PackedWeights::Prepare(Context& context, const Operand& weights, const Packing& packing) {
  if (!weights.constant) return {};
  layout_ = weights.layout;
  // A layout that varies need not make sense before the first run.
  const auto floats = static_cast<int64_t>(weights.constant->size() / sizeof(float));
  if (layout_.count() <= 0 || layout_.begin() < 0 || layout_.end() > floats) return {};
  STRIDA_ASSIGN(packed_, PackOnce(context, weights.constant, packing));
  return {};
}

}  // namespace strida::cpu
