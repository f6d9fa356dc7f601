#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/status.h"
#include "gpu/shader.h"

namespace strida::vulkan {

// What a device can be told to keep in 32-bit floats, through VK_KHR_shader_float_controls.
struct FloatControls {
  bool special_values = false;  // Signed zeros, infinities and NaNs.
  bool denormals = false;
};

// Finishes a SPIR-V module that the build made, so that no shader compiler is needed at run time. The calls become the
// body of its function Program, if it has one. Names, and functions that nothing calls, are dropped.
Result<std::vector<uint32_t>> Link(std::span<const uint32_t> module, std::span<const gpu::Call> program,
                                   FloatControls controls);

}  // namespace strida::vulkan
