#include "strida/frame.h"

#include "bindings/boundary.h"
#include "frame/convert.h"

using strida::Guard;
using strida::Status;

strida_status strida_frame_to_tensor(const strida_frame* frame, const strida_frame_options* options, void* tensor,
                                     size_t size_bytes, strida_transform* transform) {
  return Guard(__func__, {{"frame", frame}, {"options", options}, {"tensor", tensor, size_bytes}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida_frame_options given, strida::ReadOptions(options));
    STRIDA_ASSIGN(const strida_transform back,
                  strida::frame::Convert(*frame, given, {static_cast<std::byte*>(tensor), size_bytes}));
    if (transform != nullptr) *transform = back;
    return {};
  });
}

strida_status strida_transform_box(const strida_transform* transform, float* box) {
  return Guard(__func__, {{"transform", transform}, {"box", box}}, [&]() -> Status {
    const float corners[] = {box[0], box[1], box[2], box[3]};
    for (int axis = 0; axis < 2; ++axis) {
      const float* const m = transform->m + 3 * axis;
      const float first = m[0] * corners[0] + m[1] * corners[1] + m[2];
      const float second = m[0] * corners[2] + m[1] * corners[3] + m[2];
      box[axis] = std::min(first, second);
      box[axis + 2] = std::max(first, second);
    }
    return {};
  });
}
