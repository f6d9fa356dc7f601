#include <gmock/gmock.h>

#include <cmath>

#include "core/json_writer.h"
#include "core/tensor.h"

namespace strida {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Float16, EveryValueSurvivesARoundTrip) {
  for (int bits = 0; bits < 0x10000; ++bits) {
    const float value = FromFloat16(bits);
    ASSERT_EQ(std::isnan(value), (bits & 0x7FFF) > 0x7C00) << bits;
    ASSERT_TRUE(std::isnan(value) || ToFloat16(value) == bits) << bits;
  }
}

TEST(Float16, RoundsToNearestEven) {
  EXPECT_EQ(ToFloat16(1), 0x3C00);
  EXPECT_EQ(ToFloat16(1 + 0x1p-11), 0x3C00);
  EXPECT_EQ(ToFloat16(1 + 0x3p-11), 0x3C02);
  EXPECT_EQ(ToFloat16(0x1p-25), 0);
  EXPECT_EQ(ToFloat16(0x1.1p-25), 1);
  EXPECT_EQ(ToFloat16(65519), 0x7BFF);
  EXPECT_EQ(ToFloat16(-65520), 0xFC00);
}

TEST(Format, FillsFieldsAndKeepsOtherBraces) {
  EXPECT_EQ(Format("{} {} {} {}", INT64_MIN, UINT64_MAX, 0.1, std::string("{}")),
            "-9223372036854775808 18446744073709551615 0.1 {}");
  EXPECT_EQ(Format("{:#x} {:04x} {:.3g} {}", 255U, 27, 1. / 3, 1e-7), "0xff 001b 0.333 1e-07");
  EXPECT_EQ(Format("{{{}}} {} {", "a"), "{a} {} {");
}

TEST(Result, HoldsAValueOrAnErrorThroughCopiesAndMoves) {
  const auto value = std::make_shared<int>(1);
  Result<std::shared_ptr<int>> held = value;
  const Result<std::shared_ptr<int>> copy = held;
  EXPECT_EQ(value.use_count(), 3);
  held = IoError("no {}", "disk");
  EXPECT_EQ(value.use_count(), 2);
  EXPECT_EQ(held.status().In("saving").message(), "saving: no disk");
  held = copy;
  EXPECT_EQ(*held, value);
  EXPECT_FALSE(Result<int>(Status()).ok());
}

TEST(SmallVector, KeepsItsItemsWhenItOutgrowsItsStorage) {
  SmallVector<int, 2> items{1, 2};
  items.push_back(items[0]);
  items.Insert(1, 9);
  const SmallVector<int, 2> copy = items;
  items.Erase(0);
  EXPECT_THAT(items, ElementsAre(9, 2, 1));
  EXPECT_THAT(copy, ElementsAre(1, 9, 2, 1));
  const SmallVector<int, 2> moved = std::move(items);
  EXPECT_THAT(moved, ElementsAre(9, 2, 1));
}

TEST(CheckShape, NamesWhatIsWrong) {
  EXPECT_TRUE(CheckShape(Dims(16, 2)).ok());
  EXPECT_THAT(CheckShape(Dims(17, 1)).message(), HasSubstr("rank 17"));
  EXPECT_THAT(CheckShape(Dims{2, -1}).message(), HasSubstr("negative"));
  EXPECT_THAT(CheckShape(Dims{0, int64_t{1} << 40, int64_t{1} << 40}).message(), HasSubstr("2^48"));
}

TEST(Layout, KnowsItsAddresses) {
  const Layout reversed{.offset = 10, .sizes = {2, 3}, .strides = {20, -2}};
  EXPECT_EQ(reversed.begin(), 6);
  EXPECT_EQ(reversed.end(), 31);
  EXPECT_FALSE(reversed.IsDense());
  EXPECT_THAT(Layout::Dense(Dims{2, 3, 4}).strides, ElementsAre(12, 4, 1));
}

TEST(JsonWriter, EscapesNamesAndReplacesBrokenText) {
  JsonWriter json;
  json.BeginObject();
  json.String("a", "\"\n\xC3\xA9\xFF\xC3");
  json.BeginArray("b");
  json.Number({}, 1);
  json.Number({}, 0.5);
  json.EndArray();
  json.EndObject();
  EXPECT_EQ(json.text(), "{\"a\":\"\\u0022\\u000a\xC3\xA9\\ufffd\\ufffd\",\"b\":[1,0.5]}");
}

}  // namespace
}  // namespace strida
