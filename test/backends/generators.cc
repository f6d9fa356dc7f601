#include "generators.h"

#include <algorithm>
#include <cmath>

#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

DType AnyType(Random& random) { return random.Chance(0.5) ? kFloat32 : random.OneOf(kAllTypes); }
DType FloatType(Random& random) { return random.Chance(0.85) ? kFloat32 : random.OneOf({kFloat16, kFloat64}); }
DType NumberType(Random& random) {
  return random.Chance(0.8) ? FloatType(random) : random.OneOf({kInt8, kUint8, kInt32, kUint32, kInt64, kUint64});
}

int64_t EdgeSize(Random& random, int64_t limit) {
  const int size = random.OneOf({1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100});
  return size <= limit ? size : random.Int(1, std::min<int64_t>(limit, 3));
}

// With at most `budget` elements.
Dims RandomShape(Random& random, int rank, int64_t budget) {
  Dims shape(rank);
  for (const int axis : random.Permutation(rank)) {
    shape[axis] = EdgeSize(random, rank > 4 ? std::min<int64_t>(budget, 4) : budget);
    budget /= shape[axis];
  }
  return shape;
}

Dims RandomShape(Random& random, int rank) {
  if (rank == 0 || random.Chance(0.96)) return RandomShape(random, rank, 2000);
  Dims shape = RandomShape(random, rank, 2000);
  shape[random.Int(0, rank - 1)] *= random.Int(40000, 90000) / ElementCount(shape);
  return shape;
}

int RandomRank(Random& random) { return random.Chance(0.9) ? random.Int(0, 5) : random.Int(6, kMaxRank); }

// The sizes, with some replaced by 1.
Dims Collapse(Random& random, Dims sizes) {
  const double chance = random.OneOf({0.0, 0.0, 0.3, 0.7});
  for (int64_t& size : sizes) size = random.Chance(chance) ? 1 : size;
  return sizes;
}

// Such as a bias.
Array RandomVector(Random& random, DType type, const Dims& sizes, int axis) {
  Dims distinct(sizes.size(), 1);
  distinct[axis] = sizes[axis];
  Array vector = Broadcast(RandomArray(random, type, distinct), sizes);
  vector.constant = random.Chance(0.8);
  return vector;
}

Array RandomWeights(Random& random, DType type, const Dims& sizes) {
  Array weights = RandomArray(random, type, sizes);
  weights.constant = random.Chance(0.7);
  return weights;
}

// Overwrites a few elements of a float array that is not broadcast.
void Sprinkle(Random& random, Array& array, std::initializer_list<double> numbers) {
  if (!IsFloat(array.type)) return;
  for (int i = random.Int(1, 4); i > 0; --i) {
    const int position = random.Int(0, std::ssize(array.values) - 1);
    array.values[position] = Scalar::Real(random.OneOf(numbers));
  }
}

// Whole numbers in [low, high], which tie when the range is narrow.
// The data's sizes and the index operands, for a Gather or Scatter that walks those sizes.
struct Indexing {
  Indexing(Random& random, const Dims& walked) {
    for (const int axis : random.Permutation(walked.size())) {
      if (random.Chance(0.5) && ElementCount(data_sizes) * walked[axis] < 5000)
        Follow(axis, walked[axis], random.Chance(0.8));
    }
    // As in a lookup of rows, the indices often stay the same along the axes that are followed.
    Dims distinct = walked;
    if (random.Chance(0.6)) {
      for (const int axis : follows) distinct[axis] = 1;
    }
    const DType type = random.OneOf({kInt32, kInt64});
    for (int i = random.OneOf({1, 1, 1, 2, 3}); i > 0; --i) {
      const int place = random.Chance(0.5) ? 0 : random.Int(0, follows.size());
      follows.Insert(place, kIndexed);
      data_sizes.Insert(place, random.Int(1, i == 1 ? 9 : 3));
    }
    for (int a = 0; a < follows.size(); ++a) {
      if (follows[a] != kIndexed) continue;
      const Dims sizes = Collapse(random, distinct);
      indices.push_back(Broadcast(RandomWholeNumbers(random, type, sizes, -data_sizes[a], data_sizes[a] - 1), walked));
      indices.back().constant = random.Chance(0.3);
    }
  }

