#include "region/compose.h"

#include <gmock/gmock.h>

#include <map>

#include "random_views.h"

namespace strida::test {
namespace {

using ::testing::ElementsAre;

// For each address written, the source and the address read.
using Copies = std::map<int64_t, std::pair<int, int64_t>>;

Copies Expand(std::span<const Region> regions) {
  Copies copies;
  for (const Region& region : regions) {
    const std::vector<int64_t> from = Addresses(region.from.Now());
    const std::vector<int64_t> to = Addresses(region.to.Now());
    for (size_t i = 0; i < to.size(); ++i) EXPECT_TRUE(copies.try_emplace(to[i], region.source, from[i]).second);
  }
  return copies;
}

Copies ComposeByIndexing(const Region& outer, std::span<const Region> inner) {
  const Copies defined = Expand(inner);
  Copies copies = Expand({&outer, 1});
  for (auto& [address, read] : copies) read = defined.at(read.second);
  return copies;
}

// Cuts `to` into boxes and lattices, each of which reads some source at random strides.
void Partition(RandomViews& random, const View& to, int depth, std::vector<Region>& regions) {
  const int axis = random.Between(0, to.rank() - 1);
  const auto size = static_cast<int>(to.sizes[axis].Pin());
  if (depth == 0 || size == 1) {
    View from{.offset = 1000, .sizes = to.sizes};
    for (int a = 0; a < to.rank(); ++a) from.strides.push_back(random.Between(-9, 30));
    regions.push_back(Simplify({.source = random.Between(0, 1), .from = from, .to = to}));
  } else if (const int cut = random.Between(0, size - 1); cut == 0) {
    Partition(random, to.Narrow(axis, 0, (size + 1) / 2, 2), depth - 1, regions);
    Partition(random, to.Narrow(axis, 1, size / 2, 2), depth - 1, regions);
  } else {
    Partition(random, to.Narrow(axis, 0, cut), depth - 1, regions);
    Partition(random, to.Narrow(axis, cut, size - cut), depth - 1, regions);
  }
}

TEST(Compose, AgreesWithIndexingAndSoDoesMerge) {
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    SCOPED_TRACE(seed);
    RandomViews random(seed);
    const Shape shape = random.AnyShape();
    std::vector<Region> inner;
    Partition(random, View::Dense(shape), random.Between(0, 3), inner);
    const View from = random.Scrambled(View::Dense(random.Refactor(ElementCount(shape).Pin())));
    const Region outer{.from = from, .to = View::Dense(from.sizes)};

    std::vector<Region> composed;
    ASSERT_TRUE(Compose(outer, inner, 100000, composed));
    ASSERT_EQ(Expand(composed), ComposeByIndexing(outer, inner));
    Merge(composed);
    ASSERT_EQ(Expand(composed), ComposeByIndexing(outer, inner));
  }
}

TEST(Compose, HoldsForEveryOffsetAndSizeThatItsGuardsAllow) {
  int reuses = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    RandomViews random(seed);
    const Shape shape = random.AnyShape();
    std::vector<Region> inner;
    Partition(random, View::Dense(shape), random.Between(0, 2), inner);
    const View whole = random.Permuted(View::Dense(random.Refactor(ElementCount(shape).Pin())));
    const auto size = static_cast<int>(whole.sizes[0].Pin());
    Symbols symbols;
    const Extent start = symbols.Add("start", random.Between(0, size - 1));
    const Extent count = symbols.Add("count", random.Between(1, size - static_cast<int>(start.Now())));
    const View from = whole.Narrow(0, start, count);
    const Region outer{.from = from, .to = View::Dense(from.sizes)};
    std::vector<Region> composed;
    ASSERT_TRUE(Compose(outer, inner, 100000, composed));
    Merge(composed);

    for (int first = 0; first < std::min(size, 12); ++first) {
      for (int length = 1; first + length <= std::min(size, 12); ++length) {
        symbols.Set(0, first);
        symbols.Set(1, length);
        if (!symbols.GuardsHold()) continue;
        ++reuses;
        ASSERT_EQ(Expand(composed), ComposeByIndexing(outer, inner)) << first << " " << length;
      }
    }
  }
  EXPECT_GT(reuses, 3000);  // Each seed's own values make up 1,500.
}

TEST(Compose, ATransposeOfATransposeIsOneRun) {
  const Region inner = Simplify({.from = View::Dense({6, 10}).Permute({1, 0}), .to = View::Dense({10, 6})});
  std::vector<Region> composed;
  ASSERT_TRUE(
      Compose({.from = View::Dense({10, 6}).Permute({1, 0}), .to = View::Dense({6, 10})}, {&inner, 1}, 8, composed));
  ASSERT_EQ(composed.size(), 1);
  EXPECT_EQ(composed[0].from.Now(), Layout::Dense(Dims{60}));
}

TEST(Compose, ReachesRankSixteen) {
  const View dense = View::Dense(Shape(16, 2));
  Axes reversed = AllAxes(16);
  std::reverse(reversed.begin(), reversed.end());
  const Region inner = Simplify({.from = dense.Permute(reversed), .to = dense});
  const Region outer{.from = dense.Narrow(3, 1, 2, -1), .to = dense};
  std::vector<Region> composed;
  ASSERT_TRUE(Compose(outer, {&inner, 1}, 1, composed));
  EXPECT_EQ(Expand(composed), ComposeByIndexing(outer, {&inner, 1}));
}

TEST(Compose, GivesUpPastItsLimitAndOnUndefinedElements) {
  const Region transposed = Simplify({.from = View::Dense({97, 101}).Permute({1, 0}), .to = View::Dense({101, 97})});
  std::vector<Region> composed;
  EXPECT_FALSE(Compose({.from = View::Dense({97, 101}).Permute({1, 0}), .to = View::Dense({101, 97})}, {&transposed, 1},
                       16, composed));
  composed.clear();
  EXPECT_FALSE(Compose({.from = View::Dense({10000}), .to = View::Dense({10000})}, {&transposed, 1}, 1000, composed));
}

TEST(Merge, RowsInReverseOrderBecomeOneRegion) {
  const View dense = View::Dense({100, 8});
  std::vector<Region> regions;
  regions.reserve(100);
  for (int row = 0; row < 100; ++row)
    regions.push_back({.from = dense.Narrow(0, 99 - row, 1), .to = dense.Narrow(0, row, 1)});
  Merge(regions);
  ASSERT_EQ(regions.size(), 1);
  EXPECT_THAT(regions[0].from.strides, ElementsAre(-8, 1));
}

TEST(Through, FindsASliceInAnotherLayout) {
  const Shape shape{2, 8, 5};
  const Region channels_last = Simplify({.from = View::Dense(shape, {0, 2, 1}), .to = View::Dense(shape)});
  EXPECT_EQ(Through(View::Dense(shape).Narrow(1, 3, 4), {&channels_last, 1}).value_or(Region()).from.Now(),
            (Layout{.offset = 3, .sizes = {2, 4, 5}, .strides = {40, 1, 8}}));
  EXPECT_FALSE(Through(View::Dense({2, 40}), {&channels_last, 1}));
}

}  // namespace
}  // namespace strida::test
