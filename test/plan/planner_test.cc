#include "plan/planner.h"

#include <gmock/gmock.h>

#include "geometry/maps.h"
#include "geometry/views.h"
#include "test_backends/opaque_backend.h"

namespace strida {
namespace {

using ::testing::_;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// It would chain up to three steps. Only the planner sees it.
class ChainingBackend final : public OpaqueBackend {
 public:
  bool Chains(std::span<const Step> steps) const override { return steps.size() <= 3; }
};

class WideningBackend final : public OpaqueBackend {
 public:
  BackendLimits limits() const override { return {.widening_reduce = true}; }
};

class PlannerTest : public ::testing::Test {
 protected:
  Value Input(const Shape& shape) { return program_.AddInput(inputs_++, DType::kFloat32, View::Dense(shape)); }
  Value Weights(const Dims& shape) { return program_.AddConstant(*Tensor::Allocate(DType::kFloat32, shape)); }
  Value Pointwise(Value x, int64_t channels) {
    const Window window{.size = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}, .pad_before = {0, 0}};
    return program_.Add(Convolution{.window = window}, {x, Weights({channels, x.dim(1).Pin(), 1, 1})}, x.type(),
                        WithSize(x.shape(), 1, channels));
  }
  Value Normalize(Value x) { return program_.Add(Softmax{.axis = x.rank() - 1}, {x}, x.type(), x.shape()); }

  Value Times(Value a, Value b) {
    return program_.Add(MatMul{}, {a, b}, a.type(), WithSize(a.shape(), a.rank() - 1, b.dim(-1)));
  }
  // [6, 3, 5, 7].
  Value Scores() { return Times(Input({6, 3, 5, 8}), Permute(Input({6, 3, 7, 8}), {0, 1, 3, 2})); }
  Value Attend(Value weights) { return Times(weights, Input({6, 3, 7, 4})); }

  // The primitives that run each time.
  std::vector<std::string> Plan(Wanted wanted, const OpaqueOptions& options = {}, bool optimize = true) {
    Result<Schedule> schedule = MakeSchedule(program_, {&wanted, 1}, OpaqueBackend(options), optimize);
    if (!schedule.ok()) return {schedule.status().message()};
    schedule_ = *std::move(schedule);
    std::vector<std::string> names;
    for (const Task& task : schedule_.tasks) names.emplace_back(PrimitiveName(task.primitive));
    return names;
  }

  std::vector<bool> Piped(Value result) {
    const Wanted wanted{result};
    schedule_ = *MakeSchedule(program_, {&wanted, 1}, ChainingBackend(), true);
    std::vector<bool> piped;
    for (const Task& task : schedule_.tasks) piped.push_back(task.piped);
    return piped;
  }

