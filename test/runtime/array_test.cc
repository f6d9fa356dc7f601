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

TEST(RuntimeArray, RandomEditsAgreeWithAListAndLeaveOldVersionsAlone) {
  std::mt19937 random(1);
  ArrayPool pool;
  Ref<RuntimeArray> array = pool.New({}, 0);
  std::vector<int64_t> list;
  std::vector<std::pair<Ref<RuntimeArray>, std::vector<int64_t>>> versions;
  for (int64_t edit = 0; edit < 2000; ++edit) {
    if (random() % 50 == 0) versions.emplace_back(array, list);
    array = pool.Editable(std::move(array), 1);
    const auto index = static_cast<int64_t>(random() % (list.size() + 1));
    if (index < std::ssize(list) && random() % 5 < 2) {
      array->Erase(index);
      list.erase(list.begin() + index);
    } else {
      array->Insert(index).layout.offset = edit;
      list.insert(list.begin() + index, edit);
    }
    ASSERT_EQ(Offsets(*array), list);
  }
  for (const auto& [version, expected] : versions) EXPECT_EQ(Offsets(*version), expected);
}

}  // namespace
}  // namespace strida
