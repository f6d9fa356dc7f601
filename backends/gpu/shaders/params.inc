// What the host tells the shaders. C++, GLSL and OpenCL C all read this file, and lay it out alike because each struct
// is a multiple of 16 bytes. Addresses and strides are in elements, from the start of a buffer.

// A tail of vectors follows each dispatch's parameters, for axes, constants and instructions.
CONSTANT(kMaxTail, 384)
CONSTANT(kMaxInstructions, 48)

// An element type is its size in bytes, plus one of these unless it is unsigned.
CONSTANT(kSigned, 16)
CONSTANT(kReal, 32)
CONSTANT(kTruth, 64)

// clang-format off
// The operations of a map, with the numbers of MapOp.
#define UNARY_OPS(X) \
  X(Neg, 3) X(Abs, 4) X(Sign, 5) X(Floor, 6) X(Ceil, 7) X(Round, 8) X(Sqrt, 9) X(Exp, 10) X(Expm1, 11) X(Log, 12) \
  X(Log1p, 13) X(Sin, 14) X(Cos, 15) X(Tan, 16) X(Tanh, 17) X(Sigmoid, 18) X(Erf, 19)
#define BINARY_OPS(X) \
  X(Add, 20) X(Sub, 21) X(Mul, 22) X(Div, 23) X(Rem, 24) X(Mod, 25) X(Pow, 26) X(Min, 27) X(Max, 28) X(And, 29) \
  X(Or, 30) X(Xor, 31) X(Equal, 32) X(Less, 33) X(LessEqual, 34)
#define MAP_OPS(X) X(Input, 0) X(Constant, 1) X(Cast, 2) UNARY_OPS(X) BINARY_OPS(X) X(Select, 35)
// clang-format on
#define NUMBER_OP(name, number) CONSTANT(kOp##name, number)
MAP_OPS(NUMBER_OP)

// n / size is (mul_hi(n, magic) + n) >> shift, for n below 2^31. Few GPUs can divide integers.
STRUCT(Divisor) {
  uint magic;
  int shift;
  int size;
  int unused;
};

// A tensor of any rank as rows and columns. Row r starts at offset + r * stride + the sum of q * z over its axes in the
// tail, where each divides the quotient q, at first r, by its magic number x and shift y.
STRUCT(Matrix) {
  int binding;
  int type;
  int offset;
  int step;  // From one column to the next.
  int stride;
  int first_axis;
  int end_axis;
  int aligned;  // Whether each row is whole vectors.
};

// The operands of a map or an epilogue, with the output's rows and columns. An instruction has, in bytes of x, its
// operation, type and operands' type; in bytes of y, its operands; and in zw, its immediate.
STRUCT(ProgramParams) {
  Matrix inputs[8];
  int first_instruction;  // In the tail.
  int instructions;
  int unused1;
  int unused2;
};

// Work of which each lane takes `width` columns of one row.
STRUCT(Grid) {
  Divisor pieces;  // Of a row.
  int rows;
  int columns;
  int width;
  int unused;
};

STRUCT(WindowAxis) {
  Divisor positions;
  Divisor taps;
  int stride;
  int dilation;
  int pad;
  int size;  // The input's, as is the step.
  int step;
  int counted_first;  // Where an average counts taps.
  int counted_end;
  int unused;
};

STRUCT(WindowParams) {
  WindowAxis x;  // The innermost.
  WindowAxis y;
  WindowAxis z;
  int taps;
  int slides;  // If not, each output row has the input row of the same number.
  int unused1;
  int unused2;
};

// ---- Each shader's own ----

// One of the records in the table. A position is a unit for a copy, and a tile for a transposition. Its axes are like a
// matrix's, with the target's part in w.
STRUCT(RegionRecord) {
  int first_group;
  int count;
  int binding;
  int unit_bytes;
  int from;
  int to;
  int from_stride;
  int to_stride;
  int first_axis;  // In the table.
  int end_axis;
  // A transposition's rows are contiguous in the target, and its columns in the source.
  int rows;
  int columns;
  int from_column_stride;
  int to_row_stride;
  int rounds;  // In each, a lane of a copy moves kUnitsPerLane.
  int unused;
};
CONSTANT(kUnitsPerLane, 4)
#define TILE_SIDE(lanes) ((lanes) < 64 ? 16 : 32)

STRUCT(RasterParams) {
  int first_vector;  // Where the records start in the table. The axes of regions count from here.
  int regions;
  int unused1;
  int unused2;
};

STRUCT(MapParams) {
  Matrix y;
  ProgramParams program;
  Grid grid;
};

