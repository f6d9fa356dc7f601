#include "cpu/simd/requantize.h"

// From sums and floats to bytes, and back.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// Which steps of a Requantization are compiled in.
enum class Steps { kToBytes, kAnyToBytes, kToFloats, kAnyToFloats };

template <Steps kSteps, int kVectors>
void FinishRows(const int32_t* sums, int64_t width, int64_t row, int64_t rows, int64_t column, const Requantized& to) {
  constexpr bool kContinues = kSteps == Steps::kAnyToBytes || kSteps == Steps::kAnyToFloats;
  constexpr bool kGivesBytes = kSteps <= Steps::kAnyToBytes;
  const Requantization steps = *to.steps;
  const BytePacker packer(steps);
  const int64_t count = std::min(kVectors * kLanes, to.columns - column);
  const Part last{count - (kVectors - 1) * kLanes};
  const auto each = [&](const auto& visit) STRIDA_INLINE_LAMBDA {
    STRIDA_UNROLL
    for (int v = 0; v < kVectors - 1; ++v) visit(v, Whole());
    visit(kVectors - 1, last);
  };
  Vector scales[kVectors];
  Vector biases[kVectors];
  Vector values[kVectors];
  each([&](int v, auto lanes) STRIDA_INLINE_LAMBDA {
    scales[v] = lanes.Load(to.scales + column + v * kLanes);
    biases[v] = lanes.Load(to.biases + column + v * kLanes);
  });
  const auto change = [&](const auto& function) STRIDA_INLINE_LAMBDA {
    each([&](int v, auto lanes) STRIDA_INLINE_LAMBDA { values[v] = function(v, lanes); });
  };
  const auto clamp = [&](const Bounds& bounds) STRIDA_INLINE_LAMBDA {
    change([&](int v, auto) STRIDA_INLINE_LAMBDA { return Clamp(values[v], Splat(bounds.low), Splat(bounds.high)); });
  };
  const bool clamps_inner = steps.inner.low != -kInfinity || steps.inner.high != kInfinity;
  const bool clamps_outer = steps.outer.low != -kInfinity || steps.outer.high != kInfinity;
  const bool rescales = steps.rescale != 0;
  const Strided residual = to.residual;
  const int64_t output_bytes = to.output.row_stride * (kGivesBytes ? 1 : 4);
  std::byte* output = to.output.data + row * output_bytes + column * (kGivesBytes ? 1 : 4);
  for (const int64_t end = row + rows; row < end; ++row, sums += width, output += output_bytes) {
    change([&](int v, auto) STRIDA_INLINE_LAMBDA {
      return hn::Add(hn::Mul(ToFloats(LoadWords(sums + v * kLanes)), scales[v]), biases[v]);
    });
    if (kContinues && clamps_inner) clamp(steps.inner);
    if (kContinues && rescales) {
      change([&](int v, auto)
                 STRIDA_INLINE_LAMBDA { return hn::Mul(ToFloats(Nearest(values[v])), Splat(steps.rescale)); });
    }
    const int64_t at = row * residual.row_stride + column;
    if (kContinues && steps.residual_is_bytes) {
      change([&](int v, auto lanes) STRIDA_INLINE_LAMBDA {
        const Vector codes = ToFloats(LoadBytes<uint8_t>(residual.data + at + v * kLanes, lanes));
        return hn::Add(values[v], hn::Mul(hn::Sub(codes, Splat(steps.residual_zero)), Splat(steps.residual_scale)));
      });
    } else if (kContinues && residual.data != nullptr) {
      const float* floats = reinterpret_cast<const float*>(residual.data) + at;
      change([&](int v, auto lanes)
                 STRIDA_INLINE_LAMBDA { return hn::Add(values[v], lanes.Load(floats + v * kLanes)); });
    }
    if constexpr (kGivesBytes) {
      packer.Store(values, output, count);
    } else {
      if (clamps_outer) clamp(steps.outer);
      each([&](int v, auto lanes)
               STRIDA_INLINE_LAMBDA { lanes.Store(values[v], reinterpret_cast<float*>(output) + v * kLanes); });
    }
  }
}

