#include "core/huge_pages.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace strida {
namespace {

uintptr_t AddressOf(const Buffer& buffer) { return reinterpret_cast<uintptr_t>(buffer.host()); }

TEST(HugePages, ALargeBufferStartsAtOne) {
  const std::shared_ptr<Buffer> buffer = *AllocateHuge(1500000);
  EXPECT_EQ(buffer->size(), 1500000);
  EXPECT_EQ(AddressOf(*buffer) % (2 << 20), 0);
}

TEST(HugePages, TooMuchIsAnError) {
  EXPECT_FALSE(AllocateHuge(SIZE_MAX).ok());
  EXPECT_FALSE(HugeHeap().Allocate(SIZE_MAX).ok());
}

TEST(HugePages, BuffersOfAHeapLieApartAndOutliveIt) {
  std::vector<std::shared_ptr<Buffer>> buffers;
  {
    HugeHeap heap;
    for (const size_t size : {1, 1300000, 7, 40000000, 30000001, 70000001, 5}) buffers.push_back(*heap.Allocate(size));
  }
  EXPECT_EQ(AddressOf(*buffers[2]) - AddressOf(*buffers[1]), AlignUp(1300000, kHostAlignment));
  std::sort(buffers.begin(), buffers.end(), [](const auto& a, const auto& b) { return AddressOf(*a) < AddressOf(*b); });
  uintptr_t end = 0;
  for (const std::shared_ptr<Buffer>& buffer : buffers) {
    EXPECT_GE(AddressOf(*buffer), end);
    EXPECT_EQ(AddressOf(*buffer) % kHostAlignment, 0);
    buffer->host()[buffer->size() - 1] = std::byte{1};
    end = AddressOf(*buffer) + buffer->size();
  }
}

#ifdef __linux__
TEST(HugePages, ABufferGivesItsPagesBackThoughItsNeighboursLive) {
  constexpr size_t kSize = 1500000;
  HugeHeap heap;
  const std::shared_ptr<Buffer> before = *heap.Allocate(kSize);
  std::shared_ptr<Buffer> middle = *heap.Allocate(kSize);
  const std::shared_ptr<Buffer> after = *heap.Allocate(kSize);
  std::fill(before->host(), after->host() + kSize, std::byte{1});
  const std::byte* freed = middle->host();
  middle.reset();
  // Linux gives zeros for the pages that it took.
  EXPECT_EQ(freed[kSize / 2], std::byte{0});
  EXPECT_EQ(before->host()[kSize - 1], std::byte{1});
  EXPECT_EQ(after->host()[0], std::byte{1});
}
#endif

}  // namespace
}  // namespace strida
