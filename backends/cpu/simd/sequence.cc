#include <type_traits>
#include <utility>

#include "cpu/simd/functions.h"

// Takes a few vectors at a time through a sequence of float32 operations.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

HWY_INLINE Vector Follow(Link link, Vector a, Vector b) {
  // clang-format off
  switch (link) {
    case Link::kAdd: return hn::Add(a, b);
    case Link::kSub: return hn::Sub(a, b);
    case Link::kSubFrom: return hn::Sub(b, a);
    case Link::kMul: return hn::Mul(a, b);
    case Link::kDiv: return hn::Div(a, b);
    case Link::kDivInto: return hn::Div(b, a);
    case Link::kMin: return Smaller(a, b);
    case Link::kMax: return Larger(a, b);
    case Link::kAtLeast: return AtLeast(a, b);
    case Link::kAtMost: return AtMost(a, b);
    case Link::kNeg: return hn::Neg(a);
    case Link::kAbs: return hn::AndNot(hn::SignBit(kFloats), a);
    case Link::kSqrt: return hn::Sqrt(a);
    case Link::kSquare: return hn::Mul(a, a);
    case Link::kExp: return Exp(a);
    case Link::kLog: return Log(a);
    case Link::kTanh: return Tanh(a);
    default: return TimesSigmoid(Splat(1), a);
  }
  // clang-format on
}

template <Link kLink>
HWY_NOINLINE void FollowInMemory(Vector* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = Follow(kLink, values[i], values[i]);
}

// kCount neighbouring vectors of a row, in registers.
template <int kCount, typename Lanes>
class Group {
 public:
  HWY_INLINE Group(int64_t row, int64_t column, Lanes lanes) : row_(row), column_(column), lanes_(lanes) {}

  template <size_t... kLink>
  HWY_INLINE void Run(const TileArgs& args, std::index_sequence<kLink...> /*links*/) {
    const Tile* input = args.inputs;
    STRIDA_UNROLL
    for (Vector& value : values_) value = Zeros();
    if (args.links.front() == Link::kFromBytes) {
      LoadBytes(*input);
    } else {
      Combine(*input, [](Vector /*a*/, Vector b) STRIDA_INLINE_LAMBDA { return b; });
    }
    for (const Link link : args.links) {
      ++input;
      ((link == Link{kLink} && Take<Link{kLink}>(*input)) || ...);
    }
    float* output = Row(args.output) + column_;
    if (kCount > 1 && args.output.distance == Distance::kBeyondCaches &&
        reinterpret_cast<uintptr_t>(output) % 64 == 0 && kCount * kLanes % kLineFloats == 0) {
      STRIDA_UNROLL
      for (int i = 0; i < kCount; ++i) hn::Stream(values_[i], kFloats, output + i * kLanes);
      return;
    }
    FetchAhead(args.output);
    STRIDA_UNROLL
    for (int i = 0; i < kCount; ++i) lanes_.Store(values_[i], output + i * kLanes);
  }

 private:
  HWY_INLINE float* Row(const Tile& tile) const { return reinterpret_cast<float*>(tile.data + row_ * tile.row_bytes); }

  // A group touches each operand in one burst, and the hardware's prefetchers fall behind on those.
  HWY_INLINE void FetchAhead(const Tile& tile) const {
    constexpr int64_t kAheadFloats = 512;
    if (kCount == 1 || tile.distance != Distance::kFar) return;
    const float* ahead = Row(tile) + column_ + kAheadFloats;
    STRIDA_UNROLL
    for (int64_t i = 0; i < kCount * kLanes; i += kLineFloats) __builtin_prefetch(ahead + i);
  }

