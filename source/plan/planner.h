#pragma once

#include <span>

#include "plan/schedule.h"
#include "program/backend.h"

namespace strida {

// Fuses, picks layouts and plans memory. Without `optimize`, every value gets its own step and its own memory.
Result<Schedule> MakeSchedule(Program& program, std::span<const Wanted> wanted, const Backend& backend, bool optimize);

}  // namespace strida