// Compressed weights in binding 2. They have a row for each batch, tap and k, which is so many quads of columns. A quad
// is two words of float16, or one of unsigned bytes. A byte of nibbles serves two rows, the first with its low half.
STRUCT(CodedParams) {
  Divisor block;  // The rows that share a row of scales and of zeros.
  int bits;       // Of a code.
  int quads;
  int codes;  // These three are addresses of words.
  int scales;
  int zeros;  // Bytes. If it is negative, they are all the middle code.
  int half_scales;
  int unused1;
  int unused2;
};

// y[row, column] is the sum over taps and k of a[window(row, tap), k] * b[tap, k, column], for each batch.
STRUCT(ProductParams) {
  Matrix y;
  Matrix a;
  Matrix b;  // It has a row for each batch and tap, and its step is along the columns.
  CodedParams coded;  // In place of b, for the shaders that read it.
  ProgramParams program;
  WindowParams window;
  Divisor column_tiles;
  Divisor row_tiles;
  int rows;  // These three are of one batch.
  int columns;
  int depth;
  int depth_step;    // In b.
  int batch_rows;    // From one batch to the next, in a and y.
  int batch_columns;  // In y.
  int batch_depth;   // In a.
  int across;        // The lanes that lie side by side along the columns.
  int slices;        // The lanes that share a block, and take different k. The others take different rows.
  int staged;        // Whether lanes share what they load through local memory. Then there is one slice.
  int unused1;
  int unused2;
};

STRUCT(DepthwiseParams) {
  Matrix y;
  Matrix x;
  Matrix weights;  // A row for each tap.
  ProgramParams program;
  WindowParams window;
  Grid grid;  // Its rows are fours of the output's.
  Divisor fours;  // In a line.
  int tap_step;  // In the weights, along a line.
  int unused1;
  int unused2;
  int unused3;
};

STRUCT(PoolParams) {
  Matrix y;
  Matrix x;
  WindowParams window;
  Grid grid;
  int op;  // kOpAdd for an average, or kOpMax.
  int gives_position;
  uint lowest_low;
  uint lowest_high;
};

// For softmax and norm.
STRUCT(LineParams) {
  Matrix y;
  Matrix x;
  ProgramParams program;
  int rows;
  int columns;
  int team;     // The lanes for one row.
  int variant;  // The logarithm of a softmax, or a norm that is centred.
  float epsilon;
  int unused1;
  int unused2;
  int unused3;
};

// Term t of result r is at the sum of row r of x and row t of x_terms. A long fold leaves parts, for another pass.
STRUCT(ReduceParams) {
  Matrix y;
  Matrix x;
  Matrix x_terms;
  Matrix factor;  // Of each term, unless its type is 0.
  Matrix factor_terms;
  Divisor results;
  int terms;
  int parts;
  int part_terms;
  int team;
  int team_step;  // Between the lanes of a team.
  int op;
  int gives_position;
  int mean_of;
  int reads_parts;  // Parts are vectors, with the value, the position, and the parts of one result side by side.
  int unused1;
  int unused2;
  int unused3;
};

STRUCT(AttentionParams) {
  Matrix y;
  Matrix q;
  Matrix k;  // Both have a row for each batch, and are read like the b of a product.
  Matrix v;
  ProgramParams program;
  Divisor column_tiles;
  Divisor row_tiles;
  int batches;
  int rows;
  int depth;
  int keys;
  int columns;
  int k_depth_step;
  int v_key_step;
  int team;
  int across;
  int nan_is_zero;
  int unused1;
  int unused2;
};

STRUCT(IndexOperand) {
  Matrix values;
  int size;  // Of the data's axis.
  int stride;
  int unused1;
  int unused2;
};

// An index out of range leaves this many words for its operand in the table. See Report in indexing.comp.
CONSTANT(kFaultWords, 32)

STRUCT(IndexingParams) {
  int first_vector;  // Where the faults go.
  int index_count;
  int action;
  int op;  // How kCombine does so. kOpInput replaces.
  int first;  // The columns that a lane combines, or the addresses that a gather has bound.
  int end;
  int unused1;
  int unused2;
  Matrix walked;  // The output of a gather, or the updates.
  Matrix data;    // Without the indexed axes.
  Matrix order;   // The row-major position.
  Matrix tickets;  // Only its binding and offset count. The offset is added to an address of the data.
  Grid grid;
  IndexOperand indices[16];
};
CONSTANT(kGather, 0)
CONSTANT(kCombine, 1)  // One lane applies the updates that can collide, in order.
// In three dispatches, all updates at once: each takes a ticket at its address, and the last one writes.
CONSTANT(kClearTickets, 2)
CONSTANT(kTakeTickets, 3)
CONSTANT(kWriteWinners, 4)

STRUCT(ResampleParams) {
  Matrix y;
  Matrix x;  // Without the axis.
  Matrix taps;
  Matrix weights;
  Grid grid;
  int tap_count;
  int x_stride;  // These three go from one tap to the next.
  int taps_stride;
  int weights_stride;
};
