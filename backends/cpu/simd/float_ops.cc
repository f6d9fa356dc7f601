#include <utility>

#include "cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

HWY_INLINE Vector Neg(Vector a) { return hn::Neg(a); }
HWY_INLINE Vector Abs(Vector a) { return hn::AndNot(hn::SignBit(kFloats), a); }
HWY_INLINE Vector Cube(Vector a) { return hn::Mul(hn::Mul(a, a), a); }
HWY_INLINE Vector Sqrt(Vector a) { return hn::Sqrt(a); }
HWY_INLINE Vector Add(Vector a, Vector b) { return hn::Add(a, b); }
HWY_INLINE Vector Sub(Vector a, Vector b) { return hn::Sub(a, b); }
HWY_INLINE Vector Mul(Vector a, Vector b) { return hn::Mul(a, b); }
HWY_INLINE Vector Div(Vector a, Vector b) { return hn::Div(a, b); }
HWY_INLINE Vector MulThenAdd(Vector a, Vector b, Vector c) { return hn::Add(hn::Mul(a, b), c); }
HWY_INLINE Vector Tan(Vector a) { return hn::Div(Sinusoid<0>(a), Sinusoid<1>(a)); }
HWY_INLINE Vector Sigmoid(Vector a) { return TimesSigmoid(Splat(1), a); }
HWY_INLINE Vector Swish(Vector a) { return TimesSigmoid(a, a); }
HWY_INLINE Vector HardSwish(Vector a, Vector b, Vector c) {
  return hn::Mul(a, Clamp(hn::MulAdd(a, b, c), Zeros(), Splat(1)));
}
HWY_INLINE Vector Gelu(Vector a, Vector b, Vector c) { return hn::Mul(a, hn::MulAdd(Erf(hn::Mul(a, b)), c, c)); }
HWY_INLINE Vector Leaky(Vector a, Vector b) { return hn::IfThenElse(hn::Lt(a, Zeros()), hn::Mul(a, b), a); }
HWY_INLINE Vector SelectLess(Vector a, Vector b, Vector c, Vector d) { return hn::IfThenElse(hn::Lt(a, b), c, d); }

// Takes kUnroll vectors at a time, which pays for functions that cost less than the loop.
template <auto kFunction, int kUnroll, size_t... kInput>
HWY_INLINE void Apply(const TileArgs& args, std::index_sequence<kInput...> /*inputs*/) {
  // Copies, since the compiler must assume that a store changes `args`.
  const int64_t columns = args.columns;
  const int64_t masks[] = {args.inputs[kInput].column_mask...};
  const std::byte* inputs[] = {args.inputs[kInput].data...};
  std::byte* output = args.output.data;
  for (int64_t rows = args.rows; rows > 0; --rows) {
    const auto compute = [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      return kFunction(lanes.Load(reinterpret_cast<const float*>(inputs[kInput]) + (i & masks[kInput]))...);
    };
    auto* row = reinterpret_cast<float*>(output);
    int64_t done = 0;
    for (; kUnroll > 1 && done + kUnroll * kLanes <= columns; done += kUnroll * kLanes) {
      Vector results[kUnroll];
      STRIDA_UNROLL
      for (int k = 0; k < kUnroll; ++k) results[k] = compute(done + k * kLanes, Whole());
      STRIDA_UNROLL
      for (int k = 0; k < kUnroll; ++k) Whole().Store(results[k], row + done + k * kLanes);
    }
    ForEachVector(done, columns,
                  [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { lanes.Store(compute(i, lanes), row + i); });
    ((inputs[kInput] += args.inputs[kInput].row_bytes), ...);
    output += args.output.row_bytes;
  }
}

template <auto kFunction, int kInputs, int kUnroll = 1>
void Op(const TileArgs& args) {
  Apply<kFunction, kUnroll>(args, std::make_index_sequence<kInputs>());
}

void AddScaled(const float* input, float weight, bool accumulate, float* output, int64_t count) {
  ForEachVector(0, count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    const Vector before = accumulate ? lanes.Load(output + i) : Zeros();
    lanes.Store(hn::MulAdd(lanes.Load(input + i), Splat(weight), before), output + i);
  });
}

}  // namespace

void AddFloatOps(Microkernels& table) {
  table.add_scaled = AddScaled;
  table.ops = {.neg = Op<Neg, 1, 4>,
               .abs = Op<Abs, 1, 4>,
               .cube = Op<Cube, 1>,
               .sqrt = Op<Sqrt, 1>,
               .add = Op<Add, 2, 4>,
               .sub = Op<Sub, 2, 4>,
               .mul = Op<Mul, 2, 4>,
               .div = Op<Div, 2>,
               .min = Op<Smaller, 2, 4>,
               .max = Op<Larger, 2, 4>,
               .mul_add = Op<MulThenAdd, 3, 4>,
               .clamp = Op<Clamp, 3, 4>,
               .hard_swish = Op<HardSwish, 3>,
               .leaky = Op<Leaky, 2>,
               .select_less = Op<SelectLess, 4>};
  if constexpr (KeepsKernel("math")) {
    table.ops.exp = Op<Exp, 1>;
    table.ops.expm1 = Op<Expm1, 1>;
    table.ops.log = Op<Log, 1>;
    table.ops.log1p = Op<Log1p, 1>;
    table.ops.sin = Op<Sinusoid<0>, 1>;
    table.ops.cos = Op<Sinusoid<1>, 1>;
    table.ops.tan = Op<Tan, 1>;
    table.ops.tanh = Op<Tanh, 1>;
    table.ops.sigmoid = Op<Sigmoid, 1>;
    table.ops.erf = Op<Erf, 1>;
    table.ops.swish = Op<Swish, 1>;
    table.ops.gelu = Op<Gelu, 3>;
  }
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
