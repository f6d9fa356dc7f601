// What a session does for a backend that has its own memory, and for which each download is a wait.

#include <cmath>

#include "models.h"
#include "runtime/engine.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pointwise;

Attribute To(DType type) { return IntAttribute("to", static_cast<int64_t>(type)); }

class DeviceTest : public ::testing::Test {
 protected:
  void Open(Sketch& sketch, const std::vector<ValueId>& outputs, const OpaqueOptions& opaque = {}) {
    for (const ValueId output : outputs) sketch.AddOutput(output);
    const Result<CheckedGraph> graph = CheckedGraph::Check(std::move(sketch).Finish());
    ASSERT_OK(graph.status());
    options_.backend = device_ = std::make_shared<OpaqueBackend>(opaque);
    Result<std::unique_ptr<Session>> session = Session::Create(*graph, options_);
    ASSERT_OK(session.status());
    session_ = *std::move(session);
  }
  Status Run(const Floats& x) {
    STRIDA_TRY(session_->SetInput(0, x.ref()));
    return session_->Run();
  }
  Floats Output(int element = 0) const { return Floats::Of(session_->output(0).tensors[element]); }

  // x [2, 2] -> x x, worked out in `type`.
  void OpenSquare(DType type) {
    Sketch g;
    const ValueId x = g(Op::Cast, {g.Input("x")}, {To(type)});
    Open(g, {g(Op::Cast, {g(Op::MatMul, {x, x})}, {To(DType::kFloat32)})}, {.declined = {"matmul"}});
  }

  // Sums rows of x in a loop of up to 20 passes. `next(body, go, passes)` gives the condition.
  template <typename Next>
  void OpenSum(const Next& next) {
    Sketch g;
    const ValueId x = g.Input("x");
    Sketch body(&g);
    body.AddInput("pass", {});
    const ValueId go = body.AddInput("go", {});
    const ValueId sum = body.AddInput("sum", {});
    const ValueId row = body.AddInput("row", {});
    const ValueId passes = body(Op::Add, {row, body.Int(1)});
    body.AddOutput(next(body, go, passes));
    body.AddOutput(body(Op::Add, {sum, body(Op::Gather, {body.Capture(x), row})}));
    body.AddOutput(passes);
    const ValueId total = g.AddValue("total");
    g.AddLoop({.op = Op::Loop,
               .inputs = {g.Int(20), g.AddConstant(BoolList(true)), g.Constant({{}, {0}}), g.Int(0)},
               .outputs = {total, g.AddValue("rows")}},
              std::move(body), {});
    Open(g, {total});
  }

  SessionOptions options_{.fallbacks = {*MakeCpuBackend({.threads = 1}), MakeReferenceBackend()}};
  std::shared_ptr<OpaqueBackend> device_;
  std::unique_ptr<Session> session_;
};

TEST_F(DeviceTest, ADeclinedStepGoesToTheFirstFallbackThatTakesIt) {
  for (const auto& [type, kernel] : {std::pair(DType::kFloat32, "\"cpu\""), {DType::kFloat64, "\"reference\""}}) {
    OpenSquare(type);
    ASSERT_OK(Run(Floats::Ramp({2, 2})));
    EXPECT_THAT(Output().values, ElementsAre(7, 10, 15, 22));
    EXPECT_THAT(session_->PlansJson(), HasSubstr(kernel));
    EXPECT_THAT(session_->stats().fallback_ops, ElementsAre("MatMul1"));
  }
}

TEST_F(DeviceTest, AFallbackGetsNoLayoutThatItCannotRead) {
  Sketch g;
  const ValueId x = g.Input("x");
  Open(g, {g(Op::MatMul, {g(Op::Transpose, {x}), x})}, {.declined = {"matmul"}});
  ASSERT_OK(Run(Floats::Ramp({2, 2})));
  EXPECT_THAT(Output().values, ElementsAre(10, 14, 14, 20));
  EXPECT_THAT(session_->PlansJson(), HasSubstr("\"reference\""));
}

