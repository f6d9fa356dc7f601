#include "cpu/coded_panels.h"

#include <cstring>

namespace strida::cpu {
namespace {

constexpr size_t kOverrunBytes = 64;

template <typename T>
void Put(std::byte* array, int64_t index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

}  // namespace

Result<Packed> PackColumns(Context& context, const CodedWeights& weights, std::string_view form, size_t size_bytes,
                           int64_t columns_together, const ColumnWriter& write) {
  const auto pack = [&](HugeHeap& heap) -> Result<std::shared_ptr<Buffer>> {
    STRIDA_ASSIGN(std::shared_ptr<Buffer> packed, heap.Allocate(size_bytes + kOverrunBytes));
    std::memset(packed->host(), 0, packed->size());
    // Made here, since a worker cannot report that memory is short.
    std::vector<CodedWeights::Column> columns(context.pool.threads());
    for (CodedWeights::Column& column : columns) weights.Read(0, 0, column);
    const int64_t runs = CeilDiv(weights.columns(), columns_together);
    const auto pack_runs = [&](int64_t begin, int64_t end, int thread) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = i % runs * columns_together;
        for (int64_t column = first; column < std::min(first + columns_together, weights.columns()); ++column) {
          weights.Read(i / runs, column, columns[thread]);
          write(i / runs, column, columns[thread], packed->host());
        }
      }
    };
    context.pool.ParallelFor(weights.groups() * runs, Grain(columns_together * weights.rows()), pack_runs);
    return packed;
  };
  const std::string name = Format("{} {} {} {}", context.simd.lanes, columns_together, form, weights.Identity());
  STRIDA_ASSIGN(Packed packed, context.weights.Get({weights.constant(), name}, pack));
  weights.Evict();
  return packed;
}

bool CodedPanels::Serves(const Context& context, const Step& step) {
  return KeepsKernel("coded") && CodedWeights::Serves(step, context.halves);
}

Status CodedPanels::Prepare(Context& context, const Step& step) {
  normalized_ = context.halves && CodedWeights::SuitHalves(step);
  const CodedWeights weights(step, normalized_);
  whole_ = {.coding = weights.coding(),
            .half_scales = weights.half_scales(),
            .has_zeros = weights.has_zeros(),
            .block = weights.block(),
            .rows = weights.rows(),
            .width = context.simd.panel_columns};
  padded_columns_ = RoundUp(weights.columns(), context.simd.lanes);
  panel_bytes_ = PanelBytes(whole_);
  CodedPanel last = whole_;
  last.width = padded_columns_ % whole_.width;
  group_bytes_ = padded_columns_ / whole_.width * panel_bytes_ + PanelBytes(last);
  const auto write = [this](const auto&... arguments) { Write(arguments...); };
  STRIDA_ASSIGN(packed_, PackColumns(context, weights, "panels", weights.groups() * group_bytes_, whole_.width, write));
  whole_.data = packed_.get();
  return {};
}

CodedPanel CodedPanels::At(int64_t group, int64_t column) const {
  CodedPanel panel = whole_;
  panel.width = WidthAt(column);
  panel.data += OffsetOf(group, column);
  return panel;
}

std::string_view CodedPanels::name() const {
  if (whole_.coding == Coding::kHalves) return normalized_ ? "fp16 arithmetic" : "fp16 weights";
  return whole_.coding == Coding::kBytes ? "int8 weights" : "int4 weights";
}

void CodedPanels::Write(int64_t group, int64_t column, const CodedWeights::Column& from, std::byte* packed) const {
  const int64_t lane = column % whole_.width;
  CodedPanel panel = whole_;
  const int64_t width = panel.width = WidthAt(column - lane);
  const int flip = panel.coding == Coding::kBytes ? 128 : 0;
  std::byte* block = packed + OffsetOf(group, column);
  for (size_t b = 0; b < from.scales.size(); ++b, block += panel.block_bytes()) {
    panel.half_scales ? Put(block, lane, ToFloat16(from.scales[b])) : Put(block, lane, from.scales[b]);
    if (panel.has_zeros) Put<uint8_t>(block + panel.scale_bytes(), lane, from.zeros[b] ^ flip);
    std::byte* const rows = block + panel.header_bytes();
    const uint16_t* const codes = &from.codes[b * panel.block];
    if (panel.coding == Coding::kHalves) {
      for (int64_t k = 0; k < panel.block; ++k) Put(rows, k * width + lane, codes[k]);
    } else if (panel.coding == Coding::kBytes) {
      for (int64_t k = 0; k < panel.block; ++k) Put<uint8_t>(rows, k * width + lane, codes[k] ^ flip);
    } else {
      for (int64_t k = 0; k < panel.block; k += 8) {
        uint32_t word = 0;
        for (int i = 0; i < 4; ++i) word |= static_cast<uint32_t>(codes[k + i] | codes[k + 4 + i] << 4) << (8 * i);
        Put(rows, k / 8 * width + lane, word);
      }
    }
  }
}

}  // namespace strida::cpu
