// The reference kernels, against results worked out by hand from the definitions in program/primitive.h.

#include <gtest/gtest.h>

#include <cmath>

#include "expected.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

Array Floats(const Dims& sizes, const std::vector<double>& numbers) { return Array::Of(kFloat32, sizes, numbers); }
Array Longs(const Dims& sizes, const std::vector<double>& numbers) { return Array::Of(kInt64, sizes, numbers); }

testing::AssertionResult Gives(const Primitive& primitive, const std::vector<Array>& inputs, const Array& expected) {
  const Array actual = RunDense({primitive, inputs, {{expected.type, expected.sizes}}})[0];
  if (actual.values.size() != expected.values.size()) return testing::AssertionFailure() << "the counts differ";
  for (size_t i = 0; i < actual.values.size(); ++i) {
    if (Estimate{expected.values[i], 1e-6}.Admits(actual.type, actual.values[i])) continue;
    return testing::AssertionFailure() << Format("element {} is {}", i, ToString(actual.type, actual.values[i]));
  }
  return testing::AssertionSuccess();
}

// input 0 - input 1.
MapProgram Difference() {
  ProgramBuilder builder;
  const int first = builder.Input(kFloat32);
  builder.Apply(MapOp::kSub, first, builder.Input(kFloat32));
  return builder.program();
}

TEST(Definition, RasterAndMap) {
  const Array x = Floats({2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(Gives(Raster{}, {x}, x));
  EXPECT_TRUE(Gives(Map{Difference()}, {x, Floats({2, 2}, {4, 3, 2, 1})}, Floats({2, 2}, {-3, -1, 1, 3})));
}

TEST(Definition, Reduce) {
  const Array x = Floats({2, 3}, {1, 5, 5, -2, 4, -2});
  EXPECT_TRUE(Gives(Reduce{Reduce::kSum}, {x}, Floats({1, 3}, {-1, 9, 3})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kMean}, {x}, Floats({1, 1}, {11.0 / 6})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kProduct}, {x}, Floats({2, 1}, {25, 16})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kMax}, {x}, Floats({2, 1}, {5, 4})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kMin}, {x}, Floats({2, 1}, {1, -2})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kArgMax}, {x}, Longs({2, 1}, {1, 1})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kArgMin}, {x}, Longs({2, 1}, {0, 0})));
}

TEST(Definition, ReducePassesNanOn) {
  const Array x = Floats({4}, {1, NAN, 7, NAN});
  EXPECT_TRUE(Gives(Reduce{Reduce::kMax}, {x}, Floats({1}, {NAN})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kMin}, {x}, Floats({1}, {NAN})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kArgMax}, {x}, Longs({1}, {1})));
}

TEST(Definition, FloatsRoundOnceAndIntegersWrap) {
  EXPECT_TRUE(Gives(Reduce{Reduce::kSum}, {Floats({3}, {1e9, 1, -1e9})}, Floats({1}, {1})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kSum}, {Array::Of(kInt8, {2}, {100, 100})}, Array::Of(kInt8, {1}, {-56})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kMean}, {Longs({2}, {-3, -4})}, Longs({1}, {-3})));
  EXPECT_TRUE(Gives(Reduce{Reduce::kMax}, {Array::Of(kUint64, {2}, {1, 0x1p63})}, Array::Of(kUint64, {1}, {0x1p63})));
  const Array twenty = Array::Of(kUint8, {1, 1}, {20});
  EXPECT_TRUE(Gives(MatMul{}, {twenty, twenty}, Array::Of(kUint8, {1, 1}, {144})));
}

TEST(Definition, MatMul) {
  for (const DType type : {kFloat32, kFloat16, kFloat64, kInt32}) {
    EXPECT_TRUE(Gives(MatMul{},
                      {Array::Of(type, {2, 3}, {1, 2, 3, 4, 5, 6}), Array::Of(type, {3, 2}, {7, 8, 9, 10, 11, 12})},
                      Array::Of(type, {2, 2}, {58, 64, 139, 154})));
  }
  EXPECT_TRUE(Gives(MatMul{Difference()},
                    {Floats({2, 1, 2}, {1, 2, 3, 4}), Floats({2, 2, 1}, {5, 6, 7, 8}), Floats({2, 1, 1}, {10, 100})},
                    Floats({2, 1, 1}, {7, -47})));
}

