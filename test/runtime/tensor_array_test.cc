#include "models.h"
#include "runtime/eager.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

using ::testing::HasSubstr;

class TensorArrayTest : public OnEveryBackend {
 protected:
  static ValueId Slots(Sketch& g, ValueId size, std::vector<Attribute> attributes = {}) {
    attributes.push_back(IntAttribute("dtype", static_cast<int64_t>(DType::kFloat32)));
    return g(Op::TensorArrayCreate, {size}, std::move(attributes));
  }
  static Attribute ElementShape(std::vector<int64_t> shape) { return {"element_shape", std::move(shape)}; }
  static ValueId Stack(Sketch& g, ValueId array) {
    return g(Op::TensorArrayConcat, {array}, {IntAttribute("axis", 0), IntAttribute("new_axis", 1)});
  }
  // Rows of scattered indices into an array of `size`, half of them negative.
  static std::vector<int64_t> Indices(int64_t count, int64_t size) {
    std::vector<int64_t> indices(count);
    for (int64_t i = 0; i < count; ++i) indices[i] = i * i * 7 % (2 * size) - size;
    return indices;
  }
};

TEST_P(TensorArrayTest, WritesInALoopCopyNothingAndLeaveZerosBetweenThem) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId start = Slots(g, g.Int(301), {IntAttribute("identical_shapes", 1)});
  const ValueId rows = g.Repeat(g.Int(300), start, [&](Sketch& body, ValueId pass, ValueId array) {
    const ValueId row = body(Op::Gather, {body.Capture(x), pass});
    return body(Op::TensorArrayWrite, {array, body(Op::Add, {pass, pass}), row});
  });
  Open(g, {Stack(g, rows)});
  const Floats input = Floats::Ramp({300, 1});
  ASSERT_OK(session_->SetInput(0, input.ref()));
  ASSERT_OK(session_->Run());
  Floats expected{{599, 1}, std::vector<float>(599)};
  for (size_t row = 0; row < 300; ++row) expected.values[2 * row] = input.values[row];
  EXPECT_EQ(Output(), expected);
  EXPECT_LE(session_->stats().plans_built, 8);
  EXPECT_LT(session_->stats().bytes_copied, 599 * 4 + 64);
}

TEST_P(TensorArrayTest, GatherAndScatterInALoopTakeNoPlanForEachListOfIndices) {
  constexpr int64_t kPasses = 50;
  constexpr int64_t kPicks = 12;
  constexpr int64_t kSize = 31;
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId table = g.Input("table", DType::kInt64);
  const ValueId start = g(Op::TensorArraySplit, {x}, {IntAttribute("keepdims", 0)});
  const ValueId rows = g.Repeat(g.Int(kPasses), start, [&](Sketch& body, ValueId pass, ValueId array) {
    const ValueId indices = body(Op::Gather, {body.Capture(table), pass});
    return body(Op::TensorArrayScatter,
                {array, indices, body(Op::Neg, {body(Op::TensorArrayGather, {array, indices})})});
  });
  Open(g, {Stack(g, rows)});

  const std::vector<int64_t> indices = Indices(kPasses * kPicks, kSize);
  const Floats input = Floats::Ramp({kSize, 1});
  Floats expected = input;
  for (int64_t pass = 0; pass < kPasses; ++pass) {
    const std::vector<float> before = expected.values;
    for (const int64_t index : std::span(indices).subspan(pass * kPicks, kPicks)) {
      expected.values[(index + kSize) % kSize] = -before[(index + kSize) % kSize];
    }
  }
  ASSERT_OK(session_->SetInput(0, input.ref()));
  ASSERT_OK(session_->SetInput(1, {DType::kInt64, Dims{kPasses, kPicks}, indices.data()}));
  ASSERT_OK(session_->Run());
  EXPECT_EQ(Output(), expected);
  EXPECT_LE(session_->stats().plans_built, 8);
  EXPECT_LE(session_->stats().bytes_copied, (kPasses * kPicks + kSize) * 4 + 8);  // And the trip count.

  const int64_t before = AllocationCount();
  ASSERT_OK(session_->Run());
  if (GetParam() != "opaque") {  // It allocates for its own checks.
    EXPECT_EQ(AllocationCount(), before);
  }
}

TEST_P(TensorArrayTest, AWindowOverTheRowsOfOneInputIsReadInPlace) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId rows = g(Op::TensorArraySplit, {x}, {IntAttribute("keepdims", 0)});
  const ValueId total =
      g.Repeat(g.Int(97), g.Constant({{4, 2}, std::vector<float>(8)}), [&](Sketch& body, ValueId pass, ValueId sum) {
        const ValueId window = body(Op::Add, {body.Ints({0, 1, 2, 3}), pass});
        return body(Op::Add, {sum, body(Op::TensorArrayGather, {body.Capture(rows), window})});
      });
  Open(g, {total});
  const Floats input = Floats::Ramp({100, 2});
  ASSERT_OK(session_->SetInput(0, input.ref()));
  ASSERT_OK(session_->Run());
  Floats expected = Floats::Ramp({4, 2});
  for (float& value : expected.values) value = 97 * (value + 96);
  EXPECT_EQ(Output(), expected);
  EXPECT_LE(session_->stats().plans_built, 5);
  EXPECT_LE(session_->stats().bytes_copied, 2 * 8 * 4 + 8);
}

