#include "runtime/array.h"

#include <gtest/gtest.h>

#include <random>

namespace strida {
namespace {

std::vector<int64_t> Offsets(const RuntimeArray& array) {
  std::vector<int64_t> offsets(array.size());
  for (int64_t i = 0; i < array.size(); ++i) offsets[i] = array[i].layout.offset;
  return offsets;
}

void Set(RuntimeTensor& slot, int64_t offset) {
  slot.type = DType::kFloat32;
  slot.layout.offset = offset;
}

TEST(RuntimeArray, RandomEditsOfAnyVersionAgreeWithLists) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    ArrayPool pool;
    std::vector<std::pair<Ref<RuntimeArray>, std::vector<int64_t>>> versions{{pool.New({}, 0), {}}};
    const auto any = [&] { return versions.begin() + static_cast<int64_t>(random() % versions.size()); };
    for (int64_t edit = 0; edit < 2000; ++edit) {
      if (random() % 3 == 0) versions.push_back(random() % 10 == 0 ? *any() : versions.back());
      auto& [array, list] = versions.back();
      array = pool.Editable(std::move(array), 1);
      const auto index = static_cast<int64_t>(random() % (list.size() + 1));
      const auto kind = index < std::ssize(list) ? random() % 3 : 2;
      if (kind == 0) {
        array->Erase(index);
        list.erase(list.begin() + index);
      } else if (kind == 1) {
        Set(array->Replace(index), list[index] = edit);
      } else {
        Set(array->Insert(index), edit);
        list.insert(list.begin() + index, edit);
      }
      if (const auto version = any(); random() % 10 == 0) {
        ASSERT_EQ(Offsets(*version->first), version->second) << "seed " << seed;
      }
      if (versions.size() > 1 && random() % 4 == 0) versions.erase(any());
    }
    for (const auto& [version, expected] : versions) ASSERT_EQ(Offsets(*version), expected) << "seed " << seed;
  }
}

TEST(RuntimeArray, EditingAVersionThatIsHeldMovesNoElements) {
  ArrayPool pool;
  const Ref<RuntimeArray> held = pool.New({}, 128);
  for (int64_t i = 0; i < 100; ++i) Set(held->Insert(i), i);
  const RuntimeTensor* first = &(*held)[0];
  for (int round = 0; round < 3; ++round) {
    const Ref<RuntimeArray> edited = pool.Editable(held, 1);
    Set(edited->Insert(100), 100);
    Set(edited->Replace(50), -1);
    EXPECT_EQ(&(*edited)[0], first);
  }
  EXPECT_EQ(&(*held)[0], first);
  EXPECT_EQ((*held)[50].layout.offset, 50);
}

TEST(RuntimeArray, AnOldVersionKeepsFewLostElementsAlive) {
  Block block;
  ArrayPool pool;
  const Ref<RuntimeArray> held = pool.New({}, 1);
  Set(held->Insert(0), 7);
  const Ref<RuntimeArray> edited = pool.Editable(held, 0);
  for (int edit = 0; edit < 1000; ++edit) edited->Replace(0).block = Ref(&block);
  EXPECT_LT(block.refs, 20);
  EXPECT_EQ((*held)[0].layout.offset, 7);
}

}  // namespace
}  // namespace strida