  // A plain axis keeps the walk's order and size.
  void Follow(int axis, int64_t size, bool plain) {
    const auto place = plain ? std::ranges::count_if(follows, [&](int other) { return other < axis; }) : 0;
    follows.Insert(static_cast<int>(place), axis);
    data_sizes.Insert(static_cast<int>(place), plain ? size : size + 1);
  }

  Axes follows;
  Dims data_sizes;
  std::vector<Array> indices;
};

// A window, and the spatial sizes on both sides of it.
struct Sweep {
  // Grows the input if the window does not fit.
  void AddAxis(int64_t input, int64_t size, int64_t stride, int64_t dilation, int64_t before, int64_t after) {
    const int64_t shortest = (size - 1) * dilation + 1 - before - after;
    inputs.push_back(std::max(input, shortest));
    outputs.push_back((inputs.back() - shortest) / stride + 1);
    window.size.push_back(size);
    window.stride.push_back(stride);
    window.dilation.push_back(dilation);
    window.pad_before.push_back(before);
  }

  Window window;
  Dims inputs;
  Dims outputs;
};

Sweep RandomSweep(Random& random) {
  Sweep sweep;
  const int rank = random.OneOf({1, 2, 2, 3});
  for (int a = 0; a < rank; ++a) {
    const int input = random.Int(1, rank == 3 ? 4 : 24 / rank);
    const int size = random.Int(1, rank == 3 ? 3 : 5);
    const int stride = random.OneOf({1, 1, 2, 3});
    const int dilation = random.OneOf({1, 1, 2, 3});
    const int before = random.Int(-2, 3);
    sweep.AddAxis(input, size, stride, dilation, before, random.Int(-1, 3));
  }
  return sweep;
}

// A square window over an image of up to `side` by `side`.
Sweep ImageSweep(Random& random, int side, int size, int stride) {
  Sweep sweep;
  const int pad = random.Chance(0.8) ? size / 2 : 0;
  const int before = stride > 1 && pad > 0 && random.Chance(0.3) ? pad - 1 : pad;
  for (int a = 0; a < 2; ++a) sweep.AddAxis(random.Int(1, side), size, stride, 1, before, pad);
  return sweep;
}

Dims Prepend(int64_t first, int64_t second, Dims rest) {
  rest.Insert(0, second);
  rest.Insert(0, first);
  return rest;
}

struct Channels {
  int64_t groups = 1;
  int64_t inputs;  // Of each group.
  int64_t outputs;
};

Problem MakeConvolution(Random& random, DType type, const Sweep& sweep, Channels channels) {
  const int batch = random.OneOf({1, 1, 1, 2});
  const int64_t outputs = channels.groups * channels.outputs;
  return WithEpilogue(random,
                      {Convolution{sweep.window, channels.groups},
                       {RandomArray(random, type, Prepend(batch, channels.groups * channels.inputs, sweep.inputs)),
                        RandomWeights(random, type, Prepend(outputs, channels.inputs, sweep.window.size))},
                       {{type, Prepend(batch, outputs, sweep.outputs)}}},
                      1);
}

// `mkn` has the sizes M, K and N.
Problem MakeMatMul(Random& random, DType type, const Dims& batch, const Dims& mkn) {
  const auto append = [](Dims sizes, int64_t rows, int64_t columns) {
    sizes.push_back(rows);
    sizes.push_back(columns);
    return sizes;
  };
  Array a = RandomArray(random, type, append(Collapse(random, batch), mkn[0], mkn[1]));
  a.constant = random.Chance(0.15);
  const Array b = RandomWeights(random, type, append(Collapse(random, batch), mkn[1], mkn[2]));
  const int channel_axis = batch.size() + random.OneOf({1, 1, 1, 0});
  return WithEpilogue(random,
                      {MatMul{},
                       {Broadcast(a, append(batch, mkn[0], mkn[1])), Broadcast(b, append(batch, mkn[1], mkn[2]))},
                       {{type, append(batch, mkn[0], mkn[2])}}},
                      channel_axis);
}

}  // namespace

Array RandomBroadcast(Random& random, DType type, const Dims& sizes) {
  return Broadcast(RandomArray(random, type, Collapse(random, sizes)), sizes);
}

Array RandomWholeNumbers(Random& random, DType type, const Dims& sizes, int64_t low, int64_t high) {
  Array array = {type, sizes, std::vector<Scalar>(ElementCount(sizes))};
  for (Scalar& value : array.values) value = Scalar::Of(type, random.Int(low, high));
  return array;
}