TEST_F(DeviceTest, AStrictSessionNamesWhatItCannotRun) {
  options_.strict = true;
  OpenSquare(DType::kFloat64);
  const Status status = Run(Floats::Ramp({2, 2}));
  EXPECT_EQ(status.code(), ErrorCode::kUnsupported);
  EXPECT_THAT(status.message(), AllOf(HasSubstr("'MatMul1'"), HasSubstr("matmul of float64"), HasSubstr("strict off")));
}

TEST_F(DeviceTest, WorkOnConstantsStaysOnTheHostAndIsNoFallback) {
  options_.strict = true;
  Sketch g;
  const ValueId weights = g.Constant(Floats::Ramp({2, 2}));
  Open(g, {g(Op::Add, {g.Input("x"), g(Op::Neg, {g(Op::MatMul, {weights, weights})})})}, {.declined = {"matmul"}});
  ASSERT_OK(Run(Floats::Ramp({2, 2})));
  EXPECT_THAT(Output().values, ElementsAre(-6, -8, -12, -18));
  const RunStats stats = session_->stats();
  EXPECT_THAT(stats.fallback_ops, IsEmpty());
  EXPECT_EQ(stats.dispatches, 1);
  EXPECT_EQ(stats.backend, "opaque");
  EXPECT_EQ(device_->downloads(), 1);
  ASSERT_OK(Run(Floats::Ramp({2, 2})));
  EXPECT_EQ(session_->stats().device.bytes_downloaded, 16);
}

TEST_F(DeviceTest, ArithmeticOnSizesThatVaryIsNoFallback) {
  options_.strict = true;
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId roots = g.Repeat(g.Int(9), x, [&](Sketch& body, ValueId pass, ValueId) {
    const ValueId end = body(Op::Unsqueeze, {pass, body.Ints({0})});
    const ValueId size = body(Op::Shape, {body(Op::Slice, {body.Capture(x), body.Ints({0}), end})});
    return body(Op::Sqrt, {body(Op::Cast, {body(Op::Add, {size, size})}, {To(DType::kFloat32)})});
  });
  Open(g, {roots}, {.declined = {"map"}});
  ASSERT_OK(Run(Floats::Ramp({9})));
  EXPECT_THAT(Output().values, ElementsAre(4));
  EXPECT_THAT(session_->stats().fallback_ops, IsEmpty());
}

TEST_F(DeviceTest, ALateErrorFailsTheRunAndLeavesTheState) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId last = g.AddInput("last", {.type = DType::kFloat32, .shape = std::vector<DeclaredDim>{{1}}});
  const ValueId sum = g.AddValue("sum");
  g.AddNode({.op = Op::Add, .inputs = {x, last}, .outputs = {sum}});
  options_.state = {{"last", "sum"}};
  Open(g, {sum});
  ASSERT_OK(Run({{1}, {5}}));
  device_->FailLater(DeviceError("late"));
  EXPECT_EQ(Run({{1}, {7}}).message(), "late");
  EXPECT_THAT(Floats::Of(session_->CopyState(1)->tensors[0]).values, ElementsAre(5));
  device_->FailLater(OutOfMemory("later"));
  EXPECT_EQ(session_->CopyState(1).status().message(), "later");

  // After a lack of memory, the run is tried again with new plans, and changes the state once.
  device_->FailLater(OutOfMemory("once"));
  ASSERT_OK(Run({{1}, {7}}));
  EXPECT_EQ(session_->stats().plans_built, 1);
  EXPECT_THAT(Floats::Of(session_->CopyState(1)->tensors[0]).values, ElementsAre(5 + 7));
}

