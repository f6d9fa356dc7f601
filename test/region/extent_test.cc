#include "region/extent.h"

#include <gmock/gmock.h>

#include "random_views.h"

namespace strida::test {
namespace {

using ::testing::ElementsAre;

// A seeded calculation that branches on its values, so that its results are right only where its guards say.
std::vector<Extent> Calculate(uint64_t seed, Extent a, Extent b) {
  RandomViews random(seed);
  std::vector<Extent> values{a, b, random.Between(-9, 9), random.Between(1, 9)};
  for (int step = 0; step < 4; ++step) {
    const Extent x = values[random.Between(0, static_cast<int>(values.size()) - 1)];
    const Extent y = values[random.Between(0, static_cast<int>(values.size()) - 1)];
    const int op = random.Between(0, 7);
    if (op == 0) values.push_back(x + y);
    if (op == 1) values.push_back(x - y);
    if (op == 2) values.push_back(x * y);
    if (op == 3) values.push_back(y == 0 ? x : x / y);
    if (op == 4) values.push_back(y == 0 ? x : x % y);
    if (op == 5) values.push_back(Min(x, y));
    if (op == 6) values.push_back(x == y ? 1 : 0);
    if (op == 7) values.push_back(CeilDiv(x, 3));
  }
  return values;
}

TEST(Extent, GivesPlainResultsWhereverItsGuardsHold) {
  int reuses = 0;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Symbols symbols;
    const Extent a = symbols.Add("a", static_cast<int64_t>(seed % 17) - 4);
    const Extent b = symbols.Add("b", static_cast<int64_t>(seed % 11) - 3);
    const std::vector<Extent> lowered = Calculate(seed, a, b);
    ASSERT_TRUE(symbols.GuardsHold()) << "seed " << seed;
    for (int64_t point = 0; point < 400; ++point) {
      symbols.Set(0, point / 20 - 5);
      symbols.Set(1, point % 20 - 5);
      if (!symbols.GuardsHold()) continue;
      ++reuses;
      const std::vector<Extent> plain = Calculate(seed, a.Now(), b.Now());
      for (size_t i = 0; i < plain.size(); ++i) ASSERT_EQ(lowered[i].Now(), plain[i].Now()) << "seed " << seed;
    }
  }
  EXPECT_GT(reuses, 20000);
}

TEST(Extent, AffineArithmeticNeedsNoGuard) {
  Symbols symbols;
  const Extent n = symbols.Add("n", 5);
  const Extent result = (n * 6 + 3) / 3 - n;
  EXPECT_TRUE(result.Identical(n + 1));
  EXPECT_THAT(symbols.DescribeGuards(), ElementsAre());
}

TEST(Extent, ComparisonsAndCapacityBoundASymbol) {
  Symbols symbols;
  const Extent n = symbols.Add("n", 20);
  EXPECT_TRUE(n > 3);
  EXPECT_EQ(n.Capacity(), 32);
  for (const auto& [value, holds] : {std::pair(3, false), {4, true}, {32, true}, {33, false}}) {
    symbols.Set(0, value);
    EXPECT_EQ(symbols.GuardsHold(), holds) << value;
  }
}

TEST(Extent, GuardsReadAsRanges) {
  Symbols symbols;
  const Extent n = symbols.Add("n", 20);
  const Extent i = symbols.Add("i", 2);
  EXPECT_TRUE(i * 2 < n && i >= 0);
  EXPECT_THAT(symbols.DescribeGuards(), ElementsAre("1 <= n - 2 * i", "0 <= i"));
}

TEST(Extent, RoundsDownAndSaturates) {
  EXPECT_EQ((Extent(-7) / 2).Pin(), -4);
  EXPECT_EQ((Extent(-7) % 2).Pin(), 1);
  EXPECT_EQ((Extent(int64_t{1} << 62) * 4).Pin(), INT64_MAX);
  EXPECT_EQ((Extent(INT64_MIN) / -1).Pin(), INT64_MAX);
}

}  // namespace
}  // namespace strida::test
