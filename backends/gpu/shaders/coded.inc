// Reading the weights that CodedParams describes.

#include "values.inc"

uvec2 LoadPair(const Context c, const int at) { return Uvec2(WORDS(c, 2)[at], WORDS(c, 2)[at + 1]); }

vec4 FromHalves(const uvec2 words) {
  return Vec4(FromHalf(words.x & 0xFFFFu), FromHalf(words.x >> 16), FromHalf(words.y & 0xFFFFu), FromHalf(words.y >> 16));
}

vec4 FromFields(const uint word, const uint mask) {
  return Vec4(Float(word & mask), Float(word >> 8 & mask), Float(word >> 16 & mask), Float(word >> 24 & mask));
}

vec4 LoadScales(const Context c, const int row, const int quad) {
  const int at = Divide(row, P.coded.block) * P.coded.quads + quad;
  if (P.coded.half_scales != 0) return FromHalves(LoadPair(c, P.coded.scales + 2 * at));
  return AsVec4(VECTORS(c, 2)[(P.coded.scales >> 2) + at]);
}

vec4 LoadZeros(const Context c, const int row, const int quad) {
  if (P.coded.zeros < 0) return Splat(P.coded.bits == 16 ? 0.0f : P.coded.bits == 8 ? 128.0f : 8.0f);
  return FromFields(WORDS(c, 2)[P.coded.zeros + Divide(row, P.coded.block) * P.coded.quads + quad], 255u);
}

vec4 LoadCodes(const Context c, const int row, const int quad) {
  if (P.coded.bits == 16) return FromHalves(LoadPair(c, P.coded.codes + 2 * (row * P.coded.quads + quad)));
  if (P.coded.bits == 8) return FromFields(WORDS(c, 2)[P.coded.codes + row * P.coded.quads + quad], 255u);
  return FromFields(WORDS(c, 2)[P.coded.codes + (row >> 1) * P.coded.quads + quad] >> 4 * (row & 1), 15u);
}

// Four rows of one block, with zeros after the first `count`.
Block LoadCoded(const Context c, const int row, const int quad, const int count) {
  Block block = Filled(0.0f);
  if (count <= 0 || quad >= P.coded.quads) return block;
  const vec4 scales = LoadScales(c, row, quad);
  const vec4 zeros = LoadZeros(c, row, quad);
  for (int i = 0; i < 4; ++i) {
    const vec4 weights = (LoadCodes(c, row + min(i, count - 1), quad) - zeros) * scales;
    block = Shifted(block, i < count ? weights : Splat(0.0f));
  }
  return block;
}
