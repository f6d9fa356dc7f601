// Products in float16, of weights that are at most 1. Short runs of them are added up in float32.

CONSTANT(kRunQuads, 8)

// The sums are valid unless a row is so large that a run could overflow, or so small that it loses its digits.
STRUCT(HalfSums) {
  Block sum;
  bool valid;
};

hvec4 LoadHalves(const Context c, const Tap tap, const int k) {
  const uvec2 words = LoadPair(c, P.coded.codes + 2 * ((tap.b + min(k, P.depth - 1)) * P.coded.quads + QuadOf(tap)));
  return AsHalves(k < P.depth ? words : Uvec2(0u, 0u));
}

hvec4 AddHalves(const hvec4 sum, const vec4 row, const hvec4 b0, const hvec4 b1, const hvec4 b2, const hvec4 b3) {
  const hvec4 a = ToHalves(row);
  return sum + a.x * b0 + a.y * b1 + a.z * b2 + a.w * b3;
}

bool InRange(const vec4 peak) {
  const float largest = fmax(fmax(peak.x, peak.y), fmax(peak.z, peak.w));
  return largest == 0.0f || (largest >= 0.015625f && largest <= 1024.0f);
}

HalfSums SumInHalves(const Context c, const Origins origins, const int batch, const int column, const int slice,
                     const int slices) {
  HalfSums result = {Filled(0.0f), true};
  if (column >= P.columns) return result;
  Block sum = result.sum;
  Block peak = sum;
  for (int t = 0; t < P.window.taps; ++t) {
    const Tap tap = TapAt(c, origins, batch, column, t);
    for (int k = 4 * slice; k < P.depth;) {
      hvec4 s0 = ToHalves(Splat(0.0f));
      hvec4 s1 = s0;
      hvec4 s2 = s0;
      hvec4 s3 = s0;
      for (const int end = min(k + 4 * slices * kRunQuads, P.depth); k < end; k += 4 * slices) {
        const Block a = LoadA(c, tap, k);
        const hvec4 b0 = LoadHalves(c, tap, k);
        const hvec4 b1 = LoadHalves(c, tap, k + 1);
        const hvec4 b2 = LoadHalves(c, tap, k + 2);
        const hvec4 b3 = LoadHalves(c, tap, k + 3);
        s0 = AddHalves(s0, a.r0, b0, b1, b2, b3);
        s1 = AddHalves(s1, a.r1, b0, b1, b2, b3);
        s2 = AddHalves(s2, a.r2, b0, b1, b2, b3);
        s3 = AddHalves(s3, a.r3, b0, b1, b2, b3);
        peak = BlockOf(fmax(peak.r0, fabs(a.r0)), fmax(peak.r1, fabs(a.r1)), fmax(peak.r2, fabs(a.r2)),
                       fmax(peak.r3, fabs(a.r3)));
      }
      sum = BlockOf(sum.r0 + ToFloats(s0), sum.r1 + ToFloats(s1), sum.r2 + ToFloats(s2), sum.r3 + ToFloats(s3));
    }
  }
  const vec4 scales = LoadScales(c, batch * P.window.taps * P.depth, column >> 2);
  result.sum = BlockOf(sum.r0 * scales, sum.r1 * scales, sum.r2 * scales, sum.r3 * scales);
  result.valid = InRange(peak.r0) && InRange(peak.r1) && InRange(peak.r2) && InRange(peak.r3);
  return result;
}
