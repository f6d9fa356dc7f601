#pragma once

#include <span>

#include "plan/schedule.h"

namespace strida {

// For each value, how many operations, regions and results need it, counting only those that are needed themselves.
std::vector<int> CountReaders(const Program& program, std::span<const Wanted> wanted);

}  // namespace strida