TEST(Definition, ConvolutionWindows) {
  const std::vector<Array> inputs = {Floats({1, 1, 5}, {1, 2, 3, 4, 5}), Floats({1, 1, 2}, {10, 1})};
  EXPECT_TRUE(Gives(Convolution{{{2}, {1}, {1}, {0}}}, inputs, Floats({1, 1, 4}, {12, 23, 34, 45})));
  EXPECT_TRUE(Gives(Convolution{{{2}, {2}, {1}, {1}}}, inputs, Floats({1, 1, 4}, {1, 23, 45, 0})));
  EXPECT_TRUE(Gives(Convolution{{{2}, {1}, {2}, {-1}}}, inputs, Floats({1, 1, 3}, {24, 35, 40})));
  EXPECT_TRUE(Gives(Convolution{{{2, 2}, {1, 1}, {1, 1}, {1, 0}}},
                    {Floats({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6}), Floats({1, 1, 2, 2}, {1000, 100, 10, 1})},
                    Floats({1, 1, 2, 2}, {12, 23, 1245, 2356})));
}

TEST(Definition, ConvolutionGroups) {
  EXPECT_TRUE(Gives(Convolution{{{1}, {1}, {1}, {0}}, 2},
                    {Floats({1, 4, 1}, {1, 2, 3, 4}), Floats({4, 2, 1}, {10, 1, 1, 10, 10, 1, 1, 10})},
                    Floats({1, 4, 1}, {12, 21, 34, 43})));
}

TEST(Definition, Pool) {
  // The windows cover [-3, -2], [-1, 0], [1, 2] and [3, 4].
  const Window window = {{2}, {2}, {1}, {3}};
  const Array x = Floats({1, 1, 4}, {-4, 2, 2, -6});
  EXPECT_TRUE(Gives(Pool{Pool::kMax, window}, {x}, Floats({1, 1, 4}, {-INFINITY, -4, 2, -6})));
  EXPECT_TRUE(Gives(Pool{Pool::kArgMax, window}, {x}, Longs({1, 1, 4}, {0, 0, 1, 3})));
  EXPECT_TRUE(Gives(Pool{Pool::kAverage, window, {0}, {0}}, {x}, Floats({1, 1, 4}, {0, -4, 2, -6})));
  EXPECT_TRUE(Gives(Pool{Pool::kAverage, window, {3}, {0}}, {x}, Floats({1, 1, 4}, {0, -2, 2, -6})));
  EXPECT_TRUE(Gives(Pool{Pool::kAverage, window, {0}, {1}}, {x}, Floats({1, 1, 4}, {0, -4, 2, -3})));
  EXPECT_TRUE(Gives(Pool{Pool::kArgMax, {{2, 2}, {1, 1}, {1, 1}, {0, 0}}},
                    {Floats({1, 2, 2, 3}, {0, 0, 9, 7, 0, 0, 0, 0, 0, 0, 1, 2})}, Longs({1, 2, 1, 2}, {3, 2, 4, 5})));
}

TEST(Definition, Softmax) {
  const Array x = Floats({2, 2}, {0, 1000, std::log(3.0), -INFINITY});
  EXPECT_TRUE(Gives(Softmax{0}, {x}, Floats({2, 2}, {0.25, 1, 0.75, 0})));
  EXPECT_TRUE(Gives(Softmax{1, true}, {x}, Floats({2, 2}, {-1000, 0, 0, -INFINITY})));
  EXPECT_TRUE(Gives(Softmax{0, true}, {Floats({2}, {5, 5})}, Floats({2}, {-0.6931472, -0.6931472})));
}

TEST(Definition, Norm) {
  EXPECT_TRUE(Gives(Norm{16}, {Floats({2, 2}, {1, 7, 4, 4})}, Floats({2, 2}, {-0.6, 0.6, 0, 0})));
  EXPECT_TRUE(
      Gives(Norm{0, false, Difference()}, {Floats({2}, {1, 7}), Floats({2}, {1, 2})}, Floats({2}, {-0.8, -0.6})));
}

