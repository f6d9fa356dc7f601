#include <set>

#include "models.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class SessionTest : public OnEveryBackend {
 protected:
  // (count, x [n, 2]) -> the first rows of x, doubled and in reverse order.
  void OpenReversal() {
    Sketch g;
    const ValueId count = g.Input("count", DType::kInt64);
    const ValueId x = g.Input("x");
    const ValueId rows = g.Repeat(count, g(Op::TensorArrayCreate, {}), [&](Sketch& body, ValueId pass, ValueId array) {
      const ValueId row = body(Op::Gather, {body.Capture(x), pass});
      return body(Op::TensorArrayInsert, {array, body(Op::Add, {row, row}), body.Int(0)});
    });
    Open(g, {g(Op::TensorArrayConcat, {rows}, {IntAttribute("axis", 0), IntAttribute("new_axis", 1)})});
  }

  // x [1, 1, h, w] -> two convolutions, joined and reduced.
  void OpenNetwork(const OpaqueOptions& options = {}) {
    Sketch g;
    const ValueId x = g.Input("x");
    const ValueId a = g(Op::Conv, {x, g.Constant({{2, 1, 1, 1}, {1, -1}})});
    const ValueId b = g(Op::Relu, {g(Op::Conv, {a, g.Constant({{2, 2, 1, 1}, {3, 1, 0, 1}})})});
    const ValueId joined = g(Op::Concat, {a, b}, {IntAttribute("axis", 1)});
    Open(g, {g(Op::ReduceSum, {joined, g.Ints({2, 3})}, {IntAttribute("keepdims", 0)})}, options);
  }
};

TEST_P(SessionTest, ShapesChangeBetweenRunsAndPlansAreKept) {
  OpenNetwork();
  for (const auto& [side, plans] : {std::pair(2, 1), {3, 1}, {2, 0}}) {
    const Floats x = Floats::Ramp({1, 1, side, side});
    const float sum = std::accumulate(x.values.begin(), x.values.end(), 0.0F);
    ASSERT_OK(session_->SetInput(0, x.ref()));
    ASSERT_OK(session_->Run());
    EXPECT_EQ(Output(), (Floats{{1, 4}, {sum, -sum, 2 * sum, 0}}));
    EXPECT_EQ(session_->stats().plans_built, plans);
  }
}

TEST_P(SessionTest, WhatTheBackendDeclinesFallsBackAndIsNamed) {
  OpenNetwork({.declined = {"convolution"}});
  const Floats x = Floats::Ramp({1, 1, 2, 2});
  ASSERT_OK(session_->SetInput(0, x.ref()));
  ASSERT_OK(session_->Run());
  EXPECT_EQ(Output(), (Floats{{1, 4}, {10, -10, 20, 0}}));
  const std::vector<std::string> declined{"Conv0", "Conv1"};
  EXPECT_EQ(session_->stats().fallback_ops, GetParam() == "opaque" ? declined : std::vector<std::string>());
}

TEST_P(SessionTest, ALoopBodyIsNotPlannedForEachPass) {
  OpenReversal();
  const Floats x = Floats::Ramp({500, 2});
  const int64_t count = 500;
  ASSERT_OK(SetInteger(0, count));
  ASSERT_OK(session_->SetInput(1, x.ref()));
  ASSERT_OK(session_->Run());
  Floats expected{{500, 2}, {}};
  for (int row = 499; row >= 0; --row) {
    for (int column = 0; column < 2; ++column) expected.values.push_back(2 * x.values[2 * row + column]);
  }
  EXPECT_EQ(Output(), expected);
  EXPECT_LE(session_->stats().plans_built, 4);
  EXPECT_LT(session_->stats().bytes_copied, 500 * 2 * 4 + 64);
}

TEST_P(SessionTest, ALoopKeepsLittleMoreMemoryThanItsElements) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId rows = g.Repeat(g.Int(100), g(Op::TensorArrayCreate, {}), [&](Sketch& body, ValueId, ValueId array) {
    return body(Op::TensorArrayInsert, {array, body(Op::Gather, {body(Op::Neg, {body.Capture(x)}), body.Int(0)})});
  });
  Open(g, {g(Op::TensorArrayConcat, {rows}, {IntAttribute("axis", 0)})});
  for (const Dims& shape : {Dims{50, 2, 32}, Dims{60, 1, 64}}) {
    const Floats input = Floats::Ramp(shape);
    ASSERT_OK(session_->SetInput(0, input.ref()));
    ASSERT_OK(session_->Run());
    EXPECT_EQ(Output().values.back(), -64);
    EXPECT_LT(session_->stats().pool_bytes,
              5 * 100 * 64 * 4 + input.values.size() * 4);  // A device holds the input too.
  }
}

TEST_P(SessionTest, AVaryingIndexIntoAKnownArrayTakesNoPlanForEachValue) {
  Sketch g;
  const ValueId index = g.Input("index", DType::kInt64);
  Open(g, {g(Op::TensorArrayRead, {g(Op::TensorArraySplit, {g.Input("x")}), index})});
  const Floats x = Floats::Ramp({30});
  ASSERT_OK(session_->SetInput(1, x.ref()));
  int64_t plans = 0;
  for (int64_t i = 0; i < 30; ++i) {
    ASSERT_OK(SetInteger(0, i));
    ASSERT_OK(session_->Run());
    EXPECT_EQ(Output(), (Floats{{1}, {x.values[i]}}));
    plans += session_->stats().plans_built;
  }
  EXPECT_LE(plans, 3);
}