TEST_P(TensorArrayTest, KnownEditsFoldIntoOnePlan) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId array = g(Op::TensorArrayWrite, {Slots(g, g.Int(1 << 20), {ElementShape({2})}), g.Int(-2), x});
  Open(g, {g(Op::TensorArrayGather, {array, g.Ints({-2, 5, -2})})});
  const Floats input = Floats::Ramp({2});
  ASSERT_OK(session_->SetInput(0, input.ref()));
  ASSERT_OK(session_->Run());
  EXPECT_EQ(Output(), (Floats{{3, 2}, {1, 2, 0, 0, 1, 2}}));
  EXPECT_EQ(session_->stats().plans_built, 1);
}

TEST_P(TensorArrayTest, AWriteThatFixesTheShapeShowsEarlierSlotsAsZeros) {
  Sketch g;
  const ValueId x = g.Input("x");
  const ValueId start = Slots(g, g.Int(2), {IntAttribute("identical_shapes", 1)});
  const ValueId same = g.Repeat(g.Int(1), start, [](Sketch&, ValueId, ValueId array) { return array; });
  Open(g, {Stack(g, g(Op::TensorArrayWrite, {same, g.Int(1), x}))});
  const Floats input = Floats::Ramp({2});
  ASSERT_OK(session_->SetInput(0, input.ref()));
  ASSERT_OK(session_->Run());
  EXPECT_EQ(Output(), (Floats{{2, 2}, {0, 0, 1, 2}}));
}

TEST_P(TensorArrayTest, AnOutputWithAnUnsetSlotOfUnknownShapeIsAnError) {
  Sketch g;
  Open(g, {Slots(g, g.Input("size", DType::kInt64), {ElementShape({-1})})});
  int64_t size = 2;
  ASSERT_OK(SetInteger(0, size));
  EXPECT_THAT(session_->Run().message(), HasSubstr("slot 0 is unset"));
  size = 0;
  ASSERT_OK(session_->Run());
}

INSTANTIATE_TEST_SUITE_P(, TensorArrayTest, kBackends, BackendName);

class EagerTest : public ::testing::Test {
 protected:
  RuntimeValue Integer(int64_t number) { return *eager_.Upload({DType::kInt64, {}, &number}); }

  Eager eager_{{.backend = *MakeCpuBackend({.threads = 1})}};
};

TEST_F(EagerTest, ManyEditsTakeFewPlansAndCopyNothing) {
  const RuntimeValue element = *eager_.Upload(Floats::Ramp({3}).ref());
  RuntimeValue array = *eager_.Apply(Op::TensorArrayCreate, {});
  for (int64_t i = 0; i < 100000; ++i) {
    const RuntimeValue index = Integer(i % 2 == 0 ? i : 0);
    array = *eager_.Apply(Op::TensorArrayInsert, {&array, &element, &index});
  }
  for (int64_t i = 0; i < 100000; ++i) {
    const RuntimeValue index = Integer(i);
    array = *eager_.Apply(Op::TensorArrayWrite, {&array, &index, &element});
  }
  for (int64_t i = 0; i < 100000; ++i) {
    const RuntimeValue index = Integer(-(i % 2));
    array = *eager_.Apply(Op::TensorArrayErase, {&array, &index});
  }
  EXPECT_EQ(array.array->size(), 0);
  EXPECT_LE(eager_.counters().plans_built, 10);
  EXPECT_EQ(eager_.counters().bytes_copied, 0);
}

TEST_F(EagerTest, SplitThenConcatCopiesNothing) {
  const Floats input = Floats::Ramp({3, 7});
  const RuntimeValue x = *eager_.Upload(input.ref());
  const RuntimeValue chunk = Integer(3);
  const RuntimeValue array = *eager_.Apply(Op::TensorArraySplit, {&x, &chunk}, {IntAttribute("axis", 1)});
  const RuntimeValue joined = *eager_.Apply(Op::TensorArrayConcat, {&array}, {IntAttribute("axis", 1)});
  std::vector<float> values(21);
  ASSERT_OK(eager_.Download(joined.tensor, reinterpret_cast<std::byte*>(values.data())));
  EXPECT_EQ(values, input.values);
  EXPECT_EQ(eager_.counters().bytes_copied, 0);
}

TEST_F(EagerTest, FreedMemoryIsReusedOrGivenBack) {
  for (const int64_t count : {1 << 16, 1 << 25}) {
    const std::vector<float> zeros(count);
    for (int round = 0; round < 3; ++round) {
      RuntimeValue x = *eager_.Upload({DType::kFloat32, Dims{count}, zeros.data()});
      eager_.Release(x);
      EXPECT_EQ(eager_.engine().memory.pool_bytes(), 4 << 16);
    }
  }
}

}  // namespace
}  // namespace strida::test
