#include <gmock/gmock.h>

#include <array>

#include "random_views.h"
#include "region/walker.h"

namespace strida::test {
namespace {

using ::testing::ElementsAre;

TEST(View, ReshapeKeepsTheOrderOfAddresses) {
  int views = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    RandomViews random(seed);
    const View view = random.Scrambled(View::Dense(random.AnyShape()));
    const std::optional<View> reshaped = view.Reshape(random.Refactor(ElementCount(view.sizes).Pin()));
    if (!reshaped) continue;
    ++views;
    ASSERT_EQ(Addresses(reshaped->Now()), Addresses(view.Now())) << "seed " << seed;
  }
  EXPECT_GT(views, 1500);
}

TEST(View, ADenseViewTakesAnyShape) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    RandomViews random(seed);
    const Shape shape = random.AnyShape();
    ASSERT_TRUE(View::Dense(shape).Reshape(random.Refactor(ElementCount(shape).Pin()))) << "seed " << seed;
  }
}

TEST(View, ReshapeAroundAGrowingAxisHoldsUpToItsCapacity) {
  Symbols symbols;
  const Extent n = symbols.Add("n", 100);
  const View view = View::Dense({1, 3, 3, n, 64}).Reshape({1, 9, n, 8, 8}).value_or(View());
  symbols.Set(0, 128);
  EXPECT_TRUE(symbols.GuardsHold());
  EXPECT_THAT(view.Now().sizes, ElementsAre(1, 9, 128, 8, 8));
  EXPECT_EQ(view.strides[1], 128 * 64);
}

TEST(Walker, VisitsEachPositionOnceInAnyRanges) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    RandomViews random(seed);
    const Layout from = random.Scrambled(View::Dense(random.AnyShape())).Now();
    const Layout to = Layout::Dense(from.sizes);
    const Walker walker(std::array{&from, &to});
    std::vector<int64_t> copied(to.count(), -1);
    const int64_t middle = random.Between(0, static_cast<int>(to.count()));
    const auto copy = [&](const Walker::Offsets& at) { copied[at[1]] += at[0] + 1; };
    walker.ForEach(0, middle, copy);
    walker.ForEach(middle, walker.count(), copy);
    ASSERT_EQ(copied, Addresses(from)) << "seed " << seed;
  }
}

TEST(Walker, JoinsContiguousAxes) {
  const Layout permuted{.sizes = {4, 1, 2, 3}, .strides = {1, 7, 12, 4}};
  const Walker walker(std::array{&permuted});
  EXPECT_EQ(walker.rank(), 1);
  EXPECT_EQ(walker.inner_size(), 24);
}

}  // namespace
}  // namespace strida::test
