// Custom operators through the C++ headers, in place of the Relu of relu.onnx.
#include "strida/custom.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "strida/convert.hpp"
#include "strida/trace.hpp"

namespace strida {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Custom : public testing::Test {
 protected:
  std::vector<float> Run() {
    static constexpr int64_t kShape[] = {3};
    static constexpr float kElements[] = {0, -2, 0};
    session_.SetInput("x", {kShape, kElements});
    session_.Run();
    const std::span<const float> elements = session_.output("y").tensor().elements<float>();
    return {elements.begin(), elements.end()};
  }

  Model model_ = Import(MODELS "relu.onnx", {.custom = {"Relu"}});
  Session session_{model_};
};

TEST_F(Custom, ACompositionMayComeAfterARunThatLackedIt) {
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("'Relu' has no definition")));
  DefineComposition(session_, "Relu", [](const Call& call) {
    EXPECT_EQ(call.input(0).data(), nullptr);
    Trace trace;
    const Tensor x = trace.Input("x", zeros(call.input(0).shape(), call.input(0).dtype()));
    trace.Output("y", x + x);
    return trace.ToModel();
  });
  EXPECT_THAT(Run(), ElementsAre(0, -4, 0));
}

TEST_F(Custom, AHostFunctionChoosesItsShape) {
  DefineHostFunction(session_, "Relu", [](Call& call) {
    EXPECT_EQ(call.Find("alpha"), nullptr);
    const auto count = static_cast<float>(std::ranges::count(call.input(0).elements<float>(), 0.0F));
    call.SetOutput(0, {{}, &count});
  });
  EXPECT_THAT(Run(), ElementsAre(2));
}

TEST_F(Custom, WhatAFunctionThrowsFailsTheRun) {
  DefineHostFunction(session_, "Relu", [](Call& call) { call.SetOutput(1, call.input(0)); });
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("there is no output 1: the node has 1")));
}

TEST_F(Custom, AFunctionIsReleasedOnceWhetherOrNotItIsTaken) {
  const auto held = std::make_shared<int>();
  const auto define = [&] { DefineHostFunction(session_, "Relu", [held](Call& /*call*/) {}); };
  define();
  EXPECT_THAT(define, ThrowsMessage<Error>(HasSubstr("already has a definition")));
  EXPECT_EQ(held.use_count(), 2);
  session_ = Session(model_);
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace strida
