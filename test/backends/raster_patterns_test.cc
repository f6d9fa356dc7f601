// Rasters with the exact layouts for which a backend may have paths of its own, in every element size.

#include "every_backend.h"
#include "generators.h"

namespace strida::test {
namespace {

struct Pair {
  Layout from;
  Layout to;
};
using Pairs = std::vector<Pair>;

Pair ToDense(const Layout& from) { return {from, Layout::Dense(from.sizes)}; }

Pair Permuted(const Dims& shape, const Axes& order) {
  const Layout dense = Layout::Dense(shape);
  Layout from;
  for (const int axis : order) {
    from.sizes.push_back(shape[axis]);
    from.strides.push_back(dense.strides[axis]);
  }
  return ToDense(from);
}

// All pairs write one buffer, of which every other byte must stay as it was.
void CheckPairs(Backend& backend, const Pairs& pairs, DType type, bool varies) {
  const int size = SizeOf(type);
  Step step = {.primitive = Raster{}, .varies = varies};
  int64_t from_end = 0;
  int64_t to_end = 0;
  for (const Pair& pair : pairs) {
    step.inputs.push_back({type, pair.from, 0});
    step.outputs.push_back({type, pair.to, 1});
    from_end = std::max(from_end, pair.from.end());
    to_end = std::max(to_end, pair.to.end());
  }
  std::vector<std::byte> source(from_end * size);
  Random random(from_end);
  std::ranges::generate(source, [&] { return static_cast<std::byte>(random.Bits()); });
  std::vector<std::byte> got((to_end + 64) * size, std::byte{0xA5});
  std::vector<std::byte> expected = got;
  for (const Pair& pair : pairs) {
    std::vector<int64_t> addresses;
    ForEachAddress(pair.from, [&](int64_t address) { addresses.push_back(address); });
    auto from = addresses.begin();
    ForEachAddress(pair.to, [&](int64_t to) { std::copy_n(&source[*from++ * size], size, &expected[to * size]); });
  }

  const std::shared_ptr<Buffer> buffers[] = {*backend.Allocate(source.size()), *backend.Allocate(got.size())};
  const Binding slots[] = {{buffers[0].get()}, {buffers[1].get()}};
  const Result<std::unique_ptr<Executable>> executable = backend.Prepare({&step, 1});
  ASSERT_TRUE(executable.ok() && backend.Upload(source, slots[0]).ok() && backend.Upload(got, slots[1]).ok());
  ASSERT_TRUE((*executable)->Run(slots, {}).ok() && backend.Download(slots[1], got).ok());
  ASSERT_TRUE(got == expected) << (*executable)->KernelName(0) << "\n" << Describe(step);
}

// A step that varies cannot be planned ahead, and so takes other paths.
void CheckPairs(Backend& backend, const Pairs& pairs) {
  for (const DType type : {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64}) {
    for (const bool varies : {false, true}) CheckPairs(backend, pairs, type, varies);
  }
}

TEST_P(EveryBackend, RasterOfRows) {
  for (const int64_t width : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 200}) {
    for (const int64_t step : {1, 0, -1, 2}) {
      const int64_t rows = width < 16 ? 256 : 5;
      const Layout from = {width, {rows, width}, {2 * width + 1, step}};
      CheckPairs(backend(), {ToDense(from)});
      CheckPairs(backend(), {{from, {1, {rows, width}, {width + 3, 1}}}});
    }
  }
}

TEST_P(EveryBackend, RasterOfOneRunIntoLongRows) {
  for (const int64_t width : {255, 256, 513, 2049}) {
    CheckPairs(backend(), {{{3, {9, width}, {width, 1}}, {1, {9, width}, {width + 3, 1}}}});
  }
}

TEST_P(EveryBackend, RasterOfTransposes) {
  for (const int64_t rows : {2, 3, 4, 5, 8, 14, 17, 67, 530}) {
    for (const int64_t columns : {2, 3, 4, 7, 9, 30, 161}) {
      CheckPairs(backend(), {Permuted({rows, columns}, {1, 0})});
      CheckPairs(backend(), {Permuted({2, columns, rows}, {0, 2, 1})});
    }
  }
}

TEST_P(EveryBackend, RasterOfPermutations) {
  ForEachSeed(40, [&](Random& random) {
    Dims shape;
    while (ElementCount(shape) < 1500 && shape.size() < 7) shape.push_back(random.OneOf({2, 3, 4, 5, 7, 14, 30}));
    CheckPairs(backend(), {Permuted(shape, random.Permutation(shape.size()))});
  });
}

TEST_P(EveryBackend, RasterBeyondTheCaches) {
  CheckPairs(backend(), {Permuted({3, 5, 3, 14, 16, 30}, {5, 2, 0, 4, 1, 3})}, DType::kUint32, false);
  CheckPairs(backend(), {ToDense({576, {8, 8, 7, 7, 96}, {37632, 672, 5376, -96, 1}})}, DType::kUint32, false);
}

TEST_P(EveryBackend, RasterOfDepthToSpaceFromChannelsLast) {
  for (const int64_t factor : {2, 3, 4}) {
    CheckPairs(backend(), {Permuted({128 / factor / factor, 181, 3, factor, factor}, {2, 0, 3, 1, 4})});
  }
  // Large enough to be streamed, with a last block of each line that is not.
  CheckPairs(backend(), {Permuted({131, 167, 3, 4, 4}, {2, 0, 3, 1, 4})}, DType::kUint64, false);
}

TEST_P(EveryBackend, RasterLargeEnoughToBeStreamed) {
  Pair pair = ToDense({594, {3100, 7, 99}, {700, -99, 1}});
  pair.to.offset = 3;
  CheckPairs(backend(), {pair}, DType::kUint64, false);
}

// A GPU's workgroups then take several rounds each, which start before the target does.
TEST_P(EveryBackend, LargeRasterOfBytesThatStartsWithinAWord) {
  Pair pair = ToDense({0, {300'001, 7}, {9, 1}});
  pair.to.offset = 3;
  CheckPairs(backend(), {pair}, DType::kUint8, false);
}

TEST_P(EveryBackend, RasterOfRegionsThatInterleave) {
  const auto channels = [](int64_t pixels, int64_t count, int64_t from, int64_t to, int64_t step) {
    return Pair{{from, {pixels, count}, {58, 1}}, {to, {pixels, count}, {58, step}}};
  };
  for (const int64_t n : {7, 49, 400}) {
    CheckPairs(backend(), {channels(n, 29, 29, 0, 2), channels(n, 29, 0, 1, 2)});
    CheckPairs(backend(), {channels(n, 14, 15, 2, 4), channels(n, 15, 0, 0, 4), channels(n, 29, 29, 1, 2)});
    CheckPairs(backend(), {channels(n, 7, 8, 6, 8), channels(n, 1, 0, 0, 1), channels(n, 29, 29, 1, 2)});
    // One region's axes join, and then one has fewer rows than the other.
    CheckPairs(backend(), {channels(n, 29, 29, 0, 2), {{3, {n * 29}, {1}}, {1, {n * 29}, {2}}}});
    CheckPairs(backend(), {channels(n, 29, 29, 0, 2), channels(n - 1, 29, 0, 1, 2)});
  }
  // Space to depth, into channels-last: as one region, and as one for each place in a cell.
  CheckPairs(backend(), {Permuted({3, 4, 2, 128, 2}, {1, 3, 4, 2, 0})});
  Pairs cells;
  for (int64_t i = 0; i < 4; ++i) {
    cells.push_back({{i / 2 + i % 2 * 256, {4, 128, 3}, {512, 2, 2048}}, {3 * i, {4, 128, 3}, {1536, 12, 1}}});
  }
  CheckPairs(backend(), cells);
}

}  // namespace
}  // namespace strida::test
