#include "plan/planner.h"

#include "plan/passes.h"

namespace strida {

Result<Schedule> MakeSchedule(Program& program, std::span<const Wanted> wanted, const Backend& backend, bool optimize) {
  if (optimize) Fuse(program, wanted, backend.limits());
  Schedule schedule = PickLayouts(program, wanted, backend, optimize);
  if (optimize) PlaceProducers(schedule);
  if (optimize) PipeChains(schedule, backend);
  STRIDA_TRY(PlanArenas(schedule, backend.limits(), optimize));
  return schedule;
}

}  // namespace strida
