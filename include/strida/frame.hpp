// C++20 over frame.h, whose comments give the rules.
#pragma once

#include <array>

#include "strida/frame.h"
#include "strida/strida.hpp"

namespace strida {
inline namespace v1 {

using Frame = strida_frame;
using FrameOptions = strida_frame_options;

struct Transform : strida_transform {
  // Left, top, right and bottom.
  std::array<float, 4> MapBox(std::array<float, 4> box) const {
    detail::Check(strida_transform_box(this, box.data()));
    return box;
  }
};

// `tensor` is a span, vector or array, whose elements decide the options' `dtype`. Their `struct_size` is set too.
template <typename Elements>
Transform FrameToTensor(const Frame& frame, FrameOptions options, Elements&& tensor) {
  const std::span elements(tensor);
  options.struct_size = sizeof(options);
  options.dtype = DTypeOf<typename decltype(elements)::value_type>();
  Transform transform{};
  detail::Check(strida_frame_to_tensor(&frame, &options, elements.data(), elements.size_bytes(), &transform));
  return transform;
}

}  // namespace v1
}  // namespace strida
