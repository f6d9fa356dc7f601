#include "commands/arguments.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace strida::cli {
namespace {

Shape ShapeOf(const std::string& text) { return ParseShapes({"x=" + text}).at("x"); }

TEST(Arguments, ShapesAsPeopleTypeThem) {
  for (const char* text : {"1x3x224", "1X3X224", "1×3×224", "1 × 3 × 224", "1,3,224", "1, 3, 224", "1 3 224",
                           " 1 x 3 x 224 ", "[1, 3, 224]", "(1,3,224)", "{ 1, 3, 224 }", "[  1   3 224]"}) {
    EXPECT_EQ(ShapeOf(text), (Shape{1, 3, 224})) << text;
  }
  EXPECT_EQ(ShapeOf("(5,)"), Shape{5});
  EXPECT_EQ(ShapeOf("0x10"), (Shape{0, 10}));
  for (const char* text : {"", "()", "[]"}) EXPECT_EQ(ShapeOf(text), Shape()) << text;
}

TEST(Arguments, WhatIsNoShape) {
  for (const char* text :
       {"1x", "x1", "1,,3", "1,", "(,)", "[1, 3", "[1, 3)", "1x-2", "1-0", "1.5", "Nx3", "99999999999999999999"}) {
    EXPECT_THROW(ShapeOf(text), UsageError) << text;
  }
}

TEST(Arguments, ListsOfNumbers) {
  for (const char* text : {"0.5,1/4", "[0.5, 0.25]", "( 0.5 , 1 / 4 )"}) {
    EXPECT_EQ(ParseNumbers("--mean", text), (std::vector{0.5, 0.25})) << text;
  }
  for (const char* text : {"", "[]", "1,", "1 2", "1/0", "nan"})
    EXPECT_THROW(ParseNumbers("--mean", text), UsageError) << text;
}

TEST(Arguments, SizesInBytes) {
  const std::map<std::string, uint64_t> sizes = {{"0", 0},
                                                 {"1000000", 1'000'000},
                                                 {"7B", 7},
                                                 {"4k", 4096},
                                                 {"512M", 512U << 20},
                                                 {"2GiB", 2U << 30},
                                                 {" 2 gib ", 2U << 30},
                                                 {"1.5G", 3U << 29},
                                                 {".5K", 512},
                                                 {"2.0K", 2048},
                                                 {"1T", uint64_t{1} << 40},
                                                 {"1.001kB", 1001},
                                                 {"2GB", 2'000'000'000},
                                                 {"18446744073709551615", UINT64_MAX}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(ParseByteSize("--limit", text), bytes) << text;
}

TEST(Arguments, WhatIsNoSize) {
  for (const char* text : {"", "G", ".G", "-1", "-1G", "1.5", "1.000", "1,5G", "1.2.3G", "1e9", "0x10", "nan", "2GG",
                           "2X", "1 000", "0.0001K", "18446744073709551616", "16777216T", "18446744073709551.7KB"}) {
    EXPECT_THROW(ParseByteSize("--limit", text), UsageError) << text;
  }
}

}  // namespace
}  // namespace strida::cli
