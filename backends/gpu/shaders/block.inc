// Blocks of four rows by four columns, which a lane holds in registers.

STRUCT(Block) {
  vec4 r0;
  vec4 r1;
  vec4 r2;
  vec4 r3;
};

Block BlockOf(const vec4 r0, const vec4 r1, const vec4 r2, const vec4 r3) {
  const Block block = {r0, r1, r2, r3};
  return block;
}

Block Filled(const float x) { return BlockOf(Splat(x), Splat(x), Splat(x), Splat(x)); }

// Drops the first row and adds a last. Loops go over rows this way, since registers cannot be indexed.
Block Shifted(const Block a, const vec4 last) { return BlockOf(a.r1, a.r2, a.r3, last); }

Block Transposed(const Block a) {
  return BlockOf(Vec4(a.r0.x, a.r1.x, a.r2.x, a.r3.x), Vec4(a.r0.y, a.r1.y, a.r2.y, a.r3.y),
                 Vec4(a.r0.z, a.r1.z, a.r2.z, a.r3.z), Vec4(a.r0.w, a.r1.w, a.r2.w, a.r3.w));
}

vec4 AddRowProduct(const vec4 sum, const vec4 a, const Block b) {
  return sum + a.x * b.r0 + a.y * b.r1 + a.z * b.r2 + a.w * b.r3;
}

Block AddProduct(const Block sum, const Block a, const Block b) {
  return BlockOf(AddRowProduct(sum.r0, a.r0, b), AddRowProduct(sum.r1, a.r1, b), AddRowProduct(sum.r2, a.r2, b),
                 AddRowProduct(sum.r3, a.r3, b));
}

// The address of a row that is all zeros. It stays negative when an offset within a buffer is added.
CONSTANT(kAbsent, -0x40000000)

// The loads below have no branch, so that they are all in flight at once. An absent row reads address 0 in vain.
vec4 LoadAligned(const Context c, const int binding, const int at) {
  const vec4 quad = AsVec4(LoadVector(c, binding, max(at, 0) >> 2));
  return at < 0 ? Splat(0.0f) : quad;
}

vec4 LoadUnaligned(const Context c, const int binding, const int at, const ivec4 offsets, const int count) {
  const ivec4 places = max(at + offsets, Ivec4(0, 0, 0, 0));
  const vec4 quad = AsVec4(Uvec4(LoadWord(c, binding, places.x), LoadWord(c, binding, places.y),
                                 LoadWord(c, binding, places.z), LoadWord(c, binding, places.w)));
  const vec4 masked = Masked(quad, count, 0.0f);
  return at < 0 ? Splat(0.0f) : masked;
}

// Of four columns, of which the last is repeated if there are fewer.
ivec4 ColumnOffsets(const int step, const int count) {
  const int last = max(count - 1, 0);
  return Ivec4(0, min(1, last), min(2, last), min(3, last)) * step;
}

Block LoadAlignedBlock(const Context c, const int binding, const ivec4 at) {
  return BlockOf(LoadAligned(c, binding, at.x), LoadAligned(c, binding, at.y), LoadAligned(c, binding, at.z),
                 LoadAligned(c, binding, at.w));
}

// Rows from four addresses, with zeros after the first `count` columns.
Block LoadBlock(const Context c, const int binding, const bool aligned, const ivec4 at, const int step,
                const int count) {
  if (aligned) return LoadAlignedBlock(c, binding, at);
  const ivec4 offsets = ColumnOffsets(step, count);
  return BlockOf(LoadUnaligned(c, binding, at.x, offsets, count), LoadUnaligned(c, binding, at.y, offsets, count),
                 LoadUnaligned(c, binding, at.z, offsets, count), LoadUnaligned(c, binding, at.w, offsets, count));
}

// The block of a second factor that starts at an address, with zeros beyond `rows` and `columns`. It is read along
// whichever axis is contiguous.
Block LoadFactor(const Context c, const int binding, const Matrix b, const int row_step, const int at, const int rows,
                 const int columns) {
  const bool turned = row_step == 1 && b.step != 1;
  const int apart = turned ? b.step : row_step;
  const int lines = min(rows, columns) <= 0 ? 0 : turned ? columns : rows;
  const ivec4 starts = Ivec4(lines > 0 ? at : kAbsent, lines > 1 ? at + apart : kAbsent,
                             lines > 2 ? at + 2 * apart : kAbsent, lines > 3 ? at + 3 * apart : kAbsent);
  const Block block = LoadBlock(c, binding, b.aligned != 0, starts, turned ? 1 : b.step, turned ? rows : columns);
  return turned ? Transposed(block) : block;
}

void StashBlock(const Context c, const int place, const int apart, const Block block) {
  Local(c, place) = block.r0;
  Local(c, place + apart) = block.r1;
  Local(c, place + 2 * apart) = block.r2;
  Local(c, place + 3 * apart) = block.r3;
}

Block FetchBlock(const Context c, const int place, const int apart) {
  return BlockOf(Local(c, place), Local(c, place + apart), Local(c, place + 2 * apart), Local(c, place + 3 * apart));
}