TEST(Definition, Gather) {
  const Array data = Floats({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(Gives(Gather{{0, kIndexed}}, {data, Longs({2, 2}, {2, 0, -1, -2})}, Floats({2, 2}, {3, 1, 6, 5})));
  EXPECT_TRUE(Gives(Gather{{kIndexed, 0}}, {data, Longs({3}, {1, 0, 1})}, Floats({3}, {4, 2, 6})));
  EXPECT_TRUE(Gives(Gather{{kIndexed, kIndexed}}, {data, Longs({}, {1}), Longs({}, {0})}, Floats({}, {4})));
}

TEST(Definition, Scatter) {
  const std::vector<Array> inputs = {Floats({3}, {1, 2, 3}), Floats({3}, {7, -5, 4}), Longs({3}, {2, 0, -1})};
  EXPECT_TRUE(Gives(Scatter{Scatter::kReplace, {kIndexed}}, inputs, Floats({3}, {-5, 2, 4})));
  EXPECT_TRUE(Gives(Scatter{Scatter::kAdd, {kIndexed}}, inputs, Floats({3}, {-4, 2, 14})));
  EXPECT_TRUE(Gives(Scatter{Scatter::kMul, {kIndexed}}, inputs, Floats({3}, {-5, 2, 84})));
  EXPECT_TRUE(Gives(Scatter{Scatter::kMin, {kIndexed}}, inputs, Floats({3}, {-5, 2, 3})));
  EXPECT_TRUE(Gives(Scatter{Scatter::kMax, {kIndexed}}, inputs, Floats({3}, {1, 2, 7})));
}

TEST(Definition, Resample) {
  EXPECT_TRUE(Gives(Resample{0},
                    {Floats({3, 2}, {4, 8, 12, 16, NAN, INFINITY}), Array::Of(kInt32, {2, 2}, {0, 1, 1, 2}),
                     Floats({2, 2}, {0.75, 0.25, 1, 0})},
                    Floats({2, 2}, {6, 10, 12, 16})));
}

TEST(Definition, Attention) {
  const double log3 = std::log(3);
  const Array q = Floats({2, 1}, {log3, 0});
  const Array k = Floats({1, 2}, {0, 1});
  const Array v = Floats({2, 2}, {1, 2, -1, 0});
  EXPECT_TRUE(Gives(Attention{}, {q, k, v}, Floats({2, 2}, {-0.5, 0.5, 0, 1})));
  const Array mask = Floats({2, 2}, {0, INFINITY, INFINITY, INFINITY});
  EXPECT_TRUE(Gives(Attention{Difference()}, {q, k, v, mask}, Floats({2, 2}, {1, 2, NAN, NAN})));
  EXPECT_TRUE(Gives(Attention{Difference(), true}, {q, k, v, mask}, Floats({2, 2}, {1, 2, 0, 0})));
  const Array wild = Floats({2, 2}, {0, NAN, -INFINITY, 0});
  EXPECT_TRUE(Gives(Attention{Difference(), true}, {q, k, v, wild}, Floats({2, 2}, {0, 0, 0, 0})));
}

TEST(Expect, BoundsAttentionClosely) {
  const Problem problem = {
      Attention{}, {Floats({1, 1}, {1}), Floats({1, 2}, {2, 2}), Floats({2, 1}, {0.5, 1.5})}, {{kFloat32, {1, 1}}}};
  const Estimate estimate = Expect(problem)[0][0];
  EXPECT_TRUE(estimate.Admits(kFloat32, Scalar::Real(1.000001)));
  EXPECT_FALSE(estimate.Admits(kFloat32, Scalar::Real(1.00002)));
}

// A bound that admitted everything would let every backend pass.
TEST(Expect, AdmitsRoundingAndNoMore) {
  const Problem problem = {MatMul{Difference()},
                           {Floats({1, 2}, {1, 2}), Floats({2, 1}, {3, 4}), Floats({1, 1}, {10})},
                           {{kFloat32, {1, 1}}}};
  const Estimate estimate = Expect(problem)[0][0];
  EXPECT_TRUE(estimate.Admits(kFloat32, Scalar::Real(1.000001)));
  EXPECT_FALSE(estimate.Admits(kFloat32, Scalar::Real(1.00002)));
  EXPECT_FALSE(estimate.Admits(kFloat32, Scalar::Real(NAN)));
}

}  // namespace
}  // namespace strida::test
