// Replaces operator new and posix_memalign, so that a chosen allocation fails.
#pragma once

#include <cstdint>

namespace strida::test {

struct Fault {
  int64_t number = -1;    // Among the allocations that are watched, on any thread. -1 for none.
  bool lasts = false;     // Whether the later ones fail too, until the watch ends.
  bool only_own = false;  // Whether to count only what this program's code allocates, and so none of a driver's.
};

// Starts to count from 0.
void PlanFault(const Fault& fault);
int64_t WatchedAllocations();
// All that have not been freed, whether or not they were watched.
int64_t LiveAllocations();

class Watch {
 public:
  Watch();
  Watch(const Watch&) = delete;
  ~Watch();
};

}  // namespace strida::test
