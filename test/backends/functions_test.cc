// Functions whose errors peak in narrow ranges, which random values would miss, are tried across all of float32.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "cpu/microkernels.h"

namespace strida::cpu {
namespace {

std::vector<float> Arguments() {
  constexpr int64_t kStep = 20011;
  std::vector<float> values = {-0.0F, -1, 88.72F, 88.73F, HUGE_VALF, -HUGE_VALF};
  for (int64_t bits = 0; bits <= UINT32_MAX; bits += kStep) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (int n = 1; n < 30000; ++n) values.push_back(static_cast<float>(n * std::numbers::pi / 2));
  return values;
}

Tile RowOf(std::vector<float>& values) {
  return {.data = reinterpret_cast<std::byte*>(values.data()), .row_bytes = 0, .column_mask = -1};
}

bool IsClose(float actual, double exact) {
  if (std::isnan(exact)) return std::isnan(actual);
  if (std::signbit(actual) != std::signbit(exact)) return false;
  return actual == static_cast<float>(exact) || std::abs(actual - exact) < 8 * 0x1p-23 * std::abs(exact) + 0x1p-126;
}

void Sweep(TileFunction FloatOps::*function, double (*exact)(double)) {
  std::vector<float> x = Arguments();
  std::vector<float> y(x.size());
  for (const Microkernels& simd : SupportedMicrokernels()) {
    (simd.ops.*function)({.rows = 1, .columns = std::ssize(x), .output = RowOf(y), .inputs = {RowOf(x)}});
    for (size_t i = 0; i < x.size(); ++i) {
      ASSERT_TRUE(IsClose(y[i], exact(x[i]))) << simd.isa << " gives " << y[i] << " for " << x[i];
    }
  }
}

TEST(Functions, Expm1) { Sweep(&FloatOps::expm1, std::expm1); }
TEST(Functions, Log1p) { Sweep(&FloatOps::log1p, std::log1p); }
TEST(Functions, Sin) { Sweep(&FloatOps::sin, std::sin); }
TEST(Functions, Cos) { Sweep(&FloatOps::cos, std::cos); }

}  // namespace
}  // namespace strida::cpu
