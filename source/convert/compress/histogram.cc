#include "convert/compress/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace strida {
namespace {

constexpr int kTries = 32;
// A rare large value often matters more than its share of the squared error, and other inputs may have more of them.
constexpr double kClippingWeight = 4;
constexpr double kLeastScale = 0x1p-39;

ActivationGrid GridFor(double low, double high) {
  const double scale = std::max((high - low) / 255, kLeastScale);
  return {static_cast<float>(scale), static_cast<uint8_t>(std::clamp(std::nearbyint(-low / scale), 0.0, 255.0))};
}

}  // namespace

bool Histogram::Add(std::span<const float> values) {
  for (const float value : values) {
    if (!std::isfinite(value)) return false;
    ++counts_[std::bit_cast<uint32_t>(value) >> 16];
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
  }
  return true;
}

ActivationGrid Histogram::BestGrid() const {
  std::vector<std::pair<double, double>> bins;  // Each value and its count.
  for (uint32_t bits = 0; bits < counts_.size(); ++bits) {
    if (counts_[bits] > 0) bins.emplace_back(std::bit_cast<float>(bits << 16), static_cast<double>(counts_[bits]));
  }
  const auto cost = [&](double low, double high) {
    const double step = (high - low) / 255;
    double total = 0;
    for (const auto& [value, count] : bins) {
      const double clipped = value - std::clamp(value, low, high);
      total += count * (kClippingWeight * clipped * clipped + std::min(value * value, step * step / 12));
    }
    return total;
  };
  double ends[] = {lowest_, highest_};
  double least = cost(ends[0], ends[1]);
  for (const int side : {1, 0, 1}) {
    for (int i = 0; i < kTries; ++i) {
      double tried[] = {ends[0], ends[1]};
      tried[side] = (side == 0 ? lowest_ : highest_) * std::exp2(-i / 8.0);
      const double error = cost(tried[0], tried[1]);
      if (error >= least) continue;
      least = error;
      ends[side] = tried[side];
    }
  }
  return GridFor(ends[0], ends[1]);
}

}  // namespace strida
