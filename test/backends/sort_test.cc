#include <algorithm>
#include <cmath>

#include "every_backend.h"
#include "generators.h"
#include "gpus.h"

namespace strida::test {
namespace {

using enum DType;

// Any bits, a few values that repeat, clusters that differ only in their last bits, or a line that is nearly in order.
Array RandomKeys(Random& random, DType type, const Dims& sizes) {
  Array x = RandomArray(random, type, sizes);
  const auto from_bits = [&](uint64_t bits) {
    bits = type == kBool ? bits & 1 : bits;
    return Load(type, reinterpret_cast<const std::byte*>(&bits));
  };
  const std::array centres{random.Bits(), random.Bits(), random.Bits()};
  const int style = random.Int(0, 5);
  const double slope = random.OneOf({-0.3, 0.01, 1.0});
  for (size_t i = 0; i < x.values.size(); ++i) {
    Scalar& value = x.values[i];
    if (style == 0) value = from_bits(random.Bits());
    if (style == 1) value = Scalar::Of(type, random.OneOf<double>({0.0, -0.0, 1, -1, NAN, -NAN, INFINITY, -INFINITY}));
    if (style == 2) value = from_bits(centres[i % 3] ^ (random.Bits() >> random.OneOf({40, 61})));
    if (style == 3) value = Scalar::Of(type, slope * static_cast<double>(i + random.Int(0, 2)));
    // The best keys are all a multiple of 16 apart, which defeats a threshold that is found from samples.
    if (style == 4 && i % 16 != 0) value = Scalar::Of(type, 0);
  }
  return x;
}

Problem SortOf(Random& random, Dims sizes, int axis) {
  const Array x = RandomKeys(random, random.Chance(0.2) ? kFloat32 : random.OneOf(kAllTypes), sizes);
  const int64_t length = sizes[axis];
  sizes[axis] =
      std::min(length, random.OneOf<int64_t>({1, 5, 100, length / 9 + 1, random.Int(1, length), length, length}));
  return {Sort{axis, random.Chance(0.5)}, {x}, {{kInt64, sizes}}};
}

Problem RandomSort(Random& random) {
  Dims sizes(random.Int(1, 4));
  for (int64_t& size : sizes) size = random.Int(1, 3);
  const int axis = random.Int(0, sizes.size() - 1);
  sizes[axis] = random.OneOf({1, 2, 3, 7, 31, 32, 33, 64, 65, 128, 129, 257, 600, 1100});
  return SortOf(random, sizes, axis);
}

// Threads share one line, or many.
Problem RandomLargeSort(Random& random) {
  return SortOf(random, random.Chance(0.8) ? Dims{1, random.Int(33000, 52000)} : Dims{40, 700}, 1);
}

TEST_P(EveryBackend, Sort) { CheckSeeds(200, RandomSort); }
TEST_P(EveryBackend, LargeSort) { CheckSeeds(GetParam().has_driver ? 4 : 16, RandomLargeSort); }

TEST_P(EveryBackend, SortIsStableAndPutsNanLast) {
  Random random(0);
  for (const DType type : {kFloat16, kFloat32, kFloat64}) {
    const Array x = Array::Of(type, {8}, {-NAN, 0.0, 2, -0.0, NAN, -INFINITY, 2, INFINITY});
    for (const bool descending : {false, true}) {
      Placement placement(backend(), {Sort{0, descending}, {x}, {{kInt64, {8}}}}, random);
      ASSERT_TRUE(Prepare(placement.step)->Run(placement.slots, {}).ok());
      const auto order =
          descending ? std::vector<double>{0, 4, 7, 2, 6, 1, 3, 5} : std::vector<double>{5, 1, 3, 2, 6, 7, 0, 4};
      EXPECT_EQ((*placement.ReadOutputs())[0].values, Array::Of(kInt64, {8}, order).values);
    }
  }
}

TEST_P(EveryGpu, LinesAreSortedAFewAtATimeInASmallBuffer) {
  Use(MakeGpu(GetParam().name, {.buffer_bytes = 64 << 10}));
  Random random(0);
  Check({Sort{1}, {RandomArray(random, kUint8, {3, 700, 4})}, {{kInt64, {3, 90, 4}}}}, random);
  EXPECT_FALSE(backend().Accepts({Sort{0}, {{kUint8, {0, {5000}, {1}}, 0}}, {{kInt64, {0, {1}, {1}}, 1}}}));
}

}  // namespace
}  // namespace strida::test
