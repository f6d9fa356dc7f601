// Tensors through the C++ API. The Python tests run many more programs, against NumPy and PyTorch.
#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <thread>

#include "strida/trace.hpp"

#ifdef __SANITIZE_ADDRESS__
// The tensors' device lasts until the process ends. Mesa holds each of its empty memory pools by a pointer just past
// it, which LeakSanitizer does not follow. This covers all of bindings_test, so it is the backends' tests, which close
// their devices, that would find a Vulkan object that we leak.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() { return "leak:libvulkan_lvp.so"; }
#endif

namespace {

using strida::Tensor;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class LazyTensor : public ::testing::TestWithParam<std::string> {
 protected:
  static int64_t Counter(const std::string& name) {
    const std::string json = strida::TensorStatsJson(GetParam());
    return std::stoll(json.substr(json.find(':', json.find(name)) + 1));
  }
  // How much a counter grows during some work.
  static int64_t Growth(const std::string& name, const std::function<void()>& work) {
    const int64_t before = Counter(name);
    work();
    return Counter(name) - before;
  }
  static Tensor Ramp(int64_t count) { return strida::arange(0, count, 1, STRIDA_INT32, GetParam()).evaluate(); }
  static std::vector<int32_t> Values(const Tensor& tensor) { return tensor.ToVector<int32_t>(); }
};

TEST_P(LazyTensor, ViewsCopyNothing) {
  const auto take_views = [] {
    const Tensor x = strida::ones(2048, STRIDA_FLOAT32, GetParam()).view(4, 512).evaluate();
    for (const Tensor& view :
         {x.narrow(1, 3, 9), x[2], x.slice(1, 1, -1, 3), x.permute(1, 0), x.unsqueeze(1).squeeze(), x.expand(3, 4, 512),
          x.diagonal(), x.as_strided({5, 5}, {1, 1}), x.alias(), x.reshape(-1)}) {
      view.evaluate();
    }
  };
  EXPECT_EQ(Growth("bytes_copied", take_views), 0);
  const Tensor x = Ramp(6).view(2, 3);
  EXPECT_EQ(Growth("bytes_copied", [&] { x.transpose(0, 1).reshape(6).evaluate(); }), 24);
}

TEST_P(LazyTensor, UpdatesReachEveryViewButNoEarlierResult) {
  const Tensor x = Ramp(6).view(2, 3);
  const Tensor row = x[1];
  const Tensor earlier = x * 10;
  x.permute(1, 0).narrow(0, 1, 2).add_(1);
  row.slice(0, 1).copy_(row.slice(0, 0, 2));
  EXPECT_THAT(Values(x), ElementsAre(0, 2, 3, 3, 3, 5));
  EXPECT_THAT(Values(earlier), ElementsAre(0, 10, 20, 30, 40, 50));
  EXPECT_THAT([&] { row.expand(2, 3).zero_(); }, ThrowsMessage<strida::Error>(HasSubstr("overlaps itself")));
}

// A view beside the addresses that it stands for.
struct Mirrored {
  Tensor view;
  std::vector<int64_t> addresses;
};

Mirrored RandomView(const Tensor& base, int64_t rows, int64_t columns, std::mt19937& random) {
  const auto up_to = [&](int64_t most) { return static_cast<int64_t>(random() % (most + 1)); };
  constexpr std::array<std::array<int64_t, 2>, 5> kStrides = {{{6, 1}, {1, 6}, {7, 2}, {4, 1}, {5, 4}}};
  const auto [row_stride, column_stride] = kStrides[random() % kStrides.size()];
  const int64_t offset = up_to(base.numel() - 1 - (rows - 1) * row_stride - (columns - 1) * column_stride);
  Mirrored result{base.as_strided({rows, columns}, {row_stride, column_stride}, offset), {}};
  for (int64_t i = 0; i < rows * columns; ++i) {
    result.addresses.push_back(offset + i / columns * row_stride + i % columns * column_stride);
  }
  return result;
}

// Makes random updates to a tensor and to a list, and returns results that were computed on the way.
std::vector<std::pair<Tensor, std::vector<int32_t>>> Scramble(const Tensor& base, std::vector<int32_t>& list, int seed,
                                                              bool may_look) {
  std::mt19937 random(seed);
  std::vector<std::pair<Tensor, std::vector<int32_t>>> results;
  for (int step = 0; step < 12; ++step) {
    const auto rows = static_cast<int64_t>(1 + random() % 4);
    const auto columns = static_cast<int64_t>(1 + random() % 4);
    const Mirrored target = RandomView(base, rows, columns, random);
    const Mirrored source = random() % 3 == 0 ? target : RandomView(base, rows, columns, random);
    std::vector<int32_t> read;
    for (const int64_t address : source.addresses) read.push_back(list[address]);
    if (random() % 3 == 0) results.emplace_back(source.view + 0, read);
    const auto kind = random() % 4;
    if (kind == 0) target.view.copy_(source.view);
    if (kind == 1) target.view.add_(source.view);
    if (kind == 2) target.view.fill_(step);
    if (kind == 3) target.view.sub_(source.view * 2).add_(step);
    for (size_t i = 0; i < read.size(); ++i) {
      int32_t& element = list[target.addresses[i]];
      element = std::array{read[i], element + read[i], step, element - 2 * read[i] + step}[kind];
    }
    if (may_look && random() % 4 == 0) (results.empty() || random() % 2 == 0 ? base : results.back().first).evaluate();
  }
  return results;
}

TEST_P(LazyTensor, RandomUpdatesAgreeWithAList) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<int32_t> list(36);
    std::iota(list.begin(), list.end(), 0);
    std::vector<int32_t> memory = list;
    const bool shared = GetParam() == "cpu" && seed % 3 == 0;
    const Tensor base = shared ? strida::from_blob(memory.data(), 36) : seed % 2 == 0 ? Ramp(36) : Ramp(36) + 0;
    for (const auto& [result, expected] : Scramble(base, list, seed, true)) EXPECT_EQ(Values(result), expected);
    EXPECT_EQ(shared ? memory : Values(base), list);
  }
}

