#include "base/memory.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace strida::cli {

uint64_t MachineMemoryBytes() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

void RequireMemory(uint64_t bytes) {
  static const auto most = static_cast<int64_t>(std::min<uint64_t>(MachineMemoryBytes(), PTRDIFF_MAX));
  if (bytes <= static_cast<uint64_t>(most)) return;
  Fail("it needs {} of memory, but the machine has {}",
       FormatBytes(static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX))), FormatBytes(most));
}

}  // namespace strida::cli