  Program program_;
  Schedule schedule_;
  int inputs_ = 0;
};

TEST_F(PlannerTest, AChainOfViewsCopiesNothing) {
  const Value x = Narrow(Permute(Reshape(Input({4, 6}), {4, 2, 3}), {2, 0, 1}), 1, 3, 2, -2);
  EXPECT_THAT(Plan({Apply(MapOp::kExp, x)}), ElementsAre("map"));
}

TEST_F(PlannerTest, AChainOfMovementsIsOneRaster) {
  const Value x = Input({4, 6});
  const Value joined = *Concat(std::array{Reverse(x, 0), Tile(x, 0, 2)}, 0);
  EXPECT_THAT(Plan({Permute(Reshape(joined, {3, 4, 6}), {2, 0, 1}), true}), ElementsAre("raster"));
}

TEST_F(PlannerTest, BiasActivationAndResidualBecomeAnEpilogue) {
  const Value x = Input({1, 8, 5, 5});
  const Value biased = Apply(MapOp::kAdd, Pointwise(x, 8), Weights({1, 8, 1, 1}));
  const Value gated = Apply(MapOp::kMul, biased, Apply(MapOp::kSigmoid, biased));
  EXPECT_THAT(Plan({Apply(MapOp::kAdd, gated, x)}), ElementsAre("raster", "convolution"));
  EXPECT_EQ(ToString(*EpilogueOf(schedule_.tasks[1].primitive)), "add sigmoid mul add");
  EXPECT_EQ(schedule_.tasks[0].reason, "the convolution needs axis 1 to be contiguous");
}

TEST_F(PlannerTest, AChainHoldsItsEndsApartAndNothingBetweenThem) {
  Value x = Input({1, 16, 4, 4});
  for (const int channels : {400, 400, 32, 400, 16}) x = Pointwise(x, channels);
  // The first task makes the input channels-last.
  EXPECT_THAT(Piped(x), ElementsAre(false, true, true, false, true, false));
  EXPECT_THAT(schedule_.arena_bytes, ElementsAre((16 + 32) * 4 * 4 * sizeof(float)));
}

TEST_F(PlannerTest, OnlyAWholeResultWithOneReaderIsPiped) {
  const Value residual = Pointwise(Input({1, 8, 5, 5}), 8);
  const Value sum = Apply(MapOp::kAdd, Pointwise(residual, 8), residual);
  EXPECT_THAT(Piped(Pointwise(Narrow(sum, 2, 1, 3), 8)), ElementsAre(false, false, false, false));
}

TEST_F(PlannerTest, AnEpilogueReachesThroughReshapesOfRows) {
  const Value x = Input({2, 5, 8});
  const Value biased = Apply(MapOp::kAdd, Times(Reshape(x, {10, 8}), Weights({8, 8})), Weights({1, 8}));
  const Value sum = Apply(MapOp::kAdd, Reshape(biased, {2, 5, 8}), x);
  EXPECT_THAT(Plan({Apply(MapOp::kTanh, Reshape(sum, {5, 2, 8}))}), ElementsAre("matmul"));
  EXPECT_EQ(ToString(*EpilogueOf(schedule_.tasks[0].primitive)), "add add tanh");
}

TEST_F(PlannerTest, AnEpilogueStopsAtAReshapeOfColumns) {
  const Value product = Times(Input({10, 8}), Weights({8, 8}));
  EXPECT_THAT(Plan({Apply(MapOp::kTanh, Reshape(product, {20, 4}))}), ElementsAre("matmul", "map"));
}

TEST_F(PlannerTest, FusionKeepsToTheBackendsInputLimit) {
  Value sum = Input({4});
  for (int i = 0; i < 4; ++i) sum = Apply(MapOp::kAdd, sum, Input({4}));
  EXPECT_THAT(Plan({sum}, {.max_map_inputs = 3}), ElementsAre("map", "map"));
}

TEST_F(PlannerTest, AMapIsNotRepeatedAlongABroadcast) {
  EXPECT_THAT(Plan({Apply(MapOp::kAdd, Apply(MapOp::kExp, Input({1, 8})), Input({100, 8}))}),
              ElementsAre("map", "map"));
}

TEST_F(PlannerTest, MapsFuseThroughViewsOfAxes) {
  const Value shifted = Apply(MapOp::kSub, Input({6, 8, 3}), Input({3}));
  const Value planes = Unsqueeze(Reverse(Narrow(Permute(shifted, {2, 0, 1}), 2, 1, 3, 2), 0), 0);
  ASSERT_THAT(Plan({Apply(MapOp::kExp, planes), true}), ElementsAre("map"));
  EXPECT_THAT(schedule_.arena_bytes, ::testing::IsEmpty());
  const std::vector<Place>& inputs = schedule_.tasks[0].inputs;
  EXPECT_EQ(inputs[0].view.Now().offset, 3 + 2);
  EXPECT_THAT(inputs[0].view.strides, ElementsAre(_, -1, 24, 6));
  EXPECT_EQ(inputs[1].view.Now().offset, 2);
  EXPECT_THAT(inputs[1].view.strides, ElementsAre(_, -1, 0, 0));
}

TEST_F(PlannerTest, FusionStopsAtAViewThatRepeatsJoinsOrIsShared) {
  const auto sum = [&] { return Apply(MapOp::kAdd, Input({1, 4, 6}), Input({6})); };
  const Value shared = sum();
  for (const Value view :
       {Broadcast(sum(), {5, 4, 6}), Narrow(Broadcast(sum(), {2, 4, 6}), 1, 0, 2), Reshape(sum(), {24}),
        Apply(MapOp::kMul, Narrow(shared, 1, 0, 2), Narrow(shared, 1, 1, 2))}) {
    EXPECT_THAT(Plan({Apply(MapOp::kExp, view)}), ElementsAre("map", "map"));
  }
}

TEST_F(PlannerTest, AMapWritesThroughAPermutation) {
  ASSERT_THAT(Plan({Permute(Apply(MapOp::kExp, Input({600, 800, 3})), {2, 0, 1}), true}), ElementsAre("map"));
  EXPECT_THAT(schedule_.tasks[0].outputs[0].view.strides, ElementsAre(800, 1, 600 * 800));
  EXPECT_THAT(Plan({Permute(Normalize(Input({6, 8})), {1, 0}), true}), ElementsAre("softmax", "raster"));
}

TEST_F(PlannerTest, MapsInterleaveTheirResultsOnlyWithinTheCache) {
  const auto stack = [&](int64_t rows) {
    return *Concat(std::array{Apply(MapOp::kExp, Input({rows, 1})), Apply(MapOp::kNeg, Input({rows, 1}))}, 1);
  };
  EXPECT_THAT(Plan({stack(1000), true}), ElementsAre("map", "map"));
  EXPECT_THAT(Plan({stack(1000000), true}), ElementsAre("map", "map", "raster"));
}

TEST_F(PlannerTest, ASumWidensItsInputWhereTheBackendAsks) {
  const auto plan = [&](Value x, const Backend& backend) {
    const Wanted sum{program_.Add(Reduce{Reduce::kSum}, {Cast(x, DType::kInt64)}, DType::kInt64, {1}), true};
    schedule_ = *MakeSchedule(program_, {&sum, 1}, backend, true);
    return schedule_.arena_bytes;
  };
  const Value bytes = program_.AddInput(inputs_++, DType::kUint8, View::Dense({1024}));
  EXPECT_THAT(plan(bytes, OpaqueBackend()), ElementsAre(8 * 1024));
  EXPECT_THAT(plan(bytes, WideningBackend()), ::testing::IsEmpty());
  EXPECT_THAT(plan(Apply(MapOp::kLess, Input({1024}), Input({1024})), WideningBackend()), ElementsAre(1024));
  EXPECT_THAT(plan(Input({1024}), WideningBackend()), ElementsAre(8 * 1024));
}

TEST_F(PlannerTest, ProducersWriteIntoTheirPlaceInAConcat) {
  const Value x = Pointwise(Input({1, 8, 5, 5}), 8);
  const Value joined = *Concat(std::array{x, Pointwise(Narrow(x, 1, 4, 4), 3)}, 1);
  EXPECT_THAT(Plan({Pointwise(joined, 2)}), ElementsAre("raster", "convolution", "convolution", "convolution"));
}

TEST_F(PlannerTest, ConsumersReadRegionsWhereTheyLie) {
  const Value joined = *Concat(std::array{Input({2, 8}), Reverse(Input({3, 8}), 0)}, 0);
  EXPECT_THAT(Plan({Normalize(joined), true}), ElementsAre("softmax", "softmax"));
  EXPECT_THAT(Plan({Apply(MapOp::kExp, joined), true}), ElementsAre("map", "map"));
  EXPECT_THAT(Plan({Normalize(Permute(joined, {1, 0}))}), ElementsAre("raster", "softmax"));
}

TEST_F(PlannerTest, GroupedHeadsReadTheirCacheInPlace) {
  const Value keys = Reshape(Broadcast(Input({3, 1, 64, 20}), {3, 4, 64, 20}), {12, 64, 20});
  EXPECT_THAT(Plan({program_.Add(MatMul{}, {Input({12, 1, 64}), keys}, DType::kFloat32, {12, 1, 20}), true}),
              ElementsAre("matmul"));
  EXPECT_THAT(schedule_.tasks[0].inputs[1].view.strides, ElementsAre(1280, 0, 20, 1));
}

TEST_F(PlannerTest, AttentionIsOneStepWhereTheBackendAsks) {
  const auto attend = [&] {
    const Value scores = Apply([](Term x, Term mask) { return x * 0.5 + mask; }, Scores(), Input({6, 1, 1, 7}));
    return Attend(Normalize(scores));
  };
  EXPECT_THAT(Plan({attend()}), ElementsAre("attention"));
  EXPECT_EQ(ToString(std::get<Attention>(schedule_.tasks[0].primitive).scores), "mul add");
  EXPECT_THAT(schedule_.tasks[0].inputs[3].view.Now().sizes, ElementsAre(6, 3, 5, 7));
  EXPECT_THAT(Plan({attend()}, {.attention = false}), ElementsAre("matmul", "softmax", "matmul"));
  EXPECT_THAT(Plan({attend()}, {.max_map_inputs = 3}), ElementsAre("matmul", "softmax", "matmul"));
  EXPECT_THAT(Plan({Apply(MapOp::kExp, attend())}), ElementsAre("attention", "map"));
}

TEST_F(PlannerTest, AttentionReadsAMaskInPlaceThroughReshapes) {
  const Value biased = Reshape(Apply(MapOp::kAdd, Scores(), Input({1, 3, 5, 7})), {2, 3, 3, 5, 7});
  const Value masked = Apply(MapOp::kAdd, biased, Input({1, 3, 1, 5, 7}));
  EXPECT_THAT(Plan({Attend(Reshape(Normalize(Reshape(masked, {90, 7})), {6, 3, 5, 7}))}), ElementsAre("attention"));
  EXPECT_THAT(schedule_.tasks[0].inputs[3].view.strides, ElementsAre(0, 0, 35, 7, 1));
  EXPECT_THAT(schedule_.tasks[0].inputs[4].view.strides, ElementsAre(0, 35, 0, 7, 1));
}

TEST_F(PlannerTest, AttentionTakesInTheScalesOfQueriesAndKeys) {
  const auto attend = [&](double scale) {
    const auto scaled = [=](Term x) { return x * scale; };
    return Attend(Normalize(Times(Apply(scaled, Input({6, 3, 5, 8})), Apply(scaled, Input({6, 3, 8, 7})))));
  };
  ASSERT_THAT(Plan({attend(0.5)}), ElementsAre("attention"));
  EXPECT_EQ(Evaluate(std::get<Attention>(schedule_.tasks[0].primitive).scores, std::array{Scalar::Real(8)}).real(), 2);
  EXPECT_THAT(Plan({attend(1e-20)}), ElementsAre("map", "map", "attention"));
}

TEST_F(PlannerTest, AttentionGetsAConstantBiasInRows) {
  const Value bias = Permute(Weights({1, 5, 7, 3}), {0, 3, 1, 2});
  ASSERT_THAT(Plan({Attend(Normalize(Apply(MapOp::kAdd, Scores(), bias)))}), ElementsAre("attention"));
  EXPECT_THAT(schedule_.tasks[0].inputs[3].view.strides, ElementsAre(0, 35, 7, 1));
}

TEST_F(PlannerTest, AttentionReadsTheCacheOfGroupedHeadsInPlace) {
  const auto cache = [&] { return Reshape(Broadcast(Input({3, 1, 20, 64}), {3, 4, 20, 64}), {12, 20, 64}); };
  EXPECT_THAT(Plan({Times(Normalize(Times(Input({12, 1, 64}), Permute(cache(), {0, 2, 1}))), cache()), true}),
              ElementsAre("attention"));
  EXPECT_THAT(schedule_.tasks[0].inputs[2].view.strides, ElementsAre(1280, 0, 64, 1));
}

TEST_F(PlannerTest, AttentionTakesInZerosForNanAndNoOtherMapOfItsWeights) {
  const auto replace_nan = [&](double with) {
    return Attend(Apply([=](Term p) { return Where(Not(Equal(p, p)), with, p); }, Normalize(Scores())));
  };
  ASSERT_THAT(Plan({replace_nan(0)}), ElementsAre("attention"));
  EXPECT_TRUE(std::get<Attention>(schedule_.tasks[0].primitive).nan_is_zero);
  EXPECT_THAT(Plan({replace_nan(1)}), ElementsAre("matmul", "softmax", "map", "matmul"));
}

TEST_F(PlannerTest, AttentionThatIsTooLongOrHasWeightsIsLeftAlone) {
  const auto plan = [&](Value k, Value v) { return Plan({Times(Normalize(Times(Input({4, k.dim(0)}), k)), v)}); };
  const auto unfused = ElementsAre("matmul", "softmax", "matmul");
  EXPECT_THAT(plan(Input({512, 32768}), Input({32768, 3})), ElementsAre("attention"));
  EXPECT_THAT(plan(Input({513, 8}), Input({8, 3})), unfused);
  EXPECT_THAT(plan(Input({5, 32769}), Input({32769, 3})), unfused);
  EXPECT_THAT(plan(Weights({5, 8}), Input({8, 3})), unfused);
  EXPECT_THAT(plan(Input({5, 8}), Weights({8, 3})), unfused);
}

TEST_F(PlannerTest, WhatOnlyResemblesAttentionIsLeftAlone) {
  const auto unfused = ::testing::Not(::testing::Contains("attention"));
  const Value shared = Normalize(Scores());
  EXPECT_THAT(Plan({Apply(MapOp::kAdd, Attend(shared), Narrow(shared, 3, 0, 4))}), unfused);
  EXPECT_THAT(Plan({Attend(Normalize(Reverse(Scores(), 3)))}), unfused);
  EXPECT_THAT(Plan({Attend(Normalize(Reshape(Permute(Scores(), {1, 0, 2, 3}), {6, 3, 5, 7})))}), unfused);
  EXPECT_THAT(Plan({Attend(Reshape(Normalize(Reshape(Scores(), {6, 3, 7, 5})), {6, 3, 5, 7}))}), unfused);
  for (const Softmax softmax : {Softmax{.axis = 2}, Softmax{.axis = 3, .log = true}}) {
    EXPECT_THAT(Plan({Attend(program_.Add(softmax, {Scores()}, DType::kFloat32, shared.shape()))}), unfused);
  }
}

class SpelledNormTest : public PlannerTest {
 protected:
  Value Mean(Value x, int axis = 2, Reduce::Kind kind = Reduce::kMean) {
    return program_.Add(Reduce{kind}, {x}, x.type(), WithSize(x.shape(), axis, 1));
  }
  Value Centre(Value x, int axis = 2) { return Apply(MapOp::kSub, x, Mean(x, axis)); }
  static Value Square(Value x) { return Apply(MapOp::kMul, x, x); }
  static Value Root(Value variance) {
    return Apply(MapOp::kSqrt, Apply([](Term v) { return v + 0.25; }, variance));
  }
  Value Standardize(Value d) { return Apply(MapOp::kDiv, d, Root(Mean(Square(d)))); }
  const Norm& norm() const { return std::get<Norm>(schedule_.tasks.back().primitive); }