Array RandomArray(Random& random, DType type, const Dims& sizes, double low, double high) {
  if (!IsFloat(type) && random.Chance(0.5)) return RandomWholeNumbers(random, type, sizes, -5, 5);
  Array array = {type, sizes, std::vector<Scalar>(ElementCount(sizes))};
  for (Scalar& value : array.values) {
    value = IsFloat(type)
                ? Scalar::Of(type, random.Real(low, high))
                : Cast(kInt64, type, {static_cast<int64_t>(random.Bits() & (type == kBool ? 1 : UINT64_MAX))});
  }
  return array;
}

Problem WithEpilogue(Random& random, Problem problem, int channel_axis) {
  const DType type = problem.outputs[0].type;
  const Dims sizes = problem.outputs[0].sizes;
  ProgramBuilder builder;
  int value = builder.Input(type);
  const auto combine = [&](MapOp op, const Array& operand) {
    const int input = builder.Input(type);
    value = random.Chance(0.8) ? builder.Apply(op, value, input) : builder.Apply(op, input, value);
    problem.inputs.push_back(operand);
  };
  const double gain_chance = std::holds_alternative<Norm>(problem.primitive) ? 0.7 : 0.1;
  if (random.Chance(gain_chance)) combine(MapOp::kMul, RandomVector(random, type, sizes, channel_axis));
  if (random.Chance(0.6)) combine(MapOp::kAdd, RandomVector(random, type, sizes, channel_axis));
  if (random.Chance(0.25)) combine(MapOp::kAdd, RandomArray(random, type, sizes));
  if (random.Chance(0.2)) {
    const size_t given = builder.input_types().size();
    AppendRandomChain(builder, random.Int(1, 6), /*casts=*/false, random);
    for (size_t i = given; i < builder.input_types().size(); ++i) {
      problem.inputs.push_back(RandomBroadcast(random, type, sizes));
    }
  } else if (IsFloat(type)) {
    AppendActivation(builder, random);
  }
  if (builder.program().size() > 1) *EpilogueOf(problem.primitive) = builder.program();
  return problem;
}

Problem RandomRaster(Random& random, DType type) {
  Problem problem = {Raster{}};
  for (int i = random.OneOf({1, 1, 2, 5}); i > 0; --i) {
    const Dims sizes = RandomShape(random, RandomRank(random));
    problem.inputs.push_back(RandomBroadcast(random, type, sizes));
    problem.inputs.back().constant = random.Chance(0.2);
    problem.outputs.push_back({type, sizes});
  }
  return problem;
}

Problem RandomRaster(Random& random) { return RandomRaster(random, AnyType(random)); }

Problem RandomMap(Random& random) {
  const Dims sizes = RandomShape(random, RandomRank(random));
  ProgramBuilder builder;
  builder.Input(NumberType(random));
  const int length = ElementCount(sizes) > 2000 ? 2 : random.OneOf({0, 1, 2, 3, 5, 8, 40});
  const bool casts = random.Chance(0.2);
  AppendRandomChain(builder, length, casts, random);
  Problem problem = {Map{builder.program()}, {}, {{builder.program().code.back().type, sizes}}};
  for (const DType type : builder.input_types()) {
    problem.inputs.push_back(RandomBroadcast(random, type, sizes));
    problem.inputs.back().constant = random.Chance(0.2);
  }
  return problem;
}

Problem RandomReduce(Random& random) {
  const auto kind = static_cast<Reduce::Kind>(random.Int(Reduce::kSum, Reduce::kArgMin));
  const bool gives_index = kind == Reduce::kArgMax || kind == Reduce::kArgMin;
  const Dims sizes = RandomShape(random, RandomRank(random));
  // Float16 overflows on long sums and products.
  const DType type = ElementCount(sizes) > 2000 ? kFloat32 : NumberType(random);
  Dims folded = sizes;
  for (const int axis : random.Permutation(sizes.size())) {
    folded[axis] = 1;
    if (gives_index || random.Chance(0.5)) break;
  }
  const double low = kind == Reduce::kProduct ? 0.99 : random.OneOf({-2.0, 0.0});
  Array x = RandomArray(random, type, sizes, low, low < 0 ? random.OneOf({-1, 2}) : 1.01);
  if (kind == Reduce::kMean && !IsFloat(type)) {
    // Whether the sum wraps before the division is left open.
    x = RandomWholeNumbers(random, random.OneOf({kInt32, kInt64}), sizes, -99, 99);
  } else if (gives_index && random.Chance(0.5)) {
    x = RandomWholeNumbers(random, type, sizes, -9, 9);
  }
  if (random.Chance(0.25)) Sprinkle(random, x, {NAN, INFINITY, -INFINITY});
  return {Reduce{kind}, {x}, {{gives_index ? kInt64 : x.type, folded}}};
}