TEST_F(DeviceTest, ALoopWaitsForNoConditionOrCounterThatTheHostCanKnow) {
  using Next = ValueId (*)(Sketch&, ValueId, ValueId);
  const std::pair<Next, float> cases[] = {
      {[](Sketch&, ValueId go, ValueId) { return go; }, 210},
      {[](Sketch& b, ValueId, ValueId) { return b.AddConstant(BoolList(true)); }, 210},
      {[](Sketch& b, ValueId, ValueId) {
         return b(Op::Less, {b(Op::ReduceMax, {b.Ints({1, 2})}), b.Int(3)});
       },
       210},
      {[](Sketch& b, ValueId go, ValueId passes) {
         return b(Op::And, {go, b(Op::Less, {passes, b.Int(10)})});
       },
       55},
  };
  for (const auto& [next, sum] : cases) {
    OpenSum(next);
    const Floats x = Floats::Ramp({20});
    for (int run = 1; run <= 3; ++run) {
      const int64_t allocations = AllocationCount();
      ASSERT_OK(Run(x));
      EXPECT_TRUE(run < 3 || AllocationCount() == allocations);
      EXPECT_THAT(Output().values, ElementsAre(sum));
      EXPECT_EQ(device_->downloads(), run);
    }
  }
}

TEST_F(DeviceTest, AConditionOnDataIsDownloadedAfreshInEachPass) {
  OpenSum([](Sketch& b, ValueId, ValueId passes) {
    return b(Op::Less, {b(Op::Cast, {passes}, {To(DType::kFloat32)}), b.Constant({{}, {4.5}})});
  });
  ASSERT_OK(Run(Floats::Ramp({20})));
  EXPECT_THAT(Output().values, ElementsAre(15));
  EXPECT_EQ(device_->downloads(), 5 + 1);
}

TEST_F(DeviceTest, IndicesThatGrowInPlaceAreNotReadFromAnOldCopy) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId past = g.Input("past", DType::kInt64);
  const ValueId present = g.AddValue("present");
  g.AddNode({.op = Op::Concat,
             .inputs = {past, g(Op::ArgMax, {x})},
             .outputs = {present},
             .attributes = {IntAttribute("axis", 0)}});
  options_.state = {{"past", "present"}};
  Open(g, {g(Op::TensorArrayGather, {g(Op::TensorArraySplit, {x}), present}), present});
  const int64_t first = 0;
  ASSERT_OK(session_->SetInput(1, {DType::kInt64, Dims{1}, &first}));
  for (int peak = 1; peak < 8; ++peak) {
    Floats input = Floats::Ramp({8});
    input.values[peak] = 99;
    ASSERT_OK(Run(input));
    input.values.resize(peak + 1);
    EXPECT_EQ(Output().values, input.values);
  }
}

TEST_F(DeviceTest, ASequenceComesBackInFewTransfers) {
  for (const auto& [max_bytes, downloads] : {std::pair<size_t, int>(SIZE_MAX, 1), {1 << 10, 4}}) {
    Sketch g;
    const ValueId x = g.Input("x");
    const ValueId rows = g.Repeat(g.Int(100), g(Op::TensorArrayCreate, {}), [&](Sketch& b, ValueId pass, ValueId list) {
      const ValueId scale = b(Op::Cast, {pass}, {To(DType::kFloat32)});
      return b(Op::TensorArrayInsert, {list, b(Op::Transpose, {b(Op::Mul, {b.Capture(x), scale})})});
    });
    Open(g, {rows}, {.max_buffer_bytes = max_bytes});
    ASSERT_OK(Run(Floats::Ramp({2, 4})));
    EXPECT_EQ(device_->downloads(), downloads);
    for (int i = 0; i < 100; ++i) {
      Floats expected{{4, 2}, {1, 5, 2, 6, 3, 7, 4, 8}};
      for (float& value : expected.values) value *= static_cast<float>(i);
      ASSERT_EQ(Output(i), expected);
    }
  }
}

