#pragma once

#include <array>
#include <utility>

#include "cpu/context.h"
#include "program/window.h"

namespace strida::cpu {

// A window over an input, always with three axes: those that the step lacks come first and have size 1.
struct Spatial {
  static constexpr int kAxes = 3;

  // `lines` is that of the input's Ring.
  Spatial(const Window& window, const Layout& input, const Layout& output, int64_t lines = INT64_MAX)
      : ring_lines(lines) {
    const int count = window.size.size();
    for (int a = 0; a < count; ++a) {
      axes[kAxes - count + a] = {.input_size = input.sizes[2 + a],
                                 .input_stride = input.strides[2 + a],
                                 .output_size = output.sizes[2 + a],
                                 .size = window.size[a],
                                 .stride = window.stride[a],
                                 .dilation = window.dilation[a],
                                 .pad = window.pad_before[a]};
    }
  }

  const WindowAxis& depth() const { return axes[0]; }
  const WindowAxis& height() const { return axes[1]; }
  const WindowAxis& width() const { return axes[2]; }
  int64_t window_rows() const { return depth().size * height().size; }
  int64_t LineOffset(int64_t y) const { return (y < ring_lines ? y : y % ring_lines) * height().input_stride; }

  struct Pixel {
    int64_t x, y, z, group, image;
  };

  // Of a position in [image, group, output pixels...].
  Pixel PixelAt(int64_t position, int64_t groups) const {
    const auto take = [&](int64_t size) { return std::exchange(position, position / size) % size; };
    return {take(width().output_size), take(height().output_size), take(depth().output_size), take(groups), position};
  }

  // The output pixels, among these of a line, whose taps from `first_tap` to `last_tap` all lie inside the input.
  static Range InsidePixels(const WindowAxis& width, const Range& pixels, int64_t first_tap, int64_t last_tap) {
    int64_t first = pixels.begin;
    int64_t past = pixels.end();
    while (first < past && Position(width, first, first_tap) < 0) ++first;
    while (first < past && Position(width, past - 1, last_tap) >= width.input_size) --past;
    return {first, past};
  }

  // Calls visit(window row, inside, input offset) for the rows of the window at output depth z and height y.
  template <typename Visit>
  void ForEachWindowRow(int64_t z, int64_t y, const Visit& visit) const {
    for (int64_t i = 0; i < depth().size; ++i) {
      const int64_t input_z = Position(depth(), z, i);
      for (int64_t j = 0; j < height().size; ++j) {
        const int64_t input_y = Position(height(), y, j);
        visit(i * height().size + j, Inside(depth(), input_z) && Inside(height(), input_y),
              input_z * depth().input_stride + LineOffset(input_y));
      }
    }
  }

  // Calls visit(input z, input y, input offset) for only those of the rows that lie inside.
  template <typename Visit>
  void ForEachInsideRow(int64_t z, int64_t y, const Visit& visit) const {
    const Range planes = InsideTaps(depth(), z);
    const Range lines = InsideTaps(height(), y);
    for (int64_t i = planes.begin; i < planes.end(); ++i) {
      const int64_t input_z = Position(depth(), z, i);
      for (int64_t j = lines.begin; j < lines.end(); ++j) {
        const int64_t input_y = Position(height(), y, j);
        visit(input_z, input_y, input_z * depth().input_stride + LineOffset(input_y));
      }
    }
  }

  // The taps of an output position that read positions in [begin, end).
  static Range TapsWithin(const WindowAxis& axis, int64_t output, int64_t begin, int64_t end) {
    const int64_t first = Position(axis, output, 0);
    return {TapsBefore(begin - first, axis.size, axis.dilation), TapsBefore(end - first, axis.size, axis.dilation)};
  }
  static Range InsideTaps(const WindowAxis& axis, int64_t output) {
    return TapsWithin(axis, output, 0, axis.input_size);
  }
  static int64_t MostInsideTaps(const WindowAxis& axis) { return std::min(axis.size, axis.input_size); }

  static int64_t Position(const WindowAxis& axis, int64_t output, int64_t tap) {
    return output * axis.stride + tap * axis.dilation - axis.pad;
  }
  static bool Inside(const WindowAxis& axis, int64_t position) { return position >= 0 && position < axis.input_size; }

  std::array<WindowAxis, kAxes> axes;
  int64_t ring_lines;
};

}  // namespace strida::cpu
