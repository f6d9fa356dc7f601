// Images with enough pixels that a backend may work in tiles, as Winograd's method does.

#include "every_backend.h"
#include "generators.h"

namespace strida::test {
namespace {

Problem MakeConvolution(Random& random, const Dims& image, int64_t filters, int64_t groups, int64_t size = 3) {
  const Dims pad = {random.OneOf({0, 1, 1}), random.OneOf({0, 1, 1})};
  Array weights = RandomArray(random, DType::kFloat32, {filters, image[1] / groups, size, size});
  weights.constant = true;
  const Window window = {.size = {size, size}, .stride = {1, 1}, .dilation = {1, 1}, .pad_before = pad};
  return WithEpilogue(
      random,
      {Convolution{window, groups},
       {RandomArray(random, DType::kFloat32, image), weights},
       {{DType::kFloat32, {image[0], filters, image[2] + 2 * pad[0] - size + 1, image[3] + 2 * pad[1] - size + 1}}}},
      1);
}

Problem RandomLargeImageConvolution(Random& random) {
  const Dims image = {random.OneOf({1, 1, 2}), random.OneOf({16, 19, 32}), random.Int(13, 34), random.Int(13, 34)};
  return MakeConvolution(random, image, random.OneOf({16, 21, 70}), 1);
}

Problem RandomGroupedImageConvolution(Random& random) {
  const int64_t groups = random.Int(2, 3);
  const Dims image = {1, groups * random.OneOf({16, 21}), random.Int(14, 22), random.Int(14, 22)};
  return MakeConvolution(random, image, groups * random.OneOf({16, 48, 80}), groups);
}

Problem RandomLargeWindowConvolution(Random& random) {
  const Dims image = {1, random.OneOf({16, 27}), random.Int(13, 24), random.Int(13, 24)};
  return MakeConvolution(random, image, random.OneOf({16, 70}), 1, 5);
}

TEST_P(EveryBackend, LargeWindowConvolution) { CheckSeeds(4, RandomLargeWindowConvolution); }
TEST_P(EveryBackend, LargeImageConvolution) { CheckSeeds(8, RandomLargeImageConvolution); }
TEST_P(EveryBackend, GroupedImageConvolution) { CheckSeeds(5, RandomGroupedImageConvolution); }

}  // namespace
}  // namespace strida::test
