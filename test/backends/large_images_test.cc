// Images with enough pixels that a backend may work in tiles, as Winograd's method does.

#include "every_backend.h"
#include "generators.h"

namespace strida::test {
namespace {

Problem RandomLargeImageConvolution(Random& random) {
  const Dims image = {random.OneOf({1, 1, 2}), random.OneOf({16, 19, 32}), random.Int(13, 34), random.Int(13, 34)};
  const int filters = random.OneOf({16, 21, 70});
  const Dims pad = {random.OneOf({0, 1, 1}), random.OneOf({0, 1, 1})};
  Array weights = RandomArray(random, DType::kFloat32, {filters, image[1], 3, 3});
  weights.constant = true;
  const Window window = {.size = {3, 3}, .stride = {1, 1}, .dilation = {1, 1}, .pad_before = pad};
  return WithEpilogue(random,
                      {Convolution{window},
                       {RandomArray(random, DType::kFloat32, image), weights},
                       {{DType::kFloat32, {image[0], filters, image[2] + 2 * pad[0] - 2, image[3] + 2 * pad[1] - 2}}}},
                      1);
}

TEST_P(EveryBackend, LargeImageConvolution) { CheckSeeds(8, RandomLargeImageConvolution); }

}  // namespace
}  // namespace strida::test
