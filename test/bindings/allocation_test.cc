#include <gtest/gtest.h>

#include <vector>

#include "strida/convert.hpp"
#include "strida/frame.hpp"
#include "test_backends/allocations.h"

namespace strida {
namespace {

// Every buffer of the engine's has an owner that is made with new, so this counts those too.
using test::AllocationCount;

TEST(Allocations, ASteadyRunIntoTheCallersBuffersMakesNone) {
  const int64_t shape[] = {100'000, 3};
  const std::vector<float> x(300'000, 1);
  std::vector<float> sum(x.size());
  std::vector<float> turned(x.size());
  Session session(Model::Open(MODELS "add.strida"), {.threads = 2});
  const auto count_run = [&] {
    const int64_t before = AllocationCount();
    session.ClearBindings();
    session.SetInput("x", {shape, x.data()});
    session.SetOutputBuffer("sum", std::as_writable_bytes(std::span(sum)));
    session.SetOutputBuffer("turned", std::as_writable_bytes(std::span(turned)));
    session.Run();
    EXPECT_EQ(session.output("turned").tensor().elements<float>().back(), 31);
    return AllocationCount() - before;
  };
  EXPECT_GT(count_run(), 0);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(count_run(), 0);
}

TEST(Allocations, AFrameMakesNone) {
  const std::vector<uint8_t> bytes(640 * 480 * 3 / 2, 128);
  std::vector<float> tensor(3 * 300 * 300);
  const int64_t before = AllocationCount();
  FrameToTensor({STRIDA_NV21, 640, 480, {{bytes.data(), bytes.size()}}},
                {.width = 300, .height = 300, .fit = STRIDA_LETTERBOX}, tensor);
  EXPECT_EQ(AllocationCount(), before);
  EXPECT_FLOAT_EQ(tensor[150 * 300], 128.F / 255);
}

// Of 10,000 runs, after a few to warm up.
int64_t CountStreamAllocations(Session& session) {
  for (int i = 0; i < 10; ++i) session.Run();
  const int64_t before = AllocationCount();
  for (int i = 0; i < 10'000; ++i) session.Run();
  return AllocationCount() - before;
}

TEST(Allocations, ASlidingCacheMakesNone) {
  for (const char* path : {MODELS "concat_slice.strida", MODELS "slice_concat.strida"}) {
    SCOPED_TRACE(path);
    const int64_t shape[] = {1, 3};
    const float x[] = {1, 2, 3};
    Session session(Model::Open(path), {.state = {{"past", "present"}}});
    session.SetInput("x", {shape, x});
    EXPECT_EQ(CountStreamAllocations(session), 0);
    EXPECT_EQ(session.output("total").tensor().elements<float>()[0], 64 * 6);
  }
}

TEST(Allocations, AnLstmMakesNone) {
  const int64_t chunk[] = {4, 1, 2};
  const int64_t weights[] = {1, 8, 2};
  const int64_t state[] = {1, 1, 2};
  const std::vector<float> ones(16, 1);
  Session session(Import(MODELS "lstm.onnx"), {.state = {{"h", "next_h"}, {"c", "next_c"}}});
  session.SetInput("x", {chunk, ones.data()});
  for (const char* name : {"w", "r"}) session.SetInput(name, {weights, ones.data()});
  for (const char* name : {"h", "c"}) session.SetInput(name, {state, ones.data()});
  EXPECT_EQ(CountStreamAllocations(session), 0);
  EXPECT_GT(session.CopyState("c").tensor().elements<float>()[0], 40);  // One chunk could add only 4.
}

}  // namespace
}  // namespace strida