  Value x_ = Input({2, 6, 6});
};

TEST_F(SpelledNormTest, ALayerNormIsOneStepWithItsGainAndBias) {
  const Value scaled = Apply(MapOp::kMul, Weights({6}), Standardize(Centre(x_)));
  ASSERT_THAT(Plan({Apply(MapOp::kAdd, scaled, Weights({6}))}), ElementsAre("norm"));
  EXPECT_TRUE(norm().centred);
  EXPECT_EQ(norm().epsilon, 0.25);
  EXPECT_EQ(ToString(norm().epilogue), "mul add");
}

TEST_F(SpelledNormTest, AnRmsNormIsOneStepHoweverItDivides) {
  const auto variance = [&] { return Mean(Square(x_)); };
  const auto reciprocal = [](Term root) { return 1 / root; };
  const auto power = [](Term v) { return Call(MapOp::kPow, 0.25 + v, -0.5); };
  for (const Value y : {Standardize(x_), Apply(MapOp::kMul, x_, Apply(reciprocal, Root(variance()))),
                        Apply(MapOp::kMul, Apply(power, variance()), x_)}) {
    ASSERT_THAT(Plan({y}), ElementsAre("norm"));
    EXPECT_FALSE(norm().centred);
  }
}

TEST_F(SpelledNormTest, OtherCentringStaysOutside) {
  for (const Value d : {Centre(x_, 1), Apply(MapOp::kSub, x_, Mean(Input({2, 6, 6})))}) {
    ASSERT_THAT(Plan({Standardize(d)}), ElementsAre("reduce", "map", "norm"));
    EXPECT_FALSE(norm().centred);
  }
}

TEST_F(SpelledNormTest, WhatOnlyResemblesANormIsLeftAlone) {
  const auto divide = [&](Value variance) { return Apply(MapOp::kDiv, x_, Root(variance)); };
  const Value shared = Mean(Square(x_));
  for (const Value y : {divide(Mean(Square(x_), 1)), divide(Mean(Square(x_), 2, Reduce::kSum)),
                        divide(Mean(Square(Centre(x_)))), divide(Mean(Apply(MapOp::kMul, x_, Input({2, 6, 6})))),
                        Apply(MapOp::kMul, x_, Root(Mean(Square(x_)))), Apply(MapOp::kAdd, divide(shared), shared)}) {
    EXPECT_THAT(Plan({y}), ::testing::Not(::testing::Contains("norm")));
  }
}

TEST_F(PlannerTest, WorkOnConstantsIsDoneOnce) {
  EXPECT_THAT(Plan({Apply(MapOp::kAdd, Input({9}), Normalize(Weights({9})))}), ElementsAre("map"));
  EXPECT_EQ(schedule_.prologue.size(), 1);
}

// Largest first, the two of 48 would both lie at the bottom, and the two of 32 above them and each other.
TEST_F(PlannerTest, AChainOfConcatsKeepsFewRegionsInAnyRaster) {
  constexpr int kLinks = 20'000;
  const std::array parts = {Input({1, 4}), Input({1, 4})};
  Value chain = parts[0];
  for (unsigned i = 0; i < kLinks; ++i) chain = *Concat(std::array{chain, parts[std::popcount(i) % 2]}, 0);
  Plan({chain, true});
  size_t most = 0;
  for (const Task& task : schedule_.tasks) most = std::max(most, task.inputs.size());
  EXPECT_GT(schedule_.tasks.size(), 1);
  EXPECT_LT(most, 1000);
}

TEST_F(PlannerTest, ManyTemporariesShareArenasWithoutOverlap) {
  constexpr int kSteps = 6000;
  std::vector<Value> made = {Input({1, 16})};
  for (int i = 0; i < kSteps; ++i) {
    const Value wide = Normalize(Times(made.back(), Input({16, 16 * (1 + i % 7)})));
    made.push_back(Apply(MapOp::kAdd, Narrow(wide, 1, 0, 16), made[i - i % 50]));
  }
  Plan({made.back()}, {.max_buffer_bytes = 512});
  std::map<int, std::pair<int, int>> lives;
  for (int time = 0; time < std::ssize(schedule_.tasks); ++time) {
    for (const Place& place : schedule_.tasks[time].outputs) lives.try_emplace(place.storage, time, time);
    for (const Place& place : schedule_.tasks[time].inputs) {
      if (lives.contains(place.storage)) lives[place.storage].second = time;
    }
  }
  std::erase_if(lives, [&](const auto& life) { return schedule_.storages[life.first].kind != Storage::kTemporary; });
  ASSERT_GT(lives.size(), 2 * kSteps);
  EXPECT_THAT(schedule_.arena_bytes, testing::AllOf(testing::SizeIs(testing::Lt(6)), testing::Each(testing::Le(512))));
  std::map<std::pair<int, size_t>, int> used_until;  // For each byte.
  for (const auto& [number, life] : lives) {
    const Storage& storage = schedule_.storages[number];
    ASSERT_LE(storage.offset_bytes + storage.size_bytes(), schedule_.arena_bytes[storage.arena]);
    for (size_t byte = 0; byte < storage.size_bytes(); byte += sizeof(float)) {
      int& until = used_until.try_emplace({storage.arena, storage.offset_bytes + byte}, -1).first->second;
      ASSERT_LT(std::exchange(until, life.second), life.first);
    }
  }
}

TEST_F(PlannerTest, TheArenaTriesOtherOrders) {
  Value x = Input({4, 8});
  for (const int64_t width : {48, 32, 32, 48, 8}) x = Times(x, Weights({x.dim(1).Pin(), width}));
  Plan({x, true});
  EXPECT_THAT(schedule_.arena_bytes, ElementsAre(sizeof(float) * 4 * (48 + 32)));
}

TEST_F(PlannerTest, TheArenaHoldsOnlyWhatIsAlive) {
  Value x = Input({1024});
  for (int i = 0; i < 10; ++i) x = Normalize(x);
  Plan({x, true});
  EXPECT_THAT(schedule_.arena_bytes, ElementsAre(2 * 4096));
  Plan({x, true}, {.max_buffer_bytes = 5000});
  EXPECT_THAT(schedule_.arena_bytes, ElementsAre(4096, 4096));
  Plan({x, true}, {}, false);
  EXPECT_THAT(schedule_.arena_bytes, ElementsAre(10 * 4096));
  EXPECT_THAT(Plan({x, true}, {.max_buffer_bytes = 4000}), ElementsAre(HasSubstr("largest buffer of 4000 bytes")));
}

}  // namespace
}  // namespace strida
