#pragma once

#include "bindings/session_tensors.h"
#include "bindings/value.h"
#include "gpu/devices.h"
#include "gpu/program_cache.h"

struct strida_session {
  std::unique_ptr<strida::Session> runtime;
  std::vector<strida_value> outputs;
  std::vector<strida::TensorRef> sequence;  // Reused, so that a steady run allocates nothing.
  std::string report;
  std::shared_ptr<strida::gpu::ProgramCache> cache;
  std::vector<std::byte> cache_bytes;
  std::string backend;
  std::shared_ptr<strida::gpu::SharedDevice> gpu;
  std::vector<int> cores;
  strida::SessionTensors tensors;
};

namespace strida {

Status CheckIndex(std::string_view what, size_t index, size_t count);
Result<int> ToInput(const strida_session& session, size_t input);
Result<int> ToUnboundOutput(const strida_session& session, size_t output);

}  // namespace strida
