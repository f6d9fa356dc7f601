#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gpu/program_cache.h"

namespace strida {

struct GpuOptions {
  std::string name;  // The driver's.
  std::shared_ptr<gpu::SharedDevice> device;
  std::shared_ptr<gpu::ProgramCache> cache;  // Optional.
  bool halves = false;                       // Whether to multiply by constant weights in float16, if the device can.
  // In place of the device's own, to try what a smaller one would do. None counts for more than the device has.
  std::optional<gpu::DeviceLimits> limits;
  // Roughly the multiplications in one submission. Zero is what a slow device of its kind does in a tenth of a second.
  int64_t submission_work = 0;
  // The lanes that keep the device busy. Zero is a figure for its kind, since Vulkan does not tell.
  int64_t enough_lanes = 0;
  // The positions in one piece of a raster, map, reduction or sort. Zero, or any more, is what 32-bit indices allow.
  int64_t max_positions = 0;
};

}  // namespace strida
