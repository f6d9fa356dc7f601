#pragma once

#include <string_view>

#include "gpu/devices.h"
#include "gpu/program_cache.h"
#include "runtime/session.h"

namespace strida {

struct BackendRequest {
  std::string_view name = "cpu";
  std::string_view precision = "fp32";
  int threads = 0;
  std::string_view device;
  std::string_view cache_path;
  std::span<const std::byte> cache_data;
  std::string_view cores;
};

struct Backends {
  SessionOptions options;                    // With the backend and its fallbacks.
  std::shared_ptr<gpu::ProgramCache> cache;  // Null unless the backend compiles programs.
  std::shared_ptr<gpu::SharedDevice> gpu;    // Null for the host.
  std::vector<int> cores;                    // For a CoreScope around each run.
};

Result<Backends> MakeBackends(const BackendRequest& request);

// For folding constants, which takes less time than starting a pool of threads.
Result<SessionOptions> MakeSerialCpuBackends();

}  // namespace strida
