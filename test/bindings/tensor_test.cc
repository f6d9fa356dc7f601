#include "strida/tensor.hpp"

#include <gmock/gmock.h>

#include <array>
#include <thread>

namespace {

using strida::Tensor;
using strida::TensorArray;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Tensor Ints(const std::vector<int64_t>& shape, const std::vector<int32_t>& values) {
  return Tensor(strida::TensorView(shape, values.data()));
}

TEST(TensorArrayApi, HasTheTenOperators) {
  const TensorArray empty(STRIDA_INT32, {.size = 2, .element_shape = std::vector<int64_t>{2}});
  const TensorArray array =
      empty.Write(-1, Ints({2}, {1, 2})).Insert(0, Ints({2}, {3, 4})).Scatter({4}, Ints({1, 2}, {5, 6})).Erase(1);
  EXPECT_EQ(array.size(), 4);
  EXPECT_EQ(array.dtype(), STRIDA_INT32);
  EXPECT_THAT(array.Concat().ToVector<int32_t>(), ElementsAre(3, 4, 1, 2, 0, 0, 5, 6));
  EXPECT_THAT(array.Gather({3, 0, 3}).ToVector<int32_t>(), ElementsAre(5, 6, 3, 4, 5, 6));
  EXPECT_THAT(empty.Read(1).ToVector<int32_t>(), ElementsAre(0, 0));

  const Tensor stacked = array.Concat(1, true);
  EXPECT_THAT(stacked.shape(), ElementsAre(2, 4));
  EXPECT_THAT(TensorArray::SplitChunks(stacked, 3, 1).Read(1).ToVector<int32_t>(), ElementsAre(5, 6));
  EXPECT_THAT(TensorArray::Split(stacked, {1, 3}, -1).Read(0).ToVector<int32_t>(), ElementsAre(3, 4));
}

TEST(TensorArrayApi, RefusesBadArguments) {
  const Tensor x = Ints({2}, {1, 2});
  const TensorArray array(STRIDA_INT32, {.size = 1, .dynamic_size = false});
  EXPECT_THAT([&] { (void)array.Write(1, x); }, ThrowsMessage<strida::Error>(HasSubstr("Write: position 1")));
  EXPECT_THAT([&] { x.ToVector<float>(); }, ThrowsMessage<strida::Error>(HasSubstr("holds int32")));
  std::array<std::byte, 7> small{};
  EXPECT_THAT([&] { x.CopyTo(small); }, ThrowsMessage<strida::Error>(HasSubstr("needs 8 bytes")));
  strida_array* result = nullptr;
  EXPECT_EQ(strida_array_create(99, nullptr, &result), STRIDA_INVALID_ARGUMENT);
  EXPECT_EQ(strida_array_split(x.get(), nullptr, 1, 0, &result), STRIDA_INVALID_ARGUMENT);
  EXPECT_EQ(strida_array_write(array.get(), 0, nullptr, &result), STRIDA_INVALID_ARGUMENT);
  EXPECT_EQ(result, nullptr);
}

TEST(TensorArrayApi, ThreadsShareAnArrayAndHandlesLastUntilExit) {
  static const TensorArray kShared = TensorArray::SplitChunks(Ints({2}, {1, 2}), 1);
  const auto edit = [](int32_t mark) {
    for (int i = 0; i < 500; ++i) {
      EXPECT_THAT(kShared.Insert(1, Ints({1}, {mark})).Concat().ToVector<int32_t>(), ElementsAre(1, mark, 2));
    }
  };
  std::thread other(edit, 8);
  edit(9);
  other.join();
}

}  // namespace
