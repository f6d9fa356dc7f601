// The C++ headers. The models are described in write_test_models.cc.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <thread>

#include "strida/convert.hpp"

namespace strida {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr int64_t kShape[] = {2, 3};
constexpr float kElements[] = {1, 2, 3, 4, 5, 6};

template <typename T = float>
std::vector<T> Elements(const Value& value, size_t index = 0) {
  const std::span<const T> elements = value.tensor(index).elements<T>();
  return {elements.begin(), elements.end()};
}

auto Fails(const std::string& words) { return ThrowsMessage<Error>(HasSubstr(words)); }

class CppApi : public testing::Test {
 protected:
  Model model_ = Model::Open(MODELS "add.strida");
  Session session_{model_};
};

TEST_F(CppApi, RunsWithEveryBackendAndOption) {
  for (const SessionOptions& options :
       {SessionOptions{}, {.backend = "reference"}, {.threads = 3}, {.optimize = false}}) {
    Session session(model_, options);
    session.SetInput("x", {kShape, kElements});
    session.Run();
    EXPECT_THAT(Elements(session.output("sum")), ElementsAre(11, 22, 33, 14, 25, 36));
    EXPECT_THAT(Elements(session.output(1)), ElementsAre(11, 14, 22, 25, 33, 36));
    EXPECT_EQ(session.output(1).tensor().shape()[0], 3);
  }
}

TEST_F(CppApi, AKeptOutputIsNotCopiedAndSurvivesTheNextRun) {
  session_.SetInput("x", {kShape, kElements});
  session_.Run();
  const Value kept = session_.output("sum").Keep();
  EXPECT_EQ(kept.tensor().data(), session_.output("sum").tensor().data());
  session_.SetInput("bias", {std::array<int64_t, 1>{3}, kElements});
  session_.Run();
  EXPECT_THAT(Elements(session_.output("sum")), ElementsAre(2, 4, 6, 5, 7, 9));
  EXPECT_THAT(Elements(kept), ElementsAre(11, 22, 33, 14, 25, 36));
}

TEST_F(CppApi, WritesIntoTheCallersBufferAndNoFurther) {
  std::array<float, 7> buffer{};
  session_.SetInput("x", {kShape, kElements});
  session_.SetOutputBuffer("sum", std::as_writable_bytes(std::span(buffer).first(5)));
  EXPECT_THAT([&] { session_.Run(); }, Fails("'sum'"));
  EXPECT_EQ(buffer[5], 0);
  session_.SetOutputBuffer("sum", std::as_writable_bytes(std::span(buffer)));
  session_.Run();
  EXPECT_THAT(buffer, ElementsAre(11, 22, 33, 14, 25, 36, 0));
  EXPECT_EQ(session_.output("sum").tensor().data(), buffer.data());
}

TEST_F(CppApi, TakesAndReturnsSequences) {
  const Model model = Model::Open(MODELS "lists.strida");
  EXPECT_EQ(model.inputs()[0]->kind, STRIDA_SEQUENCE);
  Session session(model);
  const std::vector<TensorView> parts = {{kShape, kElements}, {std::span(kShape, 1), kElements + 4}};
  session.SetSequenceInput("parts", parts);
  session.Run();
  ASSERT_TRUE(session.output("same").is_sequence());
  ASSERT_EQ(session.output("same").size(), 2);
  EXPECT_THAT(Elements(session.output("same"), 1), ElementsAre(5, 6));
  EXPECT_THAT(Elements<int64_t>(session.output("length")), ElementsAre(2));

  session.SetSequenceInput("parts", {});
  session.Run();
  EXPECT_EQ(session.output("same").size(), 0);
  EXPECT_THAT([&] { session.output("length").tensor().elements<float>(); }, Fails("holds int64, not float32"));
}

TEST_F(CppApi, ReportsStatsAndPlans) {
  EXPECT_THAT(session_.PlansJson(), Not(HasSubstr("\"add\"")));
  session_.SetProfiling(true);
  session_.SetInput("x", {kShape, kElements});
  session_.Run();
  EXPECT_THAT(session_.StatsJson(), HasSubstr("\"plans_built\":1"));
  EXPECT_THAT(session_.PlansJson(), HasSubstr("\"add\""));
}

TEST_F(CppApi, RefusesWhatThisVersionLacks) {
  EXPECT_THAT([&] { const Session session(model_, {.precision = "fp8"}); }, Fails("use fp32 or fp16"));
  EXPECT_THAT([&] { const Session session(model_, {.backend = "gpu"}); }, Fails("no backend 'gpu'"));
  EXPECT_THAT([&] { session_.FindInput(std::string("x\0y", 3)); }, Fails("NUL"));
}

TEST_F(CppApi, EachThreadHasItsOwnLastError) {
  EXPECT_THROW(session_.FindInput("here"), Error);
  std::thread([&] { EXPECT_THROW(session_.FindInput("there"), Error); }).join();
  EXPECT_THAT(strida_last_error(), HasSubstr("here'"));
  EXPECT_THAT(strida_last_error(), Not(HasSubstr("there'")));
}

TEST(Import, FixesShapesReportsProgressAndSaves) {
  std::vector<double> fractions;
  const auto progress = [&](std::string_view, double fraction) { fractions.push_back(fraction); };
  const Model model = Import(MODELS "relu.onnx", {.shapes = {{"x", {4, 3}}}, .progress = progress});
  EXPECT_THAT(fractions, Not(testing::IsEmpty()));
  Save(model, MODELS "fixed.strida");
  EXPECT_STREQ(Model::Open(MODELS "fixed.strida").inputs()[0]->description, "float32[4, 3]");
}

TEST(Import, RefusesBadArguments) {
  EXPECT_THAT([] { Import(MODELS "add.strida", {.shapes = {{"x", {-4, 3}}}}); }, Fails("'x'"));
  EXPECT_THAT([] { Save(Import(MODELS "add.strida"), MODELS "./add.strida"); }, Fails("source"));
  strida_model* model = nullptr;
  const strida_import_options no_shapes = {.struct_size = sizeof(no_shapes), .shape_count = 1};
  EXPECT_EQ(strida_model_import(MODELS "add.strida", &no_shapes, &model), STRIDA_INVALID_ARGUMENT);
  EXPECT_EQ(strida_model_import(nullptr, nullptr, &model), STRIDA_INVALID_ARGUMENT);
  EXPECT_EQ(strida_model_save(nullptr, "unused"), STRIDA_INVALID_ARGUMENT);
}

TEST(Import, NoExceptionCrossesTheCApi) {
  const auto stop = [](std::string_view, double) { throw std::logic_error("stop"); };
  EXPECT_THROW(Import(MODELS "relu.onnx", {.progress = stop}), std::logic_error);

  const auto exhaust = [](void*, const char*, double) { throw std::bad_alloc(); };
  const strida_import_options options = {.struct_size = sizeof(options), .progress = exhaust};
  strida_model* model = nullptr;
  EXPECT_EQ(strida_model_import(MODELS "relu.onnx", &options, &model), STRIDA_OUT_OF_MEMORY);
}

TEST_F(CppApi, CopiesCutsAndResetsState) {
  Session session(model_, {.state = {{"x", "sum"}}});
  session.SetInput("x", {kShape, kElements});
  session.Run();
  const Value first = session.CopyState("x");
  session.CutState("x", 0, -1);
  session.Run();
  EXPECT_THAT(Elements(session.output("turned")), ElementsAre(24, 45, 66));
  EXPECT_THAT(Elements(first), ElementsAre(11, 22, 33, 14, 25, 36));
  EXPECT_THAT([&] { session.output("sum"); }, Fails("bound as state"));
  session.ResetState();
  EXPECT_THAT([&] { session.Run(); }, Fails("'x'"));
}

TEST(CppStopping, CancelAndTimeoutEndAnEndlessLoop) {
  const bool go = true;
  Session session(Model::Open(MODELS "endless.strida"));
  session.SetInput("go", {{}, &go});
  const auto fails_with = [](strida_status status) {
    return testing::Throws<Error>(testing::Property(&Error::status, status));
  };
  session.SetTimeout(std::chrono::milliseconds(5));
  EXPECT_THAT([&] { session.Run(); }, fails_with(STRIDA_TIMED_OUT));

  session.SetTimeout(std::chrono::minutes(1));
  const std::jthread canceller([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) session.Cancel();
  });
  EXPECT_THAT([&] { session.Run(); }, fails_with(STRIDA_CANCELLED));
}

}  // namespace
}  // namespace strida
