// C++20 over frame.h, whose comments give the rules.
#pragma once

#include <array>

#include "strida/frame.h"
#include "strida/strida.hpp"

namespace strida {
inline namespace v1 {

struct Plane {
  const void* data = nullptr;
  size_t size_bytes = 0;
  int32_t row_stride_bytes = 0;
  int32_t pixel_stride_bytes = 0;
};

struct Frame {
  strida_pixel_format format = STRIDA_RGB;
  int32_t width = 0;
  int32_t height = 0;
  Plane planes[3] = {};
  strida_yuv_encoding encoding = STRIDA_BT601_FULL;
};

struct FrameOptions {
  std::array<int32_t, 4> crop = {};
  int32_t rotation_degrees = 0;
  bool mirror = false;
  int32_t width = 0;
  int32_t height = 0;
  strida_fit fit = STRIDA_STRETCH;
  strida_pixel_format channels = STRIDA_RGB;
  std::array<float, 3> padding = {};
  std::array<float, 3> mean = {};
  std::array<float, 3> scale = {};
  strida_frame_layout layout = STRIDA_NCHW;
};

struct Transform : strida_transform {
  // Left, top, right and bottom.
  std::array<float, 4> MapBox(std::array<float, 4> box) const {
    detail::Check(strida_transform_box(this, box.data()));
    return box;
  }
};

// `tensor` is a span, vector or array of float, uint8_t or int8_t.
template <typename Elements>
Transform FrameToTensor(const Frame& frame, const FrameOptions& options, Elements&& tensor) {
  const std::span elements(tensor);
  strida_frame c_frame = {frame.format, frame.width, frame.height, {}, frame.encoding};
  for (int i = 0; i < 3; ++i) {
    const Plane& plane = frame.planes[i];
    c_frame.planes[i] = {plane.data, plane.size_bytes, plane.row_stride_bytes, plane.pixel_stride_bytes};
  }
  const strida_frame_options c_options = {.struct_size = sizeof(strida_frame_options),
                                          .crop = {options.crop[0], options.crop[1], options.crop[2], options.crop[3]},
                                          .rotation_degrees = options.rotation_degrees,
                                          .mirror = options.mirror ? 1 : 0,
                                          .width = options.width,
                                          .height = options.height,
                                          .fit = options.fit,
                                          .channels = options.channels,
                                          .padding = {options.padding[0], options.padding[1], options.padding[2]},
                                          .mean = {options.mean[0], options.mean[1], options.mean[2]},
                                          .scale = {options.scale[0], options.scale[1], options.scale[2]},
                                          .dtype = DTypeOf<typename decltype(elements)::value_type>(),
                                          .layout = options.layout,
                                          .reserved = 0};
  Transform transform{};
  detail::Check(strida_frame_to_tensor(&c_frame, &c_options, elements.data(), elements.size_bytes(), &transform));
  return transform;
}

}  // namespace v1
}  // namespace strida
