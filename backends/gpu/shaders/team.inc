// Folding across a team: the lanes whose numbers differ only in the bits from `low` up to but not `high`. Every lane of
// the workgroup must call, and each gets its team's result.

vec4 FoldTeam(const Context c, const bool largest, const vec4 own, const int low, const int high) {
  vec4 value = own;
  for (int bit = low; bit < high; bit <<= 1) {
    Local(c, c.lane) = value;
    Barrier();
    const vec4 other = Local(c, c.lane ^ bit);
    value = largest ? fmax(value, other) : value + other;
    Barrier();
  }
  return value;
}
