#include "program/contents.h"

#include <gmock/gmock.h>

#include "geometry/maps.h"
#include "geometry/views.h"

namespace strida {
namespace {

using ::testing::ElementsAre;
using Need = Contents::Need;

class ContentsTest : public ::testing::Test {
 protected:
  Value List(const Shape& items) { return program_.AddIntegers(DType::kInt64, {items.size()}, items); }
  Dims Read(Value value) {
    const Contents::Elements* elements = contents_.Of(value, Need::kRequired);
    return elements != nullptr ? Now(Shape(elements->begin(), elements->end())) : Dims{-1};
  }

  Symbols symbols_;
  Program program_;
  Contents contents_;
};

TEST_F(ContentsTest, FollowsRegionsAndMaps) {
  const Value sizes = Reverse(List({2, 3, 4}), 0);
  EXPECT_THAT(Read(Apply([](Term x, Term y) { return x * y + 1; }, sizes, List({10}))), ElementsAre(41, 31, 21));
}

TEST_F(ContentsTest, AffineArithmeticFollowsItsSymbols) {
  const Value result = Apply([](Term x) { return (x * 4 + 2) / 2; }, List({symbols_.Add("n", 5), 1}));
  EXPECT_THAT(Read(result), ElementsAre(11, 3));
  symbols_.Set(0, 100);
  EXPECT_TRUE(symbols_.GuardsHold());
  EXPECT_THAT(Read(result), ElementsAre(201, 3));
}

TEST_F(ContentsTest, LeavesToThePlanWhatWouldPinASymbol) {
  const Value n = List({symbols_.Add("n", 5)});
  EXPECT_EQ(contents_.Of(Apply([](Term x) { return x * x; }, n), Need::kRequired), nullptr);
  EXPECT_EQ(contents_.Of(Apply([](Term x) { return x / 2; }, n), Need::kRequired), nullptr);
  EXPECT_THAT(symbols_.DescribeGuards(), ElementsAre());
}

TEST_F(ContentsTest, GuardsANarrowIntegerAgainstWrapping) {
  const Value narrow = Cast(List({symbols_.Add("n", 5)}), DType::kInt8);
  EXPECT_THAT(Read(narrow), ElementsAre(5));
  symbols_.Set(0, 128);
  EXPECT_FALSE(symbols_.GuardsHold());
}

}  // namespace
}  // namespace strida