Problem RandomSoftmax(Random& random) {
  const DType type = FloatType(random);
  const Dims sizes = RandomShape(random, random.Int(1, 5));
  const double centre = random.OneOf({0, 0, 1000, -1000});
  const double reach = random.OneOf({1, 10, 100});
  Array x = RandomArray(random, type, sizes, centre - reach, centre + reach);
  if (random.Chance(0.3)) Sprinkle(random, x, {-INFINITY});
  const int axis = random.Chance(0.5) ? sizes.size() - 1 : random.Int(0, sizes.size() - 1);
  return {Softmax{axis, random.Chance(0.3)}, {x}, {{type, sizes}}};
}

Problem RandomNorm(Random& random) {
  const DType type = FloatType(random);
  const Dims sizes = RandomShape(random, random.Int(1, 4));
  // A large mean defeats mean(x * x) - mean(x) ^ 2.
  const double centre = type == kFloat16 ? 0 : random.OneOf({0, 0, 3, 1000});
  const Norm norm = {random.OneOf({1e-5F, 0.1F}), random.Chance(0.7)};
  const Problem problem = {norm, {RandomArray(random, type, sizes, centre - 1, centre + 1)}, {{type, sizes}}};
  return WithEpilogue(random, problem, random.Chance(0.8) ? sizes.size() - 1 : 0);
}

Problem RandomGather(Random& random) {
  const DType type = AnyType(random);
  const Dims walked = RandomShape(random, random.Int(0, 5));
  const Indexing indexing(random, walked);
  Problem problem = {Gather{indexing.follows}, {RandomWeights(random, type, indexing.data_sizes)}, {{type, walked}}};
  problem.inputs.insert(problem.inputs.end(), indexing.indices.begin(), indexing.indices.end());
  return problem;
}

Problem RandomScatter(Random& random) {
  const auto kind = static_cast<Scatter::Kind>(random.Int(Scatter::kReplace, Scatter::kMax));
  const DType type = kind == Scatter::kReplace ? AnyType(random) : NumberType(random);
  const Dims walked = RandomShape(random, random.Int(0, 5));
  const Indexing indexing(random, walked);
  Problem problem = {Scatter{kind, indexing.follows},
                     {RandomWeights(random, type, indexing.data_sizes), RandomBroadcast(random, type, walked)},
                     {{type, indexing.data_sizes}}};
  problem.inputs.insert(problem.inputs.end(), indexing.indices.begin(), indexing.indices.end());
  return problem;
}

Problem RandomResample(Random& random) {
  const DType type = FloatType(random);
  Dims sizes = RandomShape(random, random.Int(1, 5));
  Array x = RandomArray(random, type, sizes);
  const int axis = random.Int(0, sizes.size() - 1);
  const Dims table = {random.Int(1, 2 * sizes[axis] + 1), random.OneOf({1, 2, 2, 4, 7})};
  Array taps = RandomWholeNumbers(random, kInt32, table, 0, sizes[axis] - 1);
  Array weights = RandomArray(random, type, table);
  taps.constant = weights.constant = random.Chance(0.7);
  for (Scalar& weight : weights.values) weight = random.Chance(0.3) ? Scalar::Real(0) : weight;
  if (random.Chance(0.3)) Sprinkle(random, x, {NAN, INFINITY});
  sizes[axis] = table[0];
  return {Resample{axis}, {x, taps, weights}, {{type, sizes}}};
}

