#pragma once

#include <cstdint>

namespace strida::test {

// How many times operator new has been called, on any thread.
int64_t AllocationCount();

}  // namespace strida::test
