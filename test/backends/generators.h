#pragma once

#include "problem.h"

// Random problems. Most are float32 and small, with sizes around the widths of vectors and tiles. A few are large
// enough to be cut into blocks and shared among threads.
namespace strida::test {

inline constexpr std::initializer_list<DType> kAllTypes = {
    DType::kFloat32, DType::kFloat16, DType::kFloat64, DType::kBool,   DType::kInt8,   DType::kInt16,
    DType::kInt32,   DType::kInt64,   DType::kUint8,   DType::kUint16, DType::kUint32, DType::kUint64};

// Floats are in [low, high). Integers are small, or take any value of their type.
Array RandomArray(Random& random, DType type, const Dims& sizes, double low = -1, double high = 1);
// It may repeat along any axes.
Array RandomBroadcast(Random& random, DType type, const Dims& sizes);
Array RandomWholeNumbers(Random& random, DType type, const Dims& sizes, int64_t low, int64_t high);

// Gives a problem a random epilogue, or none. A bias runs along `channel_axis`.
Problem WithEpilogue(Random& random, Problem problem, int channel_axis);

Problem RandomRaster(Random& random, DType type);
Problem RandomRaster(Random& random);
Problem RandomMap(Random& random);
Problem RandomReduce(Random& random);
Problem RandomSoftmax(Random& random);
Problem RandomNorm(Random& random);
Problem RandomGather(Random& random);
Problem RandomScatter(Random& random);
Problem RandomResample(Random& random);
Problem RandomPool(Random& random);

Problem RandomMatMul(Random& random);
Problem RandomLargeMatMul(Random& random);
Problem RandomAttention(Random& random);
// Heads that share keys and values, and more queries or keys than one tile takes.
Problem RandomLongAttention(Random& random);

// Any window, groups and number of axes, with few channels.
Problem RandomConvolution(Random& random);
// The kinds that image models have.
Problem RandomStemConvolution(Random& random);
Problem RandomPointwiseConvolution(Random& random);
Problem RandomDepthwiseConvolution(Random& random);
// Groups of which several fit in a vector, or nearly.
Problem RandomNarrowGroupConvolution(Random& random);
Problem RandomWideConvolution(Random& random);

}  // namespace strida::test
