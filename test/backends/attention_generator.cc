#include <algorithm>
#include <cmath>

#include "generators.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

struct Sizes {
  Dims batch;
  int64_t m, n, d, e;
};

Sizes RandomSizes(Random& random) {
  const auto width = [&] { return random.OneOf({1, 3, 4, 8, 13, 16, 32, 33, 64}); };
  const auto length = [&] { return random.OneOf({1, 2, 5, 8, 17, 32, 49, 65}); };
  if (random.Chance(0.25)) return {{random.Int(1, 2), random.Int(1, 3)}, 1, random.Int(1, 1500), width(), width()};
  if (random.Chance(0.2)) return {{}, random.Int(1, 9), length(), random.OneOf({5, 128, 300}), random.Int(65, 300)};
  Sizes sizes = {{}, length(), length(), width(), width()};
  const int limit = sizes.m * sizes.n > 1000 ? 2 : 3;
  for (int rank = random.Int(0, limit); rank > 0; --rank) sizes.batch.push_back(random.Int(1, limit));
  return sizes;
}

Dims Matrices(Dims batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

// The sizes, with some of the first `axes` replaced by 1.
Dims Shared(Random& random, Dims sizes, int axes) {
  for (int a = 0; a < axes; ++a) sizes[a] = random.Chance(0.3) ? 1 : sizes[a];
  return sizes;
}

// Each row is hidden wholly, at one end or here and there.
Array RandomMask(Random& random, DType type, const Dims& sizes) {
  Array mask = {type, Shared(random, sizes, sizes.size() - 1)};
  const int64_t length = sizes.back();
  for (int64_t row = ElementCount(mask.sizes) / length; row > 0; --row) {
    const int pattern = random.Int(0, 9);
    const int edge = random.Int(0, length - 1);
    for (int64_t n = 0; n < length; ++n) {
      const bool hidden = pattern == 0 || (pattern <= 3 ? n < edge : pattern <= 6 ? n > edge : random.Chance(0.3));
      mask.values.push_back(type == kBool ? Scalar{hidden ? 1 : 0} : Scalar::Real(hidden ? -INFINITY : 0));
    }
  }
  return Broadcast(mask, sizes);
}

// A scale, a bias and a mask, or some of them.
MapProgram RandomScores(Random& random, const Sizes& sizes, std::vector<Array>& inputs) {
  const Dims shape = Matrices(sizes.batch, sizes.m, sizes.n);
  ProgramBuilder builder;
  int scores = builder.Input(kFloat32);
  const auto input = [&](const Array& array) {
    inputs.push_back(array);
    inputs.back().constant = random.Chance(0.3);
    return builder.Input(array.type);
  };
  if (random.Chance(0.7)) scores = builder.ApplyConstant(random.OneOf({MapOp::kMul, MapOp::kDiv}), scores, 0.3);
  if (random.Chance(0.4)) {
    // Far from zero, exp overflows unless the largest score is taken off first.
    const double centre = random.OneOf({0, 0, 200, -200});
    const Array bias = RandomArray(random, kFloat32, Shared(random, shape, shape.size()), centre - 3, centre + 3);
    scores = builder.Apply(MapOp::kAdd, scores, input(Broadcast(bias, shape)));
  }
  if (random.Chance(0.4)) {
    builder.Apply(MapOp::kAdd, scores, input(RandomMask(random, kFloat32, shape)));
  } else if (random.Chance(0.4)) {
    const int hidden = input(RandomMask(random, kBool, shape));
    builder.Apply(MapOp::kSelect, hidden, builder.Constant(kFloat32, -INFINITY), scores);
  }
  return builder.program().size() > 1 ? builder.program() : MapProgram();
}

// Whether k lies transposed is up to the Placement. If `grouped`, the heads of the last batch axis share k and v.
Problem AttentionOf(Random& random, const Sizes& sizes, bool grouped) {
  const auto operand = [&](int64_t rows, int64_t columns, bool shared) {
    const Dims shape = Matrices(sizes.batch, rows, columns);
    Dims distinct = Shared(random, shape, sizes.batch.size());
    if (shared) distinct[sizes.batch.size() - 1] = 1;
    Array array = Broadcast(RandomArray(random, kFloat32, distinct), shape);
    array.constant = random.Chance(0.1);
    return array;
  };
  Problem problem = {.inputs = {operand(sizes.m, sizes.d, false), operand(sizes.d, sizes.n, grouped),
                                operand(sizes.n, sizes.e, grouped)},
                     .outputs = {{kFloat32, Matrices(sizes.batch, sizes.m, sizes.e)}}};
  problem.primitive = Attention{RandomScores(random, sizes, problem.inputs), random.Chance(0.5)};
  return problem;
}

}  // namespace

Problem RandomAttention(Random& random) { return AttentionOf(random, RandomSizes(random), false); }

Problem RandomLongAttention(Random& random) {
  const Sizes sizes = random.OneOf<Sizes>({{{2, 3}, 1, random.Int(300, 900), 64, 32},
                                           {{4}, random.Int(1, 5), random.Int(600, 900), 32, 48},
                                           {{2}, random.Int(31, 40), random.Int(321, 390), 16, 5},
                                           {{1}, 130, 49, 32, 32},
                                           {{1}, 1100, 3, 4, 4},
                                           {{1}, 6, 170, 500, 130}});
  Problem problem = AttentionOf(random, sizes, true);
  // A score that is not finite must spoil its whole row, in whichever block of keys it lies.
  if (problem.inputs.size() > 3 && problem.inputs[3].type == kFloat32 && random.Chance(0.5)) {
    Array& addend = problem.inputs[3];
    addend.distinct = {};
    for (const double bad : {NAN, INFINITY}) addend.values[random.Bits() % addend.values.size()] = Scalar::Real(bad);
  }
  return problem;
}

}  // namespace strida::test
