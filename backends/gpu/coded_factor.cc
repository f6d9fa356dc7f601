#include "gpu/coded_factor.h"

#include <cstring>

#include "gpu/sheet.h"
#include "program/coded_weights.h"

namespace strida::gpu {
namespace {

int BitsOf(Coding coding) { return coding == Coding::kHalves ? 16 : coding == Coding::kBytes ? 8 : 4; }

// With addresses from 0. The scales come first, since they may be read as vectors.
struct Parts {
  explicit Parts(const CodedWeights& weights) {
    const auto quads = static_cast<int>(CeilDiv(weights.columns(), 4));
    const int64_t block_quads = weights.groups() * weights.rows() / weights.block() * quads;
    const int64_t scale_words = block_quads * (weights.half_scales() ? 2 : 4);
    params = {.block = MakeDivisor(weights.block()),
              .bits = BitsOf(weights.coding()),
              .quads = quads,
              .codes = static_cast<int>(scale_words + (weights.has_zeros() ? block_quads : 0)),
              .zeros = weights.has_zeros() ? static_cast<int>(scale_words) : -1,
              .half_scales = weights.half_scales() ? 1 : 0};
    size_bytes = 4 * (scale_words + (weights.has_zeros() ? block_quads : 0) +
                      weights.groups() * weights.rows() * quads * params.bits / 8);
  }

  CodedParams params;
  size_t size_bytes;
};

void Pack(const CodedWeights& weights, const CodedParams& params, std::byte* packed) {
  const int64_t width = 4 * params.quads;
  const auto put = [&](int first_word, int64_t index, auto value) {
    std::memcpy(packed + 4 * int64_t{first_word} + index * sizeof value, &value, sizeof value);
  };
  CodedWeights::Column from;
  for (int64_t i = 0; i < weights.groups() * weights.columns(); ++i) {
    const int64_t group = i / weights.columns();
    const int64_t column = i % weights.columns();
    weights.Read(group, column, from);
    for (int64_t b = 0, blocks = std::ssize(from.scales); b < blocks; ++b) {
      const int64_t at = (group * blocks + b) * width + column;
      params.half_scales != 0 ? put(0, at, ToFloat16(from.scales[b])) : put(0, at, from.scales[b]);
      if (params.zeros >= 0) put(params.zeros, at, from.zeros[b]);
    }
    const int64_t rows = weights.rows() / (params.bits == 4 ? 2 : 1);
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t at = (group * rows + row) * width + column;
      if (params.bits == 16) put(params.codes, at, from.codes[row]);
      if (params.bits == 8) put(params.codes, at, static_cast<uint8_t>(from.codes[row]));
      if (params.bits == 4)
        put(params.codes, at, static_cast<uint8_t>(from.codes[2 * row] | from.codes[2 * row + 1] << 4));
    }
  }
}

}  // namespace

size_t CodedFactorBytes(const Step& step) {
  return Parts(CodedWeights(step, CodedWeights::SuitHalves(step))).size_bytes;
}

Result<CodedFactor> PlaceCodedFactor(Context& context, const Step& step) {
  const bool normalized = context.halves() && CodedWeights::SuitHalves(step);
  const CodedWeights weights(step, normalized);
  Parts parts(weights);
  const auto fill = [&](std::byte* packed) { Pack(weights, parts.params, packed); };
  STRIDA_ASSIGN(const Derived packed,
                context.constants().Make(weights.constant(), weights.Identity(), parts.size_bytes, fill));
  weights.Evict();
  const auto first = static_cast<int>(packed.placed.layout.offset);
  parts.params.scales = first;
  parts.params.codes += first;
  if (parts.params.zeros >= 0) parts.params.zeros += first;
  return CodedFactor{packed.placed.buffer, parts.params, normalized, packed.hold};
}

}  // namespace strida::gpu