TEST_P(LazyTensor, TracedUpdatesAgreeWithAList) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<int32_t> list(36);
    std::iota(list.begin(), list.end(), 0);
    strida::Trace trace;
    const Tensor x = trace.Input("x", strida::zeros(36, STRIDA_INT32));
    Scramble(x, list, seed, false);
    EXPECT_THAT([&] { x.evaluate(); }, ThrowsMessage<strida::Error>(HasSubstr("no value yet")));
    trace.Output("y", x);
    strida::Session session(trace.ToModel(), {.backend = GetParam()});
    strida::RunToTensors(session, {{"x", Ramp(36)}});
    EXPECT_EQ(Values(strida::TensorOutput(session, "y")), list);
  }
}

TEST_P(LazyTensor, AChainIsOneStepAndIsPlannedOnce) {
  const Tensor x = Ramp(1000);
  const auto chain = [&](int number) { ((x + number) * 3 - x).abs().clamp_max(2000).evaluate(); };
  chain(1);
  chain(2);
  EXPECT_EQ(Growth("plans_built", [&] { chain(3); }), 0);
  EXPECT_EQ(Growth("dispatches", [&] { chain(4); }), 1);
}

TEST_P(LazyTensor, UpdatingARowTouchesOnlyThatRow) {
  const Tensor buffer = Ramp(100 * 64).view(100, 64);
  const auto update = [&](int first, int last) {
    for (int row = first; row < last; ++row) buffer[row].mul_(0).add_(row);
    buffer.evaluate();
  };
  update(0, 4);
  EXPECT_EQ(Growth("plans_built", [&] { update(4, 50); }), 0);
  EXPECT_EQ(Growth("bytes_copied", [&] { update(50, 100); }), 0);
  EXPECT_EQ(Values(buffer.select(1, 63)), Values(Ramp(100)));
}

TEST_P(LazyTensor, ALongChainOfUpdatesStaysShort) {
  const Tensor x = Ramp(4);
  const int64_t before = Counter("pending_operators");
  for (int i = 0; i < 3000; ++i) {
    x.add_(1);
    if (i % 100 == 0) {
      ASSERT_LE(Counter("pending_operators") - before, 130);
    }
  }
  EXPECT_THAT(Values(x), ElementsAre(3000, 3001, 3002, 3003));
}

TEST_P(LazyTensor, ATensorStaysOnTheDeviceThroughASession) {
  const auto plus_one = [](const std::string& input, const std::string& output) {
    strida::Trace trace;
    trace.Output(output, trace.Input(input, strida::zeros({3, 2}, STRIDA_INT32)) + 1);
    return trace.ToModel();
  };
  strida::Session session(strida::JoinModels(plus_one("a", "b"), plus_one("c", "d")), {.backend = GetParam()});
  const Tensor x = Ramp(6).view(2, 3).transpose(0, 1);
  EXPECT_EQ(Growth("bytes_downloaded", [&] { strida::RunToTensors(session, {{"a", x}}); }), 0);
  EXPECT_THAT(session.StatsJson(), ::testing::ContainsRegex("\"bytes_uploaded\": ?0, ?\"bytes_downloaded\": ?0"));
  const Tensor first = strida::TensorOutput(session, "d");
  x.add_(10);
  strida::RunToTensors(session);
  EXPECT_THAT(Values(first), ElementsAre(2, 5, 3, 6, 4, 7));
  EXPECT_THAT(Values(strida::TensorOutput(session, "d")), ElementsAre(12, 15, 13, 16, 14, 17));
}

