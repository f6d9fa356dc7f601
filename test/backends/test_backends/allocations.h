#pragma once

#include <cstdint>

namespace strida::test {

// How many times operator new has been called, on any thread.
int64_t AllocationCount();
// Only those that this program's own code makes, and so none of a driver's.
int64_t OwnAllocationCount();
// Makes one of those throw: the one that finds OwnAllocationCount at this number.
void FailOwnAllocation(int64_t number);

}  // namespace strida::test
