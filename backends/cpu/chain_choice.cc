#include <cmath>

#include "core/cores.h"
#include "cpu/chain.h"

namespace strida::cpu {
namespace {

// Shares of the cache. A smaller tensor stays there anyway, and the weights must leave room for the lines.
constexpr double kMinPipedShare = 0.125;
constexpr double kMaxWeightShare = 0.4;
// The share of a chain's work that threads may repeat, or wait for when the lines do not divide evenly.
constexpr double kMaxWaste = 0.05;
// Each stage calls the one before it, and each step that joins a chain is weighed with all the others.
constexpr size_t kMaxSteps = 64;
constexpr int64_t kUsualCacheBytes = 512 << 10;

struct Stage {
  Stage(const Context& context, const Step& step) : sizes(step.outputs[0].layout.sizes) {
    if (const auto* convolution = std::get_if<Convolution>(&step.primitive)) {
      weights = static_cast<double>(step.inputs[1].layout.count());
      if (const WinogradTransforms* winograd = ChooseWinograd(context, step, *convolution)) {
        tile = winograd->tile;
        weights *= static_cast<double>(winograd->points()) / (winograd->window * winograd->window);
      }
    }
  }

  // In multiplications, or the like.
  double Work(int64_t lines) const {
    return std::max(weights / static_cast<double>(tile * tile), static_cast<double>(sizes[1])) *
           static_cast<double>(lines) * static_cast<double>(sizes.back());
  }

  const Dims& sizes;
  double weights = 0;
  int64_t tile = 1;
};

// How much more the busiest thread does than an equal share of the work.
double Waste(const Context& context, std::span<const Step> steps) {
  const int threads = context.pool.threads();
  const Dims& sizes = steps.back().outputs[0].layout.sizes;
  if (sizes[0] % threads == 0) return 0;
  int64_t lines = CeilDiv(sizes[0] * sizes[kLineAxis], threads);
  double busiest = 0;
  double total = 0;
  for (size_t s = steps.size(); s-- > 0;) {
    if (lines > INT32_MAX) return HUGE_VAL;  // Another stride could overflow it.
    const Stage stage(context, steps[s]);
    lines = RoundUp(lines, stage.tile);
    busiest += stage.Work(lines);
    total += stage.Work(sizes[0] * RoundUp(stage.sizes[kLineAxis], stage.tile));
    if (s == 0) break;
    // Of two threads, each has padding on one side.
    const Window& window = *WindowOf(steps[s].primitive);
    lines = Reach(window, lines) - (threads == 2 ? std::max<int64_t>(window.pad_before[0], 0) : 0);
  }
  return busiest * threads / total - 1;
}

}  // namespace

double CacheFloats() {
  const int64_t bytes = CacheBytes(2) > 0 ? CacheBytes(2) : kUsualCacheBytes;
  return static_cast<double>(bytes) / sizeof(float);
}

bool ChainPays(const Context& context, std::span<const Step> steps) {
  if (steps.size() > kMaxSteps) return false;
  // With few channels, a map does better to join pixels into longer rows.
  if (std::holds_alternative<Map>(steps[0].primitive) && steps[0].outputs[0].layout.sizes[1] < kMaxLanes) return false;
  double weights = 0;
  for (const Step& step : steps) weights += Stage(context, step).weights;
  const double piped = static_cast<double>(steps.back().inputs[0].layout.count()) / context.pool.threads();
  return piped >= kMinPipedShare * CacheFloats() && weights <= kMaxWeightShare * CacheFloats() &&
         Waste(context, steps) <= kMaxWaste;
}

}  // namespace strida::cpu
