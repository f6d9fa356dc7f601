// Fails each allocation in turn. The call must say so, the same call must then succeed, and nothing may leak.
// Unless STRIDA_ALL_FAULTS is set, each test takes an even sample of its allocations.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "allocation_faults.h"
#include "data/file.h"
#include "frozen_case.h"
#include "strida/convert.hpp"
#include "strida/tensor.hpp"

namespace strida::test {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kSample = 100;
constexpr strida_session_options kTwoThreads = {.struct_size = sizeof(strida_session_options), .threads = 2};

int64_t refusals = 0;

strida_status Watched(const std::function<strida_status()>& call) {
  const Watch watch;
  return call();
}

void CallAndRetry(const std::function<strida_status()>& call) {
  const strida_status status = Watched(call);
  if (status != STRIDA_OUT_OF_MEMORY) return detail::Check(status);
  ++refusals;
  CallOrThrow(call);
}

ptrdiff_t CountFiles(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

struct Sweep {
  bool only_own = false;
  bool takes_all = std::getenv("STRIDA_ALL_FAULTS") != nullptr;
  bool counts_leaks = true;  // False where drivers or the process keep caches.
};

void FailEachAllocation(const std::function<Transcript()>& work, Sweep sweep = {}) {
  // The thread keeps its last message, and reuses the memory of this long one.
  strida_model* none = nullptr;
  ASSERT_NE(strida_model_open(std::string(4000, 'x').c_str(), &none), STRIDA_OK);
  PlanFault({.only_own = sweep.only_own});
  const Transcript expected = work();
  ASSERT_FALSE(expected.empty());
  const int64_t count = WatchedAllocations();
  const int64_t step = sweep.takes_all ? 1 : count / kSample + 1;
  const ptrdiff_t descriptors = CountFiles("/proc/self/fd");
  refusals = 0;
  for (int64_t number = 0; number < count; number += step) {
    for (const bool lasts : {false, true}) {
      SCOPED_TRACE(testing::Message() << "allocation " << number << " of " << count << (lasts ? " and all after" : ""));
      PlanFault({.number = number, .lasts = lasts, .only_own = sweep.only_own});
      const int64_t before = LiveAllocations();
      bool agrees = false;
      ASSERT_NO_THROW(agrees = Agree(work(), expected));
      const int64_t leaked = LiveAllocations() - before;
      ASSERT_TRUE(agrees);
      ASSERT_TRUE(leaked == 0 || !sweep.counts_leaks) << leaked << " allocations leaked";
    }
  }
  PlanFault({});
  EXPECT_GT(refusals, 0);
  EXPECT_TRUE(CountFiles("/proc/self/fd") == descriptors || !sweep.counts_leaks);
  std::printf("Failed %lld of %lld allocations\n", static_cast<long long>((count + step - 1) / step),
              static_cast<long long>(count));
}

Model Open(const std::string& path) {
  strida_model* model = nullptr;
  CallAndRetry([&] { return strida_model_open(path.c_str(), &model); });
  return Model(model);
}

std::string NameOf(const testing::TestParamInfo<std::string>& info) {
  std::string name = fs::path(info.param).filename();
  std::ranges::replace(name, '.', '_');
  return name;
}

using FaultsInARun = testing::TestWithParam<std::string>;

TEST_P(FaultsInARun, LeaveTheSessionUsable) {
  const FrozenCase frozen(GetParam());
  FailEachAllocation([&] { return frozen.Run(Open(frozen.path()).get(), kTwoThreads, CallAndRetry); });
}

INSTANTIATE_TEST_SUITE_P(Frozen, FaultsInARun, testing::ValuesIn(FrozenCase::Names()), NameOf);

// With every element 1, and 32 for any size that is open.
Transcript RunOnOnes(const Model& model) {
  Session session(model, {.threads = 1});
  std::vector<cli::Array> inputs;
  inputs.reserve(model.inputs().size());
  for (const Port* port : model.inputs()) {
    if (port->has_default != 0) continue;
    cli::Shape shape(port->shape, port->shape + port->rank);
    std::ranges::replace(shape, -1, 32);
    cli::Array& input = inputs.emplace_back(cli::Array::Zeros(port->dtype, shape));
    for (size_t i = 0; i < input.view().count(); ++i) input.Set(i, 1);
    session.SetInput(port->name, input.view());
  }
  session.Run();
  Transcript transcript;
  Record(session.output(0).tensor(), transcript);
  return transcript;
}

class FaultsInAConversion : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  const fs::path folder_ = fs::path(testing::TempDir()) / ("strida-faults-" + std::to_string(getpid()));
  const std::string source_ = SOURCE + GetParam();
  const std::string target_ = folder_ / "model.strida";
};

TEST_P(FaultsInAConversion, LeaveTheOldFileWhole) {
  FailEachAllocation([&] {
    std::ofstream(target_) << "old";
    strida_model* imported = nullptr;
    CallAndRetry([&] { return strida_model_import(source_.c_str(), nullptr, &imported); });
    const Model model(imported);
    const std::function<strida_status()> save = [&] { return strida_model_save(imported, target_.c_str()); };
    if (Watched(save) != STRIDA_OK) {
      EXPECT_EQ(cli::ReadFile(target_), "old");
      CallOrThrow(save);
    }
    EXPECT_EQ(CountFiles(folder_), 1);
    return RunOnOnes(Model::Open(target_));
  });
}

INSTANTIATE_TEST_SUITE_P(Formats, FaultsInAConversion,
                         testing::Values("examples/digits/model.onnx", "test/docs/tensorflow_models/model.tflite",
                                         "test/docs/tensorflow_models/frozen.pb",
                                         "test/docs/tensorflow_models/saved_meter"),
                         NameOf);

TEST(Faults, InCompressionLeaveTheModelAsItWas) {
  const Model model = Import(SOURCE "examples/digits/model.onnx");
  const strida_compress_options options = {.struct_size = sizeof(options)};
  FailEachAllocation([&] {
    strida_model* compressed = nullptr;
    CallAndRetry([&] { return strida_model_compress(model.get(), &options, &compressed, nullptr); });
    return RunOnOnes(Model(compressed));
  });
}

// A call that fails changes no tensor, so each may be made again.
TEST(Faults, InTensorWorkChangeNoTensor) {
  const auto attempt = [](const auto& step) {
    CallAndRetry([&]() -> strida_status {
      try {
        step();
        return STRIDA_OK;
      } catch (const Error& error) {
        return error.status();
      } catch (const std::bad_alloc&) {
        return STRIDA_OUT_OF_MEMORY;
      }
    });
  };
  int64_t extra = 0;
  const auto work = [&] {
    // A new size each time, so that there is no plan for it yet.
    const int64_t columns = 3 + extra++ % 300;
    std::optional<Tensor> x;
    std::optional<Tensor> earlier;
    std::optional<Tensor> row;
    std::vector<float> numbers;
    attempt([&] { x.emplace(arange(0, 4 * columns, 1, STRIDA_FLOAT32).view(columns, 4).permute(1, 0)); });
    attempt([&] { earlier.emplace(*x * 2); });
    attempt([&] { row.emplace((*x)[1]); });
    attempt([&] { row->add_(1); });
    attempt([&] { x->mul_(3); });
    numbers.resize(12);
    // Into the caller's memory, which is gone by the next time.
    attempt([&] { (*x - *earlier).narrow(1, 0, 3).CopyTo(std::as_writable_bytes(std::span(numbers))); });
    attempt([&] { numbers = (*x + *earlier).narrow(1, 0, 3).ToVector<float>(); });
    return Transcript(numbers.begin(), numbers.end());
  };
  FailEachAllocation(work, {.takes_all = true, .counts_leaks = false});
}

// A device may lose work that it was being sent, so there it is enough that a new session works.
TEST(Faults, OnAGpuLeaveTheDeviceUsable) {
  const FrozenCase frozen("control_flow");
  const Model model = Model::Open(frozen.path());
  for (const char* backend : std::initializer_list<const char*>{GPUS}) {
    SCOPED_TRACE(backend);
    const Session holds_the_device(model, {.backend = backend});
    const strida_session_options options = {.struct_size = sizeof(options), .backend = backend, .threads = 1};
    frozen.Run(model.get(), options, CallOrThrow);
    const auto work = [&] {
      try {
        return frozen.Run(model.get(), options, CallAndRetry);
      } catch (const Error& error) {
        if (error.status() != STRIDA_OUT_OF_MEMORY) throw;
        return frozen.Run(model.get(), options, CallOrThrow);
      }
    };
    FailEachAllocation(work, {.only_own = true, .counts_leaks = false});
  }
}

}  // namespace
}  // namespace strida::test
