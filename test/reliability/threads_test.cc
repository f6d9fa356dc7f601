// What threads may do at once. `./dev threads` runs these under ThreadSanitizer.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <numeric>

#include "frozen_case.h"
#include "strida/convert.hpp"
#include "strida/tensor.hpp"

namespace strida::test {
namespace {

constexpr int kThreads = 4;
constexpr strida_session_options kTwoThreads = {.struct_size = sizeof(strida_session_options), .threads = 2};

void OnEachThread(const std::function<void(int thread)>& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.push_back(std::async(std::launch::async, work, i));
  for (std::future<void>& thread : threads) thread.get();
}

// A line of digits, wide enough that each session's workers share it.
struct Picture {
  explicit Picture(const Model& model, int64_t width)
      : shape(model.inputs()[0]->shape, model.inputs()[0]->shape + model.inputs()[0]->rank) {
    shape.back() = width;
    std::ranges::replace(shape, -1, 16);
    pixels.resize(view().count());
    for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i % 7) / 7;
  }
  TensorView view() const { return {shape, pixels.data()}; }

  std::vector<int64_t> shape;
  std::vector<float> pixels;
};

Transcript TranscriptOf(const Value& value) {
  Transcript transcript;
  Record(value.tensor(), transcript);
  return transcript;
}

TEST(Threads, ShareEveryFrozenModel) {
  std::atomic<int> messages = 0;
  SetLogCallback([&](strida_log_level, std::string_view) { ++messages; }, STRIDA_LOG_DEBUG);
  for (const std::string& name : FrozenCase::Names()) {
    const FrozenCase frozen(name);
    const Model model = Model::Open(frozen.path());
    std::vector<Transcript> found(kThreads);
    OnEachThread([&](int thread) { found[thread] = frozen.Run(model.get(), kTwoThreads, CallOrThrow); });
    const Transcript expected = frozen.Run(model.get(), kTwoThreads, CallOrThrow);
    for (const Transcript& transcript : found) EXPECT_TRUE(Agree(transcript, expected)) << name;
  }
  SetLogCallback({});
  EXPECT_GT(messages, kThreads);
}

TEST(Threads, RunChangingShapesWhileOthersCancelAndFreeTheirOutputs) {
  const Model model = Import(SOURCE "examples/digits/model.onnx");
  std::vector<Picture> pictures;
  std::vector<Transcript> expected;
  for (const int64_t width : {64, 200, 512}) {
    Session session(model, {.threads = 1});
    session.SetInput(0, pictures.emplace_back(model, width).view());
    session.Run();
    expected.push_back(TranscriptOf(session.output(0)));
  }
  OnEachThread([&](int thread) {
    Session session(model, {.threads = 2, .memory_limit_bytes = size_t{1} << 28});
    std::vector<std::future<bool>> checks;
    for (size_t run = thread; checks.size() < 12; ++run) {
      const size_t picture = run / 2 % pictures.size();
      session.SetInput(0, pictures[picture].view());
      const auto canceller = std::async(std::launch::async, [&] {
        if (run % 3 == 0) session.Cancel();
      });
      const strida_status status = strida_session_run(session.get());
      if (status == STRIDA_CANCELLED) continue;
      ASSERT_EQ(status, STRIDA_OK);
      const auto check = [&expected, picture](Value kept) {
        return Agree(TranscriptOf(Value(std::move(kept))), expected[picture]);
      };
      checks.push_back(std::async(std::launch::async, check, session.output(0).Keep()));
      if (run % 5 == 0) session.Trim();
    }
    for (std::future<bool>& check : checks) EXPECT_TRUE(check.get());
  });
}

TEST(Threads, ImportAndCompressSideBySide) {
  std::vector<std::string> reports(kThreads);
  OnEachThread([&](int thread) {
    for (const char* path : {"test/docs/tensorflow_models/model.tflite", "test/docs/tensorflow_models/saved_model",
                             "examples/digits/model.onnx"}) {
      reports[thread] += Compress(Import(SOURCE + std::string(path))).report_json;
    }
  });
  EXPECT_THAT(reports[0], testing::HasSubstr("int8"));
  EXPECT_THAT(reports, testing::Each(reports[0]));
}

TEST(Threads, ComputeWithASharedTensor) {
  constexpr int64_t kCount = 1 << 16;
  const Tensor shared = arange(0, kCount, 1, STRIDA_INT64) * 2;
  OnEachThread([&](int thread) {
    for (int64_t i = 0; i < 20; ++i) {
      const Tensor own = shared + thread;
      own.narrow(0, i, 1).add_(i);
      EXPECT_THAT(own.sum().ToVector<int64_t>(), testing::ElementsAre(kCount * (kCount - 1 + thread) + i));
    }
  });
}

}  // namespace
}  // namespace strida::test
