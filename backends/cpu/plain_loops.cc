#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "cpu/tile_ops.h"

// The map operations that have no microkernel, as loops that the compiler may vectorise for the baseline.
namespace strida::cpu {
namespace {

using enum MapOp;
using enum DType;

template <typename T>
T* At(const Tile& tile, int64_t row, int64_t column) {
  return reinterpret_cast<T*>(tile.data + row * tile.row_bytes) + (column & tile.column_mask);
}

template <typename Out, typename... In, size_t... kIndex>
void Apply(const TileArgs& args, Out (*function)(In...), std::index_sequence<kIndex...> /*inputs*/) {
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t column = 0; column < args.columns; column += kMaxLanes) {
      const int64_t count = std::min<int64_t>(kMaxLanes, args.columns - column);
      [&](Out* output, const In*... inputs) {
#pragma GCC unroll 1
        for (int64_t i = 0; i < count; ++i) output[i] = function(inputs[i]...);
      }(At<Out>(args.output, row, column), At<In>(args.inputs[kIndex], row, column)...);
    }
  }
}

template <auto kFunction, int kArity>
[[gnu::flatten]] void Loop(const TileArgs& args) {
  Apply(args, kFunction, std::make_index_sequence<kArity>());
}

template <MapOp kOp>
float Real(float a) {
  if constexpr (kOp == kFloor) return std::floor(a);
  if constexpr (kOp == kCeil) return std::ceil(a);
  if constexpr (kOp == kRound) return std::rint(a);
}

template <MapOp kOp, typename T>
T Integer(T a, T b) {
  const auto x = static_cast<std::make_unsigned_t<T>>(a);
  const auto y = static_cast<std::make_unsigned_t<T>>(b);
  if constexpr (kOp == kAdd) return static_cast<T>(x + y);
  if constexpr (kOp == kSub) return static_cast<T>(x - y);
  if constexpr (kOp == kMul) return static_cast<T>(x * y);
  if constexpr (kOp == kMin) return std::min(a, b);
  if constexpr (kOp == kMax) return std::max(a, b);
  if constexpr (kOp == kAnd) return a & b;
  if constexpr (kOp == kOr) return a | b;
  if constexpr (kOp == kXor) return a ^ b;
}

template <MapOp kOp, typename T>
uint8_t Compare(T a, T b) {
  if constexpr (kOp == kEqual) return a == b;
  if constexpr (kOp == kLess) return a < b;
  if constexpr (kOp == kLessEqual) return a <= b;
}

template <typename T>
T Select(uint8_t condition, T a, T b) {
  return condition != 0 ? a : b;
}

template <typename From, typename To>
To Convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::abs(value) < 0x1p63f) return static_cast<To>(static_cast<int64_t>(value));
    return static_cast<To>(Cast(kFloat32, kInt64, Scalar::Real(value)).bits);
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
uint8_t IsTrue(T value) {
  return value != 0;
}

float Power(float a, float b) { return std::pow(a, b); }

template <typename T>
TileFunction FindCast(DType to) {
  if (to == kFloat32) return Loop<Convert<T, float>, 1>;
  if (to == kInt32) return Loop<Convert<T, int32_t>, 1>;
  if (to == kInt64) return Loop<Convert<T, int64_t>, 1>;
  if (to == kUint8) return Loop<Convert<T, uint8_t>, 1>;
  return to == kBool ? Loop<IsTrue<T>, 1> : nullptr;
}

template <typename T>
TileFunction FindTyped(MapOp op, DType to) {
  if (op == kCast) return FindCast<T>(to);
  if (op == kEqual) return Loop<Compare<kEqual, T>, 2>;
  if (op == kLess) return Loop<Compare<kLess, T>, 2>;
  if (op == kLessEqual) return Loop<Compare<kLessEqual, T>, 2>;
  if constexpr (std::is_integral_v<T>) {
    if (op == kAdd && to != kBool) return Loop<Integer<kAdd, T>, 2>;
    if (op == kSub && to != kBool) return Loop<Integer<kSub, T>, 2>;
    if (op == kMul) return Loop<Integer<kMul, T>, 2>;
    if (op == kMin) return Loop<Integer<kMin, T>, 2>;
    if (op == kMax) return Loop<Integer<kMax, T>, 2>;
    if (op == kAnd) return Loop<Integer<kAnd, T>, 2>;
    if (op == kOr) return Loop<Integer<kOr, T>, 2>;
    if (op == kXor) return Loop<Integer<kXor, T>, 2>;
  } else {
    if (op == kFloor) return Loop<Real<kFloor>, 1>;
    if (op == kCeil) return Loop<Real<kCeil>, 1>;
    if (op == kRound) return Loop<Real<kRound>, 1>;
    if (op == kPow) return Loop<Power, 2>;
  }
  return nullptr;
}

TileFunction FindSelect(int element_bytes) {
  if (element_bytes == 1) return Loop<Select<uint8_t>, 3>;
  if (element_bytes == 2) return Loop<Select<uint16_t>, 3>;
  return element_bytes == 4 ? Loop<Select<uint32_t>, 3> : Loop<Select<uint64_t>, 3>;
}

}  // namespace

TileFunction FindPlainLoop(MapOp op, DType from, DType to) {
  if (op == kSelect) return FindSelect(SizeOf(to));
  if (from == kFloat32) return FindTyped<float>(op, to);
  if (from == kInt32) return FindTyped<int32_t>(op, to);
  if (from == kInt64) return FindTyped<int64_t>(op, to);
  return from == kUint8 || from == kBool ? FindTyped<uint8_t>(op, to) : nullptr;
}

void RunByElement(MapOp op, DType from, DType to, const TileArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t column = 0; column < args.columns; ++column) {
      const auto at = [&](const Tile& tile, DType type) {
        return tile.data + row * tile.row_bytes + (column & tile.column_mask) * SizeOf(type);
      };
      const Scalar a = Load(from, at(args.inputs[0], from));
      const Scalar b = Arity(op) == 2 ? Load(from, at(args.inputs[1], from)) : Scalar();
      Store(to, at(args.output, to), op == kCast ? Cast(from, to, a) : Evaluate(op, from, a, b));
    }
  }
}

}  // namespace strida::cpu