TEST_F(DeviceTest, AttentionFollowsACacheThatGrows) {
  const auto open = [&](bool attention) {
    Sketch g;
    const ValueId x = g.Input("x");  // [1, 2, 1, 4].
    const ValueId past = g.Input("past");
    const ValueId present = g.AddValue("present");
    g.AddNode({.op = Op::Concat, .inputs = {past, x}, .outputs = {present}, .attributes = {IntAttribute("axis", 2)}});
    const ValueId q = g(Op::Mul, {x, g.Constant({{3, 1, 1, 1}, {1, -1, 2}})});
    const ValueId scores =
        g(Op::MatMul, {q, g(Op::Transpose, {present}, {{"perm", std::vector<int64_t>{0, 1, 3, 2}}})});
    const ValueId biased =
        g(Op::Mul, {g(Op::Reshape, {scores, g.Ints({6, 1, -1})}), g.Constant(Floats::Ramp({6, 1, 1}))});
    const ValueId weights = g(Op::Reshape, {g(Op::Softmax, {biased}), g.Ints({3, 2, 1, -1})});
    options_.state = {{"past", "present"}};
    Open(g, {g(Op::MatMul, {weights, present}), present}, {.attention = attention});
    EXPECT_TRUE(IsOk(session_->SetInput(1, {DType::kFloat32, Dims{1, 2, 0, 4}})));
  };
  open(false);
  const std::unique_ptr<Session> plain = std::move(session_);
  open(true);
  int64_t plans = 0;
  Floats x = Floats::Ramp({1, 2, 1, 4});
  for (int step = 0; step < 40; ++step) {
    for (float& value : x.values) value = std::sin(7 * value + 1);
    ASSERT_OK(Run(x));
    ASSERT_OK(plain->SetInput(0, x.ref()));
    ASSERT_OK(plain->Run());
    ASSERT_THAT(Output().values, Pointwise(FloatNear(1e-5), Floats::Of(plain->output(0).tensors[0]).values));
    plans += session_->stats().plans_built - plain->stats().plans_built;
  }
  EXPECT_EQ(plans, 0);
  EXPECT_EQ(session_->stats().dispatches, plain->stats().dispatches - 3);
  EXPECT_THAT(session_->PlansJson(), HasSubstr("opaque_attention"));
}

TEST(DeviceMemory, AStridedTensorIsOneTransfer) {
  OpaqueBackend device;
  Memory memory(device);
  const Floats ramp = Floats::Ramp({5000});
  const RuntimeTensor tensor{
      *memory.Upload(std::as_bytes(std::span(ramp.values))), DType::kFloat32, {4000, {2, 2}, {1, -1000}}};
  std::array<float, 4> elements{};
  ASSERT_OK(memory.Download(tensor, std::as_writable_bytes(std::span(elements)).data()));
  EXPECT_THAT(elements, ElementsAre(4001, 3001, 4002, 3002));
  EXPECT_EQ(device.downloads(), 1);
}

TEST(DeviceMemory, ACopyBindsEachBufferOnce) {
  const auto device = std::make_shared<OpaqueBackend>();
  Engine engine({.backend = device});
  const Floats ramp = Floats::Ramp({100000});
  const auto upload = [&] { return *engine.memory.Upload(std::as_bytes(std::span(ramp.values))); };
  const std::array blocks = {upload(), upload()};
  const RuntimeTensor target{*engine.memory.Allocate(6 * sizeof(float)), DType::kFloat32, Layout::Dense(Dims{6})};
  engine.copier.Begin(target.block->binding);
  for (int i = 0; i < 6; ++i) engine.copier.Add({blocks[i % 2], DType::kFloat32, {.offset = 5 - i}}, {.offset = i});
  ASSERT_OK(engine.copier.Run());
  EXPECT_EQ(device->last_slot_count(), 3);
  std::array<float, 6> elements{};
  ASSERT_OK(engine.memory.Download(target, std::as_writable_bytes(std::span(elements)).data()));
  EXPECT_THAT(elements, ElementsAre(6, 5, 4, 3, 2, 1));
}

}  // namespace
}  // namespace strida::test
