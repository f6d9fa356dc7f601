#pragma once

#include <cstdint>

namespace strida::cli {

uint64_t MachineMemoryBytes();

// Fails beyond the machine's memory. The system may grant that much, and then kill the command as it is filled.
void RequireMemory(uint64_t bytes);

}  // namespace strida::cli