  HWY_INLINE void LoadBytes(const Tile& tile) {
    const uint8_t* bytes = reinterpret_cast<const uint8_t*>(Row(tile)) + (column_ & tile.column_mask);
    uint8_t padded[kLanes] = {};
    if constexpr (std::is_same_v<Lanes, Part>) {
      std::copy_n(bytes, lanes_.count, padded);
      bytes = padded;
    }
    STRIDA_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const auto narrow = hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), bytes + (i * kLanes & tile.column_mask));
      values_[i] = hn::ConvertTo(kFloats, hn::PromoteTo(kInts, narrow));
    }
  }

  template <typename Function>
  HWY_INLINE void Combine(const Tile& tile, const Function& function) {
    const float* data = Row(tile);
    if (tile.column_mask == 0) {
      const Vector repeated = lanes_.Load(data);
      STRIDA_UNROLL
      for (Vector& value : values_) value = function(value, repeated);
    } else {
      FetchAhead(tile);
      STRIDA_UNROLL
      for (int i = 0; i < kCount; ++i) values_[i] = function(values_[i], lanes_.Load(data + column_ + i * kLanes));
    }
  }

  template <Link kLink>
  HWY_INLINE bool Take(const Tile& tile) {
    if constexpr (kLink >= Link::kExp) {
      // These need the registers for themselves.
      Vector spilled[kCount];
      STRIDA_UNROLL
      for (int i = 0; i < kCount; ++i) spilled[i] = values_[i];
      FollowInMemory<kLink>(spilled, kCount);
      STRIDA_UNROLL
      for (int i = 0; i < kCount; ++i) values_[i] = spilled[i];
    } else if constexpr (kLink >= Link::kNeg) {
      STRIDA_UNROLL
      for (Vector& value : values_) value = Follow(kLink, value, value);
    } else if (kLink != Link::kDiv || tile.column_mask != 0 || !DivideByProducts(*Row(tile))) {
      Combine(tile, [](Vector a, Vector b) STRIDA_INLINE_LAMBDA { return Follow(kLink, a, b); });
    }
    return true;
  }

  // A product with the reciprocal, corrected by its exact remainder, is the rounded quotient, unless something on the
  // way overflows or underflows. False if it might. The divider takes a share, since it works meanwhile.
  HWY_INLINE bool DivideByProducts(float divisor) {
    constexpr int kDividerPeriod = 2;
    if (!HWY_NATIVE_FMA || kCount < 8 || !(divisor > 0x1p-30f && divisor < 0x1p30f)) return false;
    const Vector reciprocal = Splat(1 / divisor);
    const hn::RebindToUnsigned<FloatTag> words;
    const auto magnitude = [&](Vector value)
                               STRIDA_INLINE_LAMBDA { return hn::ShiftLeft<1>(hn::BitCast(words, value)); };
    const auto low = magnitude(Splat(0x1p-60f));
    const auto high = magnitude(Splat(0x1p60f));
    auto least = low;
    auto most = high;
    STRIDA_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (i % kDividerPeriod == 0) continue;
      least = hn::Min(least, hn::Sub(magnitude(values_[i]), hn::Set(words, 1)));  // Zero wraps around, and passes.
      most = hn::Max(most, magnitude(values_[i]));
    }
    if (!hn::AllTrue(words, hn::And(hn::Eq(least, low), hn::Eq(most, high)))) return false;
    const Vector b = Splat(divisor);
    STRIDA_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const Vector a = values_[i];
      const Vector rough = hn::Mul(a, reciprocal);
      values_[i] = i % kDividerPeriod == 0 ? hn::Div(a, b) : hn::NegMulAdd(hn::MulSub(rough, b, a), reciprocal, rough);
    }
    return true;
  }

  int64_t row_;
  int64_t column_;
  Lanes lanes_;
  Vector values_[kCount];
};

void Sequence(const TileArgs& args) {
  constexpr std::make_index_sequence<static_cast<size_t>(Link::kSigmoid) + 1> kLinks;
  // With this many, choosing each operation is a small part of the work.
  constexpr int kMany = kHas32Registers ? 16 : 8;
  constexpr int kFew = 4;
  const int64_t columns = args.columns;
  for (int64_t row = 0; row < args.rows; ++row) {
    int64_t c = 0;
    for (; c + kMany * kLanes <= columns; c += kMany * kLanes) Group<kMany, Whole>(row, c, {}).Run(args, kLinks);
    for (; c + kFew * kLanes <= columns; c += kFew * kLanes) Group<kFew, Whole>(row, c, {}).Run(args, kLinks);
    for (; c < columns; c += kLanes) Group<1, Part>(row, c, {std::min(kLanes, columns - c)}).Run(args, kLinks);
  }
}

}  // namespace

void AddSequence(Microkernels& table) { table.sequence = Sequence; }

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
