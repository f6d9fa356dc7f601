#pragma once

#include <span>

#include "core/status.h"
#include "strida/frame.h"

namespace strida::frame {

// As strida_frame_to_tensor. After an error, the tensor is as it was.
Result<strida_transform> Convert(const strida_frame& frame, const strida_frame_options& options,
                                 std::span<std::byte> tensor);

}  // namespace strida::frame
