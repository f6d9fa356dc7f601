#include "coded_problems.h"

#include "generators.h"

namespace strida::test {
namespace {

constexpr DType kFloat32 = DType::kFloat32;

bool IsConvolution(const Problem& problem) { return std::holds_alternative<Convolution>(problem.primitive); }
int DepthAxis(const Problem& problem) { return IsConvolution(problem) ? 1 : problem.inputs[1].sizes.size() - 2; }
int ColumnAxis(const Problem& problem) { return IsConvolution(problem) ? 0 : problem.inputs[1].sizes.size() - 1; }

Dims With(Dims sizes, int axis, int64_t size) {
  sizes[axis] = size;
  return sizes;
}

// The sizes of the weights, with 1 for the batch.
Dims OneMatrix(const Problem& problem) {
  Dims sizes = problem.inputs[1].sizes;
  for (int axis = 0; !IsConvolution(problem) && axis < DepthAxis(problem); ++axis) sizes[axis] = 1;
  return sizes;
}

Dims OnePerColumn(const Problem& problem) {
  const Dims& sizes = problem.inputs[1].sizes;
  return With(Dims(sizes.size(), 1), ColumnAxis(problem), sizes[ColumnAxis(problem)]);
}

Array Constant(const Array& array, const Dims& sizes) {
  Array constant = Broadcast(array, sizes);
  constant.constant = true;
  return constant;
}

// Often only the extremes, where sums of 16 bits would saturate.
Array RandomBytes(Random& random, DType type, const Dims& sizes) {
  Array bytes = RandomWholeNumbers(random, type, sizes, Lowest(type).bits, Highest(type).bits);
  if (random.Chance(0.25)) {
    for (Scalar& byte : bytes.values) byte = random.Chance(0.7) ? Highest(type) : Lowest(type);
  }
  return bytes;
}

void SetCoding(Primitive& product, Coding coding) {
  auto* convolution = std::get_if<Convolution>(&product);
  (convolution != nullptr ? convolution->coding : std::get<MatMul>(product).coding) = coding;
}

Problem RandomOneMatrix(Random& random) {
  const int64_t depth = random.OneOf({1, 7, 24, 32, 64, 67, 96, 160, 1088});
  const int64_t columns = random.OneOf({1, 5, 16, 24, 33, 64, 90, 200});
  Dims sizes = random.OneOf<Dims>({{1}, {1}, {3}, {5}, {13}, {2, 1}, {3, 7}, {depth > 100 ? 20 : 150}});
  sizes.push_back(depth);
  const int last = sizes.size() - 1;
  const Dims matrix = With(With(sizes, last - 1, depth), last, columns);
  Problem problem = {
      MatMul{}, {RandomArray(random, kFloat32, sizes), {kFloat32, matrix}}, {{kFloat32, With(sizes, last, columns)}}};
  problem.inputs[1] = Constant(RandomArray(random, kFloat32, OneMatrix(problem)), matrix);
  return problem;
}

}  // namespace

Problem RandomProduct(Random& random) {
  while (true) {
    const auto generate = random.OneOf({RandomOneMatrix, RandomOneMatrix, RandomOneMatrix, RandomConvolution,
                                        RandomStemConvolution, RandomPointwiseConvolution, RandomDepthwiseConvolution,
                                        RandomDepthwiseConvolution, RandomWideConvolution});
    Problem problem = generate(random);
    const int64_t products =
        ElementCount(problem.outputs[0].sizes) * ElementCount(OneMatrix(problem)) / ElementCount(OnePerColumn(problem));
    if (problem.inputs[0].type != kFloat32 || problem.inputs[0].sizes.size() > 5 || products > 3'000'000) continue;
    problem.inputs.resize(2);
    problem.inputs[1].constant = true;
    *EpilogueOf(problem.primitive) = {};
    return problem;
  }
}

int ResultColumnAxis(const Problem& product) { return IsConvolution(product) ? 1 : ColumnAxis(product); }

Problem Encode(Random& random, Problem& plain, Coding coding) {
  const Dims sizes = plain.inputs[1].sizes;
  const Dims matrix = OneMatrix(plain);
  const int axis = DepthAxis(plain);
  const int64_t depth = sizes[axis];
  if (coding == Coding::kNibbles && depth % 8 != 0) coding = Coding::kBytes;
  Problem coded = plain;
  SetCoding(coded.primitive, coding);
  if (coding == Coding::kHalves) {
    coded.inputs[1] = Constant(RandomArray(random, DType::kFloat16, matrix), sizes);
    plain.inputs[1] = coded.inputs[1];
    plain.inputs[1].type = kFloat32;
    return coded;
  }

  const bool nibbles = coding == Coding::kNibbles;
  const DType type = nibbles || random.Chance(0.3) ? DType::kUint8 : DType::kInt8;
  int64_t block = random.OneOf<int64_t>({8, 32, 32, 64, depth});
  if (depth % block != 0) block = depth;
  const Dims blocks = With(sizes, axis, depth / block);
  const Dims distinct = block == depth && random.Chance(0.7) ? OnePerColumn(plain) : With(matrix, axis, depth / block);
  const int64_t middle = nibbles ? 8 : type == DType::kUint8 ? 128 : 0;
  const int64_t reach = random.Chance(0.5) ? 0 : nibbles ? 7 : 127;
  const Array codes = Constant(RandomBytes(random, type, With(matrix, axis, nibbles ? depth / 2 : depth)),
                               With(sizes, axis, nibbles ? depth / 2 : depth));
  const double step = nibbles ? 0.16 : 0.01;  // The weights are about as large as plain ones.
  const Array scales =
      Constant(RandomArray(random, random.OneOf({kFloat32, DType::kFloat16}), distinct, -step, step), blocks);
  const Array zeros = Constant(RandomWholeNumbers(random, type, distinct, middle - reach, middle + reach), blocks);
  coded.inputs[1] = codes;
  coded.inputs.insert(coded.inputs.begin() + 2, {scales, zeros});

  Array& weights = plain.inputs[1];
  weights.distinct = {};
  const int64_t inner = ElementCount(std::span(sizes).subspan(axis + 1));
  for (int64_t i = 0; i < std::ssize(weights.values); ++i) {
    const int64_t k = i / inner % depth;
    const auto at = [&](const Array& array, int64_t each) {
      return array.values[i / inner / each * inner + i % inner];
    };
    const int64_t code = nibbles ? at(codes, 2).bits >> (k % 2 * 4) & 15 : at(codes, 1).bits;
    weights.values[i] =
        Scalar::Of(kFloat32, static_cast<double>(code - at(zeros, block).bits) * at(scales, block).real());
  }
  return coded;
}

Problem ToIntegers(Random& random, const Problem& plain) {
  const Dims& sizes = plain.inputs[1].sizes;
  const DType type = random.Chance(0.7) ? DType::kInt8 : DType::kUint8;
  const int64_t middle = type == DType::kUint8 ? 128 : 0;
  const Array zeros = random.Chance(0.3) ? RandomBytes(random, type, OnePerColumn(plain))
                                         : RandomWholeNumbers(random, type, OnePerColumn(plain), middle, middle);
  Dims single = Dims(sizes.size(), 1);
  for (int axis = 0; !IsConvolution(plain) && axis < DepthAxis(plain); ++axis) single[axis] = sizes[axis];
  Problem problem = {plain.primitive,
                     {RandomBytes(random, DType::kUint8, plain.inputs[0].sizes),
                      Constant(RandomBytes(random, type, OneMatrix(plain)), sizes),
                      Broadcast(RandomBytes(random, DType::kUint8, Dims(sizes.size(), 1)), single),
                      Constant(zeros, With(sizes, DepthAxis(plain), 1))},
                     {{DType::kInt32, plain.outputs[0].sizes}}};
  SetCoding(problem.primitive, Coding::kIntegers);
  return problem;
}

}  // namespace strida::test
