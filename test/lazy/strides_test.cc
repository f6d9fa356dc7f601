#include "lazy/strides.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace strida::lazy {
namespace {

using ::testing::ElementsAre;

std::vector<int64_t> Addresses(const Layout& layout) {
  std::vector<int64_t> addresses;
  for (int64_t position = 0; position < layout.count(); ++position) {
    int64_t address = layout.offset;
    int64_t rest = position;
    for (int a = layout.rank() - 1; a >= 0; rest /= layout.sizes[a--])
      address += rest % layout.sizes[a] * layout.strides[a];
    addresses.push_back(address);
  }
  return addresses;
}

Layout RandomLayout(std::mt19937& random) {
  Layout layout{.offset = 100};
  for (auto rank = random() % 4; rank > 0; --rank) {
    layout.sizes.push_back(1 + static_cast<int64_t>(random() % 3));
    layout.strides.push_back(static_cast<int64_t>(random() % 10) - 2);
  }
  return layout;
}

TEST(Strides, OverlapIsExact) {
  std::mt19937 random(1);
  int overlapping = 0;
  for (int i = 0; i < 5000; ++i) {
    const Layout layout = RandomLayout(random);
    const std::vector<int64_t> addresses = Addresses(layout);
    const bool expected = std::set(addresses.begin(), addresses.end()).size() < addresses.size();
    ASSERT_EQ(OverlapsItself(layout), expected) << ToString(layout);
    overlapping += expected ? 1 : 0;
  }
  EXPECT_GT(overlapping, 500);
}

TEST(Strides, SameElementsIsExact) {
  std::mt19937 random(2);
  for (int i = 0; i < 20000; ++i) {
    const Layout a = RandomLayout(random);
    const Layout b = RandomLayout(random);
    ASSERT_EQ(SameElements(a, b), Addresses(a) == Addresses(b)) << ToString(a) << " and " << ToString(b);
  }
}

TEST(Strides, TheFirstOperandThatOrdersTwoAxesDecides) {
  const Dims shape{2, 3, 4};
  const Layout channels_last{0, shape, {12, 1, 3}};
  const Layout dense = Contiguous(shape);
  const Layout per_channel = Contiguous(Dims{3, 1});
  EXPECT_THAT(MemoryOrder(shape, std::array{&channels_last, &dense}), ElementsAre(0, 2, 1));
  EXPECT_THAT(MemoryOrder(shape, std::array{&dense, &channels_last}), ElementsAre(0, 1, 2));
  EXPECT_THAT(MemoryOrder(shape, std::array{&per_channel, &channels_last}), ElementsAre(0, 2, 1));
}

}  // namespace
}  // namespace strida::lazy
