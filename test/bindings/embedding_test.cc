// What an application needs around a run: other places for a model, shared weights, the log, cores and trimming.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <thread>

#include "strida/strida.hpp"

namespace strida {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

std::string ReadFile(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::span<const std::byte> Bytes(const std::string& text) { return std::as_bytes(std::span(text)); }

// Its model has constants of 8 bytes, which an offset of 4 misaligns.
float RunWindow(const Model& model) {
  const int64_t shape[] = {1, 3};
  const float x[] = {1, 2, 3};
  Session session(model, {.state = {{"past", "present"}}});
  session.SetInput("x", {shape, x});
  for (int i = 0; i < 2; ++i) session.Run();
  return session.output("total").tensor().elements<float>()[0];
}

// The model's weights are all 1/1024, so it gives what it gets.
std::vector<float> RunLayers(Session& session, int64_t rows, float value) {
  const int64_t shape[] = {rows, 1024};
  const std::vector<float> x(rows * 1024, value);
  session.SetInput("x", {shape, x.data()});
  session.Run();
  const std::span<const float> y = session.output("y").tensor().elements<float>();
  return {y.begin(), y.end()};
}

std::string Refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "it succeeded";
}

TEST(Opening, ADescriptorMayHaveAnyOffsetAndBeClosedAtOnce) {
  const std::string model = ReadFile(MODELS "concat_slice.strida");
  for (const int offset : {0, 1, 4, 4100, 16388}) {
    std::FILE* const file = std::tmpfile();
    const std::string archive = std::string(offset, 'a') + model + "after";
    ASSERT_EQ(write(fileno(file), archive.data(), archive.size()), std::ssize(archive));
    const Model opened = Model::OpenDescriptor(fileno(file), offset, std::ssize(model));
    EXPECT_THAT(Refusal([&] { Model::OpenDescriptor(fileno(file), offset, std::ssize(model) + 6); }),
                HasSubstr("no range"));
    EXPECT_THAT(Refusal([&] { Model::OpenDescriptor(fileno(file), -1); }), HasSubstr("no range"));
    EXPECT_THAT(Refusal([&] { Model::OpenDescriptor(fileno(file), offset + 1); }), HasSubstr("at offset"));
    std::fclose(file);
    EXPECT_EQ(RunWindow(opened), 12) << offset;
  }
  EXPECT_THAT(Refusal([] { Model::OpenDescriptor(-1); }), HasSubstr("descriptor -1"));
}

TEST(Opening, MemoryWithNoOwnerIsCopied) {
  std::string bytes = ReadFile(MODELS "concat_slice.strida");
  const Model model = Model::OpenMemory(Bytes(bytes));
  std::ranges::fill(bytes, 'x');
  EXPECT_EQ(RunWindow(model), 12);
  EXPECT_THAT(Refusal([] { Model::OpenMemory({}); }), HasSubstr("empty"));
}

TEST(Opening, LentMemoryIsHeldUntilTheLastSessionGoes) {
  auto bytes = std::make_shared<std::string>("four" + ReadFile(MODELS "layers.strida"));
  EXPECT_THAT(Refusal([&] { Model::OpenMemory(Bytes(*bytes), bytes); }), HasSubstr("the model in memory"));
  EXPECT_EQ(bytes.use_count(), 1);
  {
    Session session(Model::OpenMemory(Bytes(*bytes).subspan(4), bytes));
    EXPECT_EQ(bytes.use_count(), 2);
    EXPECT_THAT(RunLayers(session, 2, 3), Each(3));
  }
  EXPECT_EQ(bytes.use_count(), 1);
}

TEST(Sharing, SessionsOnManyThreadsPackAndRunAtOnce) {
  const Model model = Model::Open(MODELS "layers.strida");
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const float value : {1.F, 2.F, 3.F, 4.F}) {
    threads.emplace_back([&model, value] {
      for (int i = 0; i < 3; ++i) {
        Session session(model, {.threads = 1 + i % 2});
        EXPECT_THAT(RunLayers(session, 2, value), Each(value));
      }
    });
  }
}

TEST(Trimming, KeepsOutputsStateAndPlans) {
  const int64_t shape[] = {1, 3};
  const float x[] = {1, 2, 3};
  Session session(Model::Open(MODELS "concat_slice.strida"), {.state = {{"past", "present"}}});
  session.Trim();
  session.SetInput("x", {shape, x});
  for (int run = 1; run < 10; ++run) {
    session.Run();
    session.Trim();
    EXPECT_THAT(session.output("total").tensor().elements<float>(), ElementsAre(6 * run));
  }
  EXPECT_THAT(session.StatsJson(), HasSubstr("\"plans_built\":0"));
}

TEST(Cores, TheCallersAffinityComesBack) {
  const Model model = Model::Open(MODELS "layers.strida");
  cpu_set_t before;
  cpu_set_t after;
  ASSERT_EQ(sched_getaffinity(0, sizeof(before), &before), 0);
  for (const char* cores : {"big", "little"}) {
    Session session(model, {.cores = cores});
    EXPECT_THAT(RunLayers(session, 1, 5), Each(5));
    ASSERT_EQ(sched_getaffinity(0, sizeof(after), &after), 0);
    EXPECT_TRUE(CPU_EQUAL(&before, &after));
  }
  EXPECT_THAT(Refusal([&] { return Session(model, {.cores = "medium"}); }), HasSubstr("use big or little"));
}

TEST(Log, TellsWhatItsLevelAsksForUntilItIsRemoved) {
  const Model model = Model::Open(MODELS "concat_slice.strida");
  std::vector<std::pair<strida_log_level, std::string>> heard;
  const auto listen = [&](strida_log_level level, std::string_view message) {
    heard.emplace_back(level, message);
    throw std::runtime_error("dropped");
  };
  SetLogCallback(listen);
  RunWindow(model);
  EXPECT_THAT(heard, IsEmpty());
  SetLogCallback(listen, STRIDA_LOG_DEBUG);
  RunWindow(model);
  EXPECT_THAT(heard, Contains(Pair(STRIDA_LOG_INFO, "made a session on cpu")));
  EXPECT_THAT(heard, Contains(Pair(STRIDA_LOG_DEBUG, HasSubstr("built a plan"))));
  EXPECT_THAT(Refusal([&] { SetLogCallback(listen, 9); }), HasSubstr("no log level 9"));
  heard.clear();
  SetLogCallback(nullptr);
  RunWindow(model);
  EXPECT_THAT(heard, IsEmpty());
}

}  // namespace
}  // namespace strida