TEST_P(SessionTest, PlansShareTheWeightsThatTheyCompute) {
  Sketch g;
  const ValueId x = g.Input("x");
  Open(g, {g(Op::MatMul, {x, g(Op::Tile, {g.Constant(Floats::Ramp({2, 8})), g.Ints({1, 8})})})});
  std::set<int64_t> packed;
  for (const int64_t rows : {1, 2, 3}) {
    const Floats input = Floats::Ramp({rows, 2});
    ASSERT_OK(session_->SetInput(0, input.ref()));
    ASSERT_OK(session_->Run());
    EXPECT_EQ(Output().values[8], 1 * 1 + 2 * 9);
    packed.insert(session_->stats().packed_weight_bytes);
  }
  EXPECT_THAT(packed, ElementsAre(GetParam() == "cpu" ? 2 * 64 * 4 : 0));
}

TEST_P(SessionTest, AFailedRunNamesItsCauseAndLeavesTheSessionUsable) {
  OpenReversal();
  const Floats x = Floats::Ramp({2, 2});
  int64_t count = 3;
  ASSERT_OK(SetInteger(0, count));
  EXPECT_THAT(session_->Run().message(), HasSubstr("input 'x' is missing"));
  ASSERT_OK(session_->SetInput(1, x.ref()));
  EXPECT_THAT(session_->Run().message(), HasSubstr("Loop 'loop': pass 2: Gather 'Gather0': index 2 is out of range"));
  count = 2;
  ASSERT_OK(session_->Run());
  EXPECT_EQ(Output(), (Floats{{2, 2}, {6, 8, 2, 4}}));
}

TEST_P(SessionTest, AShapeThatDependsOnDataStartsAnotherPlan) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId end = g(Op::ArgMax, {x});
  Open(g, {g(Op::Slice, {g(Op::Neg, {x}), g.Ints({0}), end})});
  for (int peak = 0; peak < 40; ++peak) {
    Floats input = Floats::Ramp({40});
    input.values[peak] = 99;
    ASSERT_OK(session_->SetInput(0, input.ref()));
    ASSERT_OK(session_->Run());
    Floats expected = Floats::Ramp({peak});
    for (float& value : expected.values) value = -value;
    ASSERT_EQ(Output(), expected);
  }
}

TEST_P(SessionTest, OutputsThatAreKeptOrFedBackStayIntact) {
  Sketch g;
  const ValueId x = g.Input("x");
  Open(g, {g(Op::Transpose, {x})});
  const Floats ramp = Floats::Ramp({2, 2});
  ASSERT_OK(session_->SetInput(0, ramp.ref()));
  ASSERT_OK(session_->Run());
  const Tensor kept = session_->output(0).tensors[0];
  ASSERT_OK(session_->Run());
  ASSERT_OK(session_->SetInput(0, {DType::kFloat32, ramp.shape, session_->output(0).tensors[0].data()}));
  for (int run = 0; run < 2; ++run) {
    ASSERT_OK(session_->Run());
    EXPECT_EQ(Output(), ramp);
  }
  EXPECT_THAT(Floats::Of(kept).values, ElementsAre(1, 3, 2, 4));
}

TEST_P(SessionTest, OutputBuffersAreChecked) {
  OpenNetwork();
  Floats x = Floats::Ramp({1, 1, 2, 2});
  std::array<float, 4> y{};
  ASSERT_OK(session_->SetInput(0, x.ref()));
  ASSERT_OK(session_->SetOutputBuffer(0, std::as_writable_bytes(std::span(y).first(3))));
  EXPECT_THAT(session_->Run().message(), HasSubstr("needs 16 bytes"));
  ASSERT_OK(session_->SetOutputBuffer(0, std::as_writable_bytes(std::span(x.values))));
  EXPECT_THAT(session_->Run().message(), HasSubstr("overlaps"));
  ASSERT_OK(session_->SetOutputBuffer(0, std::as_writable_bytes(std::span(y))));
  ASSERT_OK(session_->Run());
  EXPECT_THAT(y, ElementsAre(10, -10, 20, 0));
}

INSTANTIATE_TEST_SUITE_P(, SessionTest, kBackends, BackendName);

class SteadyRunTest : public SessionTest {
 protected:
  void ExpectNoAllocation(int input, const Floats& x) {
    for (int run = 0; run < 3; ++run) {
      const int64_t before = AllocationCount();
      ASSERT_OK(session_->SetInput(input, x.ref()));
      ASSERT_OK(session_->Run());
      EXPECT_EQ(AllocationCount() > before, run == 0) << "run " << run;
    }
  }
};

TEST_P(SteadyRunTest, ANetworkAllocatesNothing) {
  OpenNetwork();
  ExpectNoAllocation(0, Floats::Ramp({1, 1, 300, 300}));
}

TEST_P(SteadyRunTest, ALoopOverASequenceAllocatesNothing) {
  OpenReversal();
  const int64_t count = 100;
  ASSERT_OK(SetInteger(0, count));
  ExpectNoAllocation(1, Floats::Ramp({100, 2}));
}

INSTANTIATE_TEST_SUITE_P(, SteadyRunTest, kBackends, BackendName);

}  // namespace
}  // namespace strida::test
