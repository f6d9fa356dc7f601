// A convolution with one filter for each channel. A lane takes four channels of four pixels in a line, which share its
// weights and, unless the window strides, most of their inputs.

#include "params.inc"
PARAMS(DepthwiseParams)
LOCAL(vec4, 1)
#include "access.inc"
#include "block.inc"
#include "math.inc"
#include "program.inc"
#include "window.inc"

// `line` is the address of the lane's channels where x is 0.
int PixelAddress(const Context c, const int line, const int x) {
  const int at = line + x * P.window.x.step;
  return Uint(x) < Uint(P.window.x.size) ? at : kAbsent;
}

// Adds the taps of one line of the window, which starts at `first_x` for the first pixel.
Block AddLine(const Context c, const Block before, const Spot spot, const int line, const int first_x, const int first_tap) {
  const WindowAxis axis = P.window.x;
  const bool aligned = P.x.aligned != 0;
  const ivec4 offsets = ColumnOffsets(P.x.step, spot.count);
  const int weights = Address(c, P.weights, first_tap, spot.column);
  Block sum = before;
  Block pixels = before;
  for (int tap = 0; tap < axis.taps.size; ++tap) {
    const int x = first_x + tap * axis.dilation;
    const vec4 w = LoadQuad(c, 2, weights + tap * P.tap_step, P.weights.step, spot.count);
    const int last = PixelAddress(c, line, x + 3 * axis.stride);
    if (tap > 0 && axis.stride == axis.dilation) {
      pixels = Shifted(pixels, aligned ? LoadAligned(c, 1, last) : LoadUnaligned(c, 1, last, offsets, spot.count));
    } else {
      const ivec4 at = Ivec4(PixelAddress(c, line, x), PixelAddress(c, line, x + axis.stride),
                             PixelAddress(c, line, x + 2 * axis.stride), last);
      pixels = LoadBlock(c, 1, aligned, at, P.x.step, spot.count);
    }
    sum = BlockOf(sum.r0 + pixels.r0 * w, sum.r1 + pixels.r1 * w, sum.r2 + pixels.r2 * w, sum.r3 + pixels.r3 * w);
  }
  return sum;
}

void Main(const Context c) {
  Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  const int output_line = Divide(spot.row, P.fours);
  const int end = (output_line + 1) * P.window.x.positions.size;
  spot.row = end - P.window.x.positions.size + 4 * (spot.row - output_line * P.fours.size);
  const ivec4 origin = WindowOrigin(c, P.x, spot.row);

  Block sum = Filled(0.0f);
  for (int tap = 0; tap < P.window.taps; tap += P.window.x.taps.size) {
    const ivec4 point = origin + TapOffset(c, tap);
    const int line = point.w - point.x * P.window.x.step + spot.column * P.x.step;
    if (IsInside(c, Ivec4(0, point.y, point.z, 0))) sum = AddLine(c, sum, spot, line, point.x, tap);
  }
  for (int left = min(end - spot.row, 4); left > 0; --left, ++spot.row, sum = Shifted(sum, sum.r0)) {
    StoreQuad(spot, P.y, Program(spot, sum.r0));
  }
}