// Calls visit(where a is, b, c, where the output is, lanes) for each vector. The places take the size of an element.
template <typename Visit>
HWY_INLINE void ForEachTileVector(const TileArgs& args, const Visit& visit) {
  const Tile a = args.inputs[0];
  const Tile b = args.inputs[1];
  const Tile c = args.inputs[2];
  const Tile y = args.output;
  for (int64_t row = 0, rows = args.rows, columns = args.columns; row < rows; ++row) {
    ForEachVector(0, columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      const auto at = [&](const Tile& tile, int size) STRIDA_INLINE_LAMBDA {
        return tile.data + row * tile.row_bytes + (i & tile.column_mask) * size;
      };
      const auto load = [&](const Tile& tile)
                            STRIDA_INLINE_LAMBDA { return lanes.Load(reinterpret_cast<const float*>(at(tile, 4))); };
      visit([&](int size) STRIDA_INLINE_LAMBDA { return at(a, size); }, load(b), load(c),
            [&](int size) STRIDA_INLINE_LAMBDA { return at(y, size); }, lanes);
    });
  }
}

template <bool kDivides>
void Quantize(const TileArgs& args) {
  ForEachTileVector(args, [](auto from, Vector zero, Vector scale, auto to, auto lanes) STRIDA_INLINE_LAMBDA {
    const Vector x = lanes.Load(reinterpret_cast<const float*>(from(4)));
    const Vector code = hn::Add(hn::Round(kDivides ? hn::Div(x, scale) : x), zero);
    const Vector positive = hn::IfThenElseZero(hn::Gt(code, Zeros()), code);  // NaN gives 0.
    StoreBytes(Truncated(AtMost(positive, Splat(255))), to(1), lanes);
  });
}

void LookUp(const TileArgs& args) {
  const Tile from = args.inputs[0];
  const Tile to = args.output;
  const uint8_t* const table = args.table;
  for (int64_t row = 0, rows = args.rows, columns = args.columns; row < rows; ++row) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(from.data + row * from.row_bytes);
    std::byte* const results = to.data + row * to.row_bytes;
    int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
    // Sixteen entries at a time. The indices of the others saturate to a high bit, which gives 0.
    for (; from.column_mask != 0 && i + kByteLanes / 4 <= columns; i += kByteLanes) {
      const SomeBytes some{std::min(kByteLanes, columns - i)};
      ByteVector indices = some.Load(bytes + i);
      ByteVector found = hn::Zero(kBytes);
      STRIDA_UNROLL
      for (int part = 0; part < 16; ++part, indices = hn::Sub(indices, hn::Set(kBytes, 16))) {
        const ByteVector own = STRIDA_X86_VECTORS ? hn::SaturatedAdd(indices, hn::Set(kBytes, 0x70)) : indices;
        found = hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(kBytes, table + 16 * part), own));
      }
      some.Store(found, results + i);
    }
#endif
    for (; i < columns; ++i) results[i] = static_cast<std::byte>(table[bytes[i & from.column_mask]]);
  }
}

void Dequantize(const TileArgs& args) {
  ForEachTileVector(args, [](auto from, Vector zero, Vector scale, auto to, auto lanes) STRIDA_INLINE_LAMBDA {
    const Vector codes = ToFloats(LoadBytes<uint8_t>(from(1), lanes));
    lanes.Store(hn::Mul(hn::Sub(codes, zero), scale), reinterpret_cast<float*>(to(4)));
  });
}

}  // namespace

RowFinisher FindFinisher(const Requantization& steps, int64_t columns) {
  RowFinisher found = nullptr;
  WithVectors<kPackedVectors>(columns + kLanes - 1, [&](auto vectors) STRIDA_INLINE_LAMBDA {
    constexpr int kVectors = decltype(vectors)::value;
    if (steps.gives_bytes) {
      found = steps.continues ? FinishRows<Steps::kAnyToBytes, kVectors> : FinishRows<Steps::kToBytes, kVectors>;
    } else {
      found = steps.continues ? FinishRows<Steps::kAnyToFloats, kVectors> : FinishRows<Steps::kToFloats, kVectors>;
    }
  });
  return found;
}

void Requantize(const int32_t* sums, int64_t width, int64_t rows, const Requantized& to) {
  for (int64_t column = 0; column < to.columns; column += kPackedVectors * kLanes) {
    FindFinisher(*to.steps, to.columns - column)(sums + column, width, 0, rows, column, to);
  }
}

void AddByteOps(Microkernels& table) {
  table.look_up = LookUp;
  table.ops.to_bytes = Quantize<false>;
  table.ops.quantize = Quantize<true>;
  table.ops.dequantize = Dequantize;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
