// The tables of audio front ends: window functions and mel filters.

#include <cmath>
#include <numbers>

#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/tables.h"

namespace strida {
namespace {

// w[i] = constant - first * cos(angle) + second * cos(2 * angle), as the angle makes one turn.
Status SetCosineWindow(Context& context, double constant, double first, double second = 0) {
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "output_datatype", DType::kFloat32));
  STRIDA_ASSIGN(const Extent size, ReadInteger(context, 0, "size", 0));
  const auto period = static_cast<double>(size.Pin() - (context.Int("periodic", 1) != 0 ? 0 : 1));
  const auto element = [&](int64_t i) {
    if (period == 0) return Scalar::Of(type, 1);
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    return Scalar::Of(type, constant - first * std::cos(angle) + second * std::cos(2 * angle));
  };
  STRIDA_ASSIGN(const Value window, Tabulate(context.program(), type, {size.Pin()}, element));
  return context.SetOutput(window);
}

Status LowerHann(Context& context) { return SetCosineWindow(context, 0.5, 0.5); }
Status LowerBlackman(Context& context) { return SetCosineWindow(context, 0.42, 0.5, 0.08); }
Status LowerHamming(Context& context) {
  return SetCosineWindow(context, context.Float("alpha", 0.54F), context.Float("beta", 0.46F));
}

Result<double> ReadAsMel(Context& context, int input, std::string_view what) {
  STRIDA_TRY(CheckSingle(context.input(input), what));
  STRIDA_ASSIGN(const auto hertz, context.ReadReals(context.input(input)));
  if (hertz[0] >= 0 && std::isfinite(hertz[0])) return 2595 * std::log10(1 + hertz[0] / 700);
  return InvalidArgument("'{}' is {}, but must be finite and not negative", what, hertz[0]);
}

// Each band is a triangle over whole bins, from the peak of the band before it to that of the next.
Status LowerMelWeights(Context& context) {
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "output_datatype", DType::kFloat32));
  STRIDA_ASSIGN(const Extent count, ReadInteger(context, 0, "num_mel_bins", 0));
  STRIDA_ASSIGN(const Extent length, ReadInteger(context, 1, "dft_length", 1));
  STRIDA_ASSIGN(const Extent rate, ReadInteger(context, 2, "sample_rate", 1));
  STRIDA_ASSIGN(const double low, ReadAsMel(context, 3, "lower_edge_hertz"));
  STRIDA_ASSIGN(const double high, ReadAsMel(context, 4, "upper_edge_hertz"));
  if (high < low) return InvalidArgument("upper_edge_hertz must not be below lower_edge_hertz");
  const int64_t bands = count.Pin();
  const int64_t bins = length.Pin() / 2 + 1;
  STRIDA_TRY(CheckListLength(bands, "mel bins"));

  std::vector<double> peaks(bands + 2);
  for (size_t i = 0; i < peaks.size(); ++i) {
    const double mel = low + (high - low) / static_cast<double>(peaks.size()) * static_cast<double>(i);
    const double hertz = 700 * (std::pow(10, mel / 2595) - 1);
    peaks[i] = std::floor(static_cast<double>(length.Pin() + 1) * hertz / static_cast<double>(rate.Pin()));
  }
  const auto element = [&](int64_t i) {
    const int64_t bin = i / bands;
    const auto at = static_cast<double>(bin);
    const double peak = peaks[i % bands + 1];
    const double foot = peaks[i % bands + (at < peak ? 0 : 2)];
    if (at == peak) return Scalar::Of(type, 1);
    return Scalar::Of(type, foot == peak ? 0 : std::max(0.0, (at - foot) / (peak - foot)));
  };
  STRIDA_ASSIGN(const Value weights, Tabulate(context.program(), type, {bins, bands}, element));
  return context.SetOutput(weights);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::HannWindow, .lower = LowerHann},
    {.op = Op::HammingWindow, .lower = LowerHamming},
    {.op = Op::BlackmanWindow, .lower = LowerBlackman},
    {.op = Op::MelWeightMatrix, .lower = LowerMelWeights, .min_inputs = 5, .max_inputs = 5},
};

}  // namespace

std::span<const GeometryComputer> FiltersComputers() { return Kept<kComputers>(); }

}  // namespace strida