TEST_P(LazyTensor, AnArrayKeepsValues) {
  const Tensor x = Ramp(2);
  const strida::TensorArray array = strida::TensorArray(STRIDA_INT32).Write(0, x);
  x[0].fill_(7);
  const Tensor read = array.Read(0);
  read[1].fill_(8);
  EXPECT_THAT(Values(strida::cat({x, read, array.Read(0)})), ElementsAre(7, 1, 0, 8, 0, 1));
}

TEST_P(LazyTensor, RowsOfABufferGoIntoAnArrayWithoutTheRest) {
  const Tensor buffer = Ramp(50 * 16).view(50, 16);
  strida::TensorArray array(STRIDA_INT32);
  const auto collect = [&] {
    for (int row = 0; row < 50; ++row) array = array.Write(row, buffer[row].fill_(row));
  };
  EXPECT_LE(Growth("bytes_copied", collect), 50 * 16 * 4);
  EXPECT_EQ(Values(array.Concat(0, true).select(1, 3)), Values(Ramp(50)));
}

TEST_P(LazyTensor, ALongRangeEndsWhereItShould) {
  const Tensor range = strida::arange(5, 30002, 3, STRIDA_INT32, GetParam());
  std::vector<int32_t> expected;
  for (int32_t number = 5; number < 30002; number += 3) expected.push_back(number);
  EXPECT_EQ(Values(range), expected);
  EXPECT_EQ(range.narrow(0, 9, 1).reshape({}).dim(), 0);
}

TEST_P(LazyTensor, SortsAndIndexes) {
  const Tensor x = strida::tensor({3, 1, 4, 1, 5, 9}).to(GetParam());
  const auto [values, indices] = x.topk(3, 0, false);
  EXPECT_THAT(Values(values), ElementsAre(1, 1, 3));
  EXPECT_THAT(indices.ToVector<int64_t>(), ElementsAre(1, 3, 0));
  EXPECT_THAT(Values(x.view(2, 3).index({x.view(2, 3) > 3})), ElementsAre(4, 5, 9));
  const Tensor beyond = indices + 4;
  EXPECT_THAT([&] { x.index_put_({beyond}, 0); }, ThrowsMessage<strida::Error>(HasSubstr("index 7 is out of range")));
  x.index_put_({indices}, values * -1);
  EXPECT_EQ(x.sum().item<int64_t>(), 13);
}

INSTANTIATE_TEST_SUITE_P(Devices, LazyTensor, ::testing::Values(DEVICES), [](const auto& row) { return row.param; });

TEST(LazyTensorOnTheHost, ResultsThatAreNeverReadDoNotKeepTheirInputs) {
  const auto pool_bytes = [] {
    const std::string json = strida::TensorStatsJson();
    return std::stoll(json.substr(json.find(':', json.find("pool_bytes")) + 1));
  };
  std::vector<Tensor> corners;
  for (int frame = 0; frame < 200; ++frame) {
    corners.push_back(strida::full(1 << 20, frame, STRIDA_INT32).evaluate()[0] + 1);
    ASSERT_LT(pool_bytes(), 400 << 20);
  }
  EXPECT_EQ(strida::stack(corners).sum().item<int64_t>(), 200 * 201 / 2);
}

TEST(LazyTensorOnTheHost, AnInputOfAnOpenTraceIsNotComputedThroughOneThatClosed) {
  strida::Trace outer;
  const Tensor x = outer.Input("x", strida::zeros(2));
  strida::Trace inner;
  const Tensor both = x + inner.Input("z", strida::zeros(2));
  inner = strida::Trace();
  EXPECT_THAT([&] { both.evaluate(); }, ThrowsMessage<strida::Error>(HasSubstr("no value yet")));
}

TEST(LazyTensorOnTheHost, ABoundBeyondTheTypeClampsNothing) {
  const Tensor x = strida::tensor<uint8_t>({0, 50, 200});
  EXPECT_THAT(x.clamp(-1, 100).ToVector<uint8_t>(), ElementsAre(0, 50, 100));
  EXPECT_THAT(x.clamp_min(-500).clamp_max(256).ToVector<uint8_t>(), ElementsAre(0, 50, 200));
  EXPECT_THAT([&] { x.clamp_max(-1); }, ThrowsMessage<strida::Error>(HasSubstr("-1 cannot be converted to uint8")));
  EXPECT_THAT([&] { x.clamp(256, 300); }, ThrowsMessage<strida::Error>(HasSubstr("256 cannot be converted to uint8")));
}

TEST(LazyTensorOnTheHost, ThreadsUpdateViewsOfOneStorage) {
  const Tensor x = strida::zeros({2, 8}, STRIDA_INT32);
  const auto count = [&](int row) {
    for (int i = 0; i < 500; ++i) x[row].add_(row + 1);
  };
  std::thread other(count, 1);
  count(0);
  other.join();
  EXPECT_THAT(x.amin(1).ToVector<int32_t>(), ElementsAre(500, 1000));
}

}  // namespace
