// What the system tells of itself and of this process. None of it opens a GPU's driver.
#pragma once

#include "base/json.h"

namespace strida::cli {

// An empty name is looked up.
Json DescribeMachine(std::string name);

// Of all threads, in user space and in the kernel.
double CpuSeconds();

// These are null where the system does not tell.
Json ResidentBytes();
Json PeakResidentBytes();
Json HottestCelsius();

}  // namespace strida::cli
