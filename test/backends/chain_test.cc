// The CPU backend's chains give the very bits of their steps run one by one, which the other tests check.

#include <gtest/gtest.h>

#include <cstring>

#include "cpu/cpu_backend.h"
#include "placement.h"
#include "programs.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

constexpr DType kFloat = DType::kFloat32;

// Random steps on images, which are mostly large enough to go round their rings several times.
class RandomChain {
 public:
  explicit RandomChain(Random& random) : random_(random) {
    Operand x = Image({random.OneOf({1, 1, 2}), RandomChannels(), random.Int(1, 70), random.OneOf({5, 61, 150})});
    if (random.Chance(0.3)) x = AddMap(x);
    for (int count = random.Int(2, 4); count > 0; --count) x = random.Chance(0.25) ? AddPool(x) : AddConvolution(x);
  }

  // Each run starts with NaN in all that the steps write. A piped result has no memory at all.
  std::vector<std::byte> Run(Backend& backend, bool piped) const {
    std::vector<Step> steps = steps_;
    std::vector<Binding> slots;
    for (const std::shared_ptr<Buffer>& buffer : buffers_) slots.push_back({buffer.get()});
    for (Step& step : std::span(steps).first(piped ? steps.size() - 1 : 0)) {
      step.piped = true;
      slots[step.outputs[0].slot] = {};
    }
    const std::unique_ptr<Executable> executable = *backend.Prepare(steps);
    std::vector<double> seconds(steps.size());
    int64_t allocations = 0;
    for (const std::span<double> times : {std::span(seconds), std::span<double>()}) {
      for (const Step& step : steps) Poison(*buffers_[step.outputs[0].slot]);
      allocations = AllocationCount();
      EXPECT_TRUE(executable->Run(slots, times).ok());
    }
    EXPECT_EQ(AllocationCount(), allocations);
    EXPECT_GT(seconds.back(), 0);
    const Buffer& result = *buffers_[steps.back().outputs[0].slot];
    return {result.host(), result.host() + result.size()};
  }

  std::string ToString() const {
    std::string text;
    for (const Step& step : steps_) text += Describe(step) + "\n";
    return text;
  }

 private:
  static void Poison(const Buffer& buffer) { std::memset(buffer.host(), 0xFF, buffer.size()); }

  int64_t RandomChannels() { return random_.OneOf({3, 16, 24, 37, 64}); }

  std::shared_ptr<Buffer> Noise(int64_t count) {
    std::shared_ptr<Buffer> buffer = *AllocateHost(count * sizeof(float));
    for (float& x : std::span(reinterpret_cast<float*>(buffer->host()), count))
      x = static_cast<float>(random_.Real(-1, 1));
    return buffer;
  }

  // Channels last, perhaps with a gap after each line.
  Operand Image(const Dims& sizes) {
    const int64_t line = sizes[1] * sizes[3] + random_.OneOf({0, 0, 5});
    buffers_.push_back(Noise(sizes[0] * sizes[2] * line));
    const Layout layout{.sizes = sizes, .strides = {sizes[2] * line, 1, line, sizes[1]}};
    return {kFloat, layout, static_cast<int>(buffers_.size()) - 1};
  }

  Operand PerChannel(const Dims& sizes) {
    return {kFloat, {.sizes = sizes, .strides = {0, 1, 0, 0}}, -1, Noise(sizes[1])};
  }

  Operand Add(Primitive primitive, std::vector<Operand> inputs, const Dims& sizes) {
    steps_.push_back({std::move(primitive), std::move(inputs), {Image(sizes)}});
    return steps_.back().outputs[0];
  }

  // Also turns `sizes` into those of the output. An odd window may crop, skip lines, or see only padding.
  Window RandomWindow(Dims& sizes) {
    const bool odd = random_.Chance(0.3);
    const int64_t size = random_.OneOf({1, 3, 3, 3, 5});
    const int64_t stride = random_.OneOf({1, 1, 1, 2});
    Window window;
    for (int axis = 2; axis < 4; ++axis) {
      window.size.push_back(odd ? random_.Int(1, 4) : size);
      window.stride.push_back(odd ? random_.Int(1, 3) : stride);
      window.dilation.push_back(odd ? random_.Int(1, 2) : 1);
      window.pad_before.push_back(odd ? random_.Int(-2, 6) : size / 2);
      sizes[axis] = std::max<int64_t>((sizes[axis] - 1) / window.stride.back() + random_.OneOf({1, 1, 1, -2, 4}), 1);
    }
    return window;
  }

  Operand AddMap(const Operand& x) {
    ProgramBuilder builder;
    const int first = builder.Input(kFloat);
    builder.Apply(MapOp::kMul, first, builder.Input(kFloat));
    return Add(Map{builder.program()}, {x, PerChannel(x.layout.sizes)}, x.layout.sizes);
  }

  Operand AddPool(const Operand& x) {
    Dims sizes = x.layout.sizes;
    const Window window = RandomWindow(sizes);
    return Add(Pool{random_.OneOf({Pool::kMax, Pool::kAverage}), window, {0, 0}, {0, 0}}, {x}, sizes);
  }

  Operand AddConvolution(const Operand& x) {
    Dims sizes = x.layout.sizes;
    const Window window = RandomWindow(sizes);
    const int64_t channels = sizes[1];
    const int64_t groups = random_.OneOf<int64_t>({1, 1, channels, channels % 4 == 0 ? random_.OneOf({2, 4}) : 1});
    if (groups == 1) sizes[1] = RandomChannels();
    const Layout weights = Layout::Dense(Dims{sizes[1], channels / groups, window.size[0], window.size[1]});
    std::vector<Operand> inputs = {x, {kFloat, weights, -1, Noise(weights.count())}, PerChannel(sizes)};

    ProgramBuilder builder;
    const int sum = builder.Input(kFloat);
    const int biased = builder.Apply(MapOp::kAdd, sum, builder.Input(kFloat));
    if (random_.Chance(0.3)) {
      builder.Apply(MapOp::kAdd, biased, builder.Input(kFloat));
      inputs.push_back(Image(sizes));
    }
    AppendActivation(builder, random_);
    return Add(Convolution{window, groups, builder.program()}, std::move(inputs), sizes);
  }

  Random& random_;
  std::vector<Step> steps_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
};

class CpuChain : public testing::TestWithParam<std::string> {};

TEST_P(CpuChain, GivesTheBitsOfItsSteps) {
  for (const int threads : {1, 3}) {
    const std::shared_ptr<Backend> backend = *MakeCpuBackend({threads, GetParam()});
    for (int seed = 0; seed < 60; ++seed) {
      Random random(100 * threads + seed);
      const RandomChain chain(random);
      ASSERT_TRUE(chain.Run(*backend, true) == chain.Run(*backend, false))
          << "seed " << seed << " on " << threads << " threads\n"
          << chain.ToString();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CpuChain, testing::ValuesIn(SupportedIsas()), [](const auto& row) { return row.param; });

}  // namespace
}  // namespace strida::test
