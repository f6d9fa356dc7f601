#include "models.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class StateTest : public OnEveryBackend {
 protected:
  // (past [2, n, 3], x [2, 1, 3], at) -> the sum of the cache at `at`, and the cache, which keeps `window` entries.
  void OpenCache(int64_t window) {
    Sketch g;
    const ValueId past = g.Input("past");
    const ValueId x = g.Input("x");
    const ValueId at = g.Input("at", DType::kInt64);
    const ValueId joined = g(Op::Concat, {past, g(Op::Neg, {x})}, {IntAttribute("axis", 1)});
    const ValueId present = g.AddValue("present");
    g.AddNode({.op = Op::Slice,
               .inputs = {joined, g.Ints({-window}), g.Ints({INT64_MAX}), g.Ints({1})},
               .outputs = {present}});
    // The index is data, so that a bad one fails the run after the cache has been written.
    const ValueId sums = g(Op::ReduceSum, {joined, g.Ints({1, 2})}, {IntAttribute("keepdims", 0)});
    state_ = {{"past", "present"}};
    Open(g, {g(Op::Gather, {sums, g(Op::Abs, {at})}), present});
    ASSERT_OK(SetInteger(2, at_));
    ASSERT_OK(session_->SetInput(1, x_.ref()));
    ASSERT_OK(session_->SetInput(0, start_.ref()));
  }

  Status Step(float value) {
    std::fill(x_.values.begin(), x_.values.end(), -value);
    return session_->Run();
  }

  // One number for each entry of the cache.
  std::vector<float> Entries() {
    const Floats state = Floats::Of(session_->CopyState(0)->tensors[0]);
    std::vector<float> entries(state.shape[1]);
    for (size_t i = 0; i < entries.size(); ++i) entries[i] = state.values[state.values.size() / 2 + 3 * i];
    return entries;
  }

  int64_t at_ = 1;
  Floats x_ = Floats::Ramp({2, 1, 3});
  Floats start_{{2, 2, 3}, std::vector<float>(12)};
};

TEST_P(StateTest, ACacheGrowsInPlaceWithFewPlans) {
  OpenCache(1 << 30);
  int64_t plans = 0;
  int64_t copied = 0;
  for (int step = 1; step <= 300; ++step) {
    ASSERT_OK(Step(static_cast<float>(step)));
    ASSERT_THAT(Output().values, ElementsAre(3 * step * (step + 1) / 2));
    plans += session_->stats().plans_built;
    copied += session_->stats().bytes_copied;
  }
  EXPECT_LE(plans, 8);
  EXPECT_LT(copied, 2 * 300 * 6 * 4);
}

TEST_P(StateTest, ASlidingCacheNeedsNoPlanAndNoMemoryAfterWarmUp) {
  OpenCache(2);
  for (int step = 1; step <= 3; ++step) ASSERT_OK(Step(static_cast<float>(step)));
  const int64_t allocations = AllocationCount();
  for (int step = 4; step <= 1000; ++step) {
    ASSERT_OK(Step(static_cast<float>(step)));
    ASSERT_EQ(session_->output(0).tensors[0].elements<float>()[0], 9 * (step - 1));
  }
  EXPECT_EQ(AllocationCount(), allocations);
  EXPECT_THAT(Entries(), ElementsAre(999, 1000));
}

TEST_P(StateTest, AFailedRunAndACutLeaveTheRightEntries) {
  OpenCache(1 << 30);
  for (const float value : {1.0F, 2.0F, 3.0F}) ASSERT_OK(Step(value));
  at_ = 5;
  EXPECT_THAT(Step(99).message(), HasSubstr("index 5 is out of range"));
  EXPECT_THAT(Entries(), ElementsAre(0, 0, 1, 2, 3));
  at_ = 0;
  ASSERT_OK(session_->CutState(0, 1, 2, -1));
  ASSERT_OK(Step(4));
  EXPECT_THAT(Entries(), ElementsAre(1, 2, 4));
  EXPECT_LE(session_->stats().bytes_copied, 6 * 4);
  session_->ResetState();
  EXPECT_THAT(Step(1).message(), HasSubstr("state 'past' is not set"));
}

TEST_P(StateTest, ACutActsOnAStateThatWasJustSet) {
  OpenCache(1 << 30);
  ASSERT_OK(Step(1));
  const Floats snapshot = Floats::Ramp({2, 4, 3});
  ASSERT_OK(session_->SetInput(0, snapshot.ref()));
  ASSERT_OK(session_->CutState(0, 1, 0, 2));
  ASSERT_OK(Step(7));
  EXPECT_THAT(Entries(), ElementsAre(13, 16, 7));
}

TEST_P(StateTest, StateDoesNotFollowTheCallersMemory) {
  Sketch g;
  const ValueId last = g.AddInput("last", {.type = DType::kFloat32, .shape = std::vector<DeclaredDim>{{2}}});
  const ValueId x = g.Input("x");
  state_ = {{"last", "x"}};
  Open(g, {g(Op::Sub, {x, last}), x});
  Floats input{{2}, {1, 2}};
  ASSERT_OK(session_->SetInput(1, input.ref()));
  ASSERT_OK(session_->Run());
  EXPECT_THAT(Output().values, ElementsAre(1, 2));
  input.values[1] = 10;
  ASSERT_OK(session_->Run());
  EXPECT_THAT(Output().values, ElementsAre(0, 8));
}

TEST_P(StateTest, ACarriedTensorGrowsAtLinearCostAndLeavesOldVersionsAlone) {
  Sketch g;
  const ValueId x = g.Input("x");
  const auto append = [&](Op op) {
    return [=](Sketch& body, ValueId, ValueId carried) {
      return body(Op::Concat, {carried, body(op, {body.Capture(x)})}, {IntAttribute("axis", 1)});
    };
  };
  const ValueId shared = g.Repeat(g.Int(500), x, append(Op::Abs));
  Open(g, {g.Repeat(g.Int(2), shared, append(Op::Neg)), g.Repeat(g.Int(1), shared, append(Op::Abs))});
  const Floats input = Floats::Ramp({2, 1});
  ASSERT_OK(session_->SetInput(0, input.ref()));
  ASSERT_OK(session_->Run());
  ASSERT_EQ(Output(0).shape, (Dims{2, 503}));
  EXPECT_EQ(Output(0).values[501], -1);
  EXPECT_EQ(Output(1).values[501], 1);
  EXPECT_EQ(Output(0).values[503 + 500], 2);
  EXPECT_LT(session_->stats().bytes_copied, 6 * 1000 * 4);
}

TEST_P(StateTest, AnEndlessLoopTimesOut) {
  Sketch g;
  const ValueId count = g.Input("count", DType::kInt64);
  Open(g, {g.Repeat(count, g.Input("x"), [](Sketch& body, ValueId, ValueId x) { return body(Op::Neg, {x}); })});
  at_ = INT64_MAX;
  ASSERT_OK(SetInteger(0, at_));
  ASSERT_OK(session_->SetInput(1, x_.ref()));
  session_->SetTimeout(std::chrono::milliseconds(1));
  EXPECT_EQ(session_->Run().code(), ErrorCode::kTimedOut);
  session_->SetTimeout({});
  session_->Cancel();
  at_ = 2;
  ASSERT_OK(session_->Run());
  EXPECT_EQ(Output(), x_);
}

INSTANTIATE_TEST_SUITE_P(, StateTest, kBackends, BackendName);

}  // namespace
}  // namespace strida::test