Problem RandomPool(Random& random) {
  const auto kind = static_cast<Pool::Kind>(random.Int(Pool::kMax, Pool::kArgMax));
  const DType type = kind == Pool::kAverage ? FloatType(random) : NumberType(random);
  const int size = random.OneOf({2, 3, 3, 5});
  const Sweep sweep = random.Chance(0.8) ? RandomSweep(random) : ImageSweep(random, 30, size, random.Int(1, 2));
  Pool pool = {kind, sweep.window};
  const bool counts_padding = random.Chance(0.5);
  for (const int64_t before : sweep.window.pad_before) {
    pool.counted_before.push_back(counts_padding ? std::max<int64_t>(before, 0) : 0);
    pool.counted_after.push_back(counts_padding ? random.Int(0, 3) : 0);
  }
  const Dims leading = {random.Int(1, 2), EdgeSize(random, 48)};
  const Dims sizes = Prepend(leading[0], leading[1], sweep.inputs);
  const bool ties = kind == Pool::kArgMax && random.Chance(0.5);
  return {pool,
          {ties ? RandomWholeNumbers(random, type, sizes, -2, 2) : RandomArray(random, type, sizes)},
          {{kind == Pool::kArgMax ? kInt64 : type, Prepend(leading[0], leading[1], sweep.outputs)}}};
}

Problem RandomMatMul(Random& random) {
  const DType type = NumberType(random);
  const Dims batch = RandomShape(random, random.OneOf({0, 0, 1, 2, 3}), 6);
  const int limit = type == kFloat32 ? 65 : 17;
  return MakeMatMul(random, type, batch, {EdgeSize(random, 33), EdgeSize(random, limit), EdgeSize(random, limit)});
}

Problem RandomLargeMatMul(Random& random) {
  // The largest M, K and N: square, deep, tall, wide, a few rows, one row and one column.
  Dims mkn = random.OneOf<Dims>(
      {{130, 200, 150}, {30, 2600, 70}, {700, 60, 40}, {20, 60, 1300}, {5, 700, 500}, {1, 1100, 600}, {600, 700, 1}});
  for (int64_t& size : mkn) size = random.Int((size + 1) / 2, size);
  return MakeMatMul(random, kFloat32, random.Chance(0.2) ? Dims{2} : Dims{}, mkn);
}

Problem RandomConvolution(Random& random) {
  const DType type = NumberType(random);
  const Channels channels = {random.OneOf({1, 1, 2, 3}), EdgeSize(random, 9), EdgeSize(random, 17)};
  return MakeConvolution(random, type, RandomSweep(random), channels);
}

Problem RandomStemConvolution(Random& random) {
  const int size = random.OneOf({3, 4, 7});
  const Channels channels = {.inputs = random.OneOf({1, 3, 3, 4}), .outputs = random.OneOf({8, 24, 32, 40})};
  return MakeConvolution(random, kFloat32, ImageSweep(random, 36, size, size == 4 ? 4 : 2), channels);
}

Problem RandomPointwiseConvolution(Random& random) {
  const Channels channels = {random.OneOf({1, 1, 1, 2}), random.OneOf({8, 24, 67, 600}), EdgeSize(random, 100)};
  return MakeConvolution(random, kFloat32, ImageSweep(random, 14, 1, random.OneOf({1, 1, 2})), channels);
}

Problem RandomDepthwiseConvolution(Random& random) {
  const Channels channels = {EdgeSize(random, 100), 1, random.OneOf({1, 1, 1, 2, 3})};
  const int size = random.OneOf({3, 3, 5, 7});
  const Sweep sweep = random.Chance(0.4) ? RandomSweep(random) : ImageSweep(random, 20, size, random.Int(1, 2));
  return MakeConvolution(random, kFloat32, sweep, channels);
}

Problem RandomNarrowGroupConvolution(Random& random) {
  const int outputs = random.OneOf({2, 4, 8});
  const Channels channels = {random.Int(2, 11), random.Chance(0.5) ? outputs : random.Int(1, outputs + 1), outputs};
  const int size = random.OneOf({1, 3, 3, 5, 7});
  const Sweep sweep = random.Chance(0.3) ? RandomSweep(random) : ImageSweep(random, 14, size, random.Int(1, 2));
  return MakeConvolution(random, kFloat32, sweep, channels);
}

Problem RandomWideConvolution(Random& random) {
  const Channels channels = {.inputs = random.OneOf({16, 35, 64, 130}), .outputs = random.OneOf({16, 37, 64, 72})};
  return MakeConvolution(random, kFloat32, ImageSweep(random, 20, 3, random.OneOf({1, 1, 1, 2})), channels);
}

}  // namespace strida::test
