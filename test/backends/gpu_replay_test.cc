// What a GPU backend asks of its driver: how many dispatches, recordings and submissions.

#include <numeric>

#include "every_backend.h"
#include "gpus.h"

namespace strida::test {
namespace {

// A raster of int32 from a buffer that counts 0, 1, 2, ... into another.
class Copying {
 public:
  static constexpr int kElements = 1 << 16;

  explicit Copying(Backend& backend) : backend_(backend) {
    std::vector<int32_t> numbers(kElements);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const int i : {0, 1}) {
      buffers_[i] = *backend.Allocate(kElements * sizeof(int32_t));
      slots[i] = {buffers_[i].get()};
    }
    EXPECT_TRUE(backend.Upload(std::as_bytes(std::span(numbers)), slots[0]).ok() && backend.Finish().ok());
  }

  void Add(const Layout& from, const Layout& to) {
    step.inputs.push_back({DType::kInt32, from, 0});
    step.outputs.push_back({DType::kInt32, to, 1});
  }

  std::vector<int32_t> Read() const {
    std::vector<int32_t> numbers(kElements);
    EXPECT_TRUE(backend_.Download(slots[1], std::as_writable_bytes(std::span(numbers))).ok());
    return numbers;
  }

  Step step{.primitive = Raster{}, .varies = true};
  std::array<Binding, 2> slots;

 private:
  Backend& backend_;
  std::array<std::shared_ptr<Buffer>, 2> buffers_;
};

TEST_P(EveryGpu, AThousandRegionsAreOneDispatch) {
  Copying copying(backend());
  std::vector<int32_t> expected;
  for (int i = 0; i < 1000; ++i) {
    const int first = i * 7919 % 60000;
    const int count = 1 + i % 37;
    copying.Add({first, {count}, {1}}, {std::ssize(expected), {count}, {1}});
    for (int k = 0; k < count; ++k) expected.push_back(first + k);
  }
  const std::unique_ptr<Executable> executable = Prepare(copying.step);
  ASSERT_TRUE(executable->Run(copying.slots, {}).ok());
  EXPECT_EQ(executable->dispatches(), 1);
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), copying.Read().begin()));
}

TEST_P(EveryGpu, ANewOffsetReplaysTheRecording) {
  Copying copying(backend());
  copying.Add({0, {100}, {1}}, {0, {100}, {1}});
  const std::unique_ptr<Executable> executable = Prepare(copying.step);
  for (const int offset : {0, 0, 12, 5, 5}) {
    copying.step.inputs[0].layout.offset = offset;
    ASSERT_TRUE(executable->Run(copying.slots, {}).ok());
    EXPECT_EQ(copying.Read()[99], offset + 99);
  }
  EXPECT_EQ(backend().counters().recordings, 1);
}

TEST_P(EveryGpu, ThePassesOfALoopShareSubmissions) {
  constexpr int kPasses = 2000;
  Copying copying(backend());
  copying.Add({0, {1}, {1}}, {0, {1}, {1}});
  const std::unique_ptr<Executable> executable = Prepare(copying.step);
  for (int pass = 0; pass < kPasses; ++pass) {
    copying.step.inputs[0].layout.offset = 3 * pass;
    copying.step.outputs[0].layout.offset = pass;
    ASSERT_TRUE(executable->Run(copying.slots, {}).ok());
  }
  const std::vector<int32_t> got = copying.Read();
  for (int pass = 0; pass < kPasses; ++pass) ASSERT_EQ(got[pass], 3 * pass);
  EXPECT_LT(backend().counters().submissions, kPasses / 20);
}

TEST_P(EveryGpu, ALongStepIsCutIntoSubmissions) {
  Use(MakeGpu(GetParam().name, {.submission_work = Copying::kElements}));
  Copying copying(backend());
  copying.Add({Copying::kElements - 1, {Copying::kElements}, {-1}}, {0, {Copying::kElements}, {1}});
  const int64_t before = backend().counters().submissions;
  ASSERT_TRUE(Prepare(copying.step)->Run(copying.slots, {}).ok());
  EXPECT_GE(backend().counters().submissions - before, 8);
  const std::vector<int32_t> got = copying.Read();
  for (int i = 0; i < Copying::kElements; ++i) ASSERT_EQ(got[i], Copying::kElements - 1 - i);
}

TEST_P(EveryGpu, ARecordingIsNotReplayedOnAFreedBuffer) {
  Step step{.primitive = Raster{}};
  std::unique_ptr<Executable> executable;
  // The allocator is likely to give each round the same addresses.
  for (int round = 0; round < 3; ++round) {
    Copying copying(backend());
    copying.Add({7, {5}, {1}}, {0, {5}, {1}});
    if (!executable) executable = Prepare(step = copying.step);
    ASSERT_TRUE(executable->Run(copying.slots, {}).ok());
    EXPECT_EQ(copying.Read()[4], 11);
  }
}

TEST_P(EveryGpu, ARecordingIsNotReplayedOnABufferThatAnotherBackendFreed) {
  const std::shared_ptr<Backend> owner = MakeGpu(GetParam().name);
  Step step{.primitive = Raster{}};
  std::unique_ptr<Executable> executable;
  for (int round = 1; round <= 8; ++round) {
    Copying copying(*owner);
    copying.Add({7, {5}, {1}}, {0, {5}, {1}});
    if (!executable) executable = Prepare(step = copying.step);
    // The second run has settled, so it is recorded if the first was not.
    for (int run = 0; run < 2; ++run) ASSERT_TRUE(executable->Run(copying.slots, {}).ok() && backend().Finish().ok());
    EXPECT_EQ(copying.Read()[4], 11);
    EXPECT_EQ(backend().counters().recordings, round);
  }
}

TEST_P(EveryGpu, ARecordingOutlastsBuffersThatItDoesNotUse) {
  const std::shared_ptr<Backend> other = MakeGpu(GetParam().name);
  Copying copying(backend());
  copying.Add({7, {5}, {1}}, {0, {5}, {1}});
  const std::unique_ptr<Executable> executable = Prepare(copying.step);
  for (int round = 0; round < 4; ++round) {
    ASSERT_TRUE(executable->Run(copying.slots, {}).ok() && backend().Finish().ok());
    ASSERT_TRUE(other->Allocate(100).ok() && backend().Allocate(100).ok());
  }
  EXPECT_EQ(backend().counters().recordings, 1);
}

TEST_P(EveryGpu, FreeingABufferLeavesAnotherBackendsWorkAlone) {
  const std::shared_ptr<Buffer> buffer = *backend().Allocate(100);
  ASSERT_TRUE(backend().Upload(std::array<std::byte, 100>{}, {buffer.get()}).ok());
  ASSERT_TRUE(MakeGpu(GetParam().name)->Allocate(100).ok());
  EXPECT_EQ(backend().counters().submissions, 0);
  EXPECT_TRUE(backend().Finish().ok());
}

}  // namespace
}  // namespace strida::test
