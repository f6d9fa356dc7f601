#include "plan/planner.h"

#include "plan/passes.h"

namespace strida {

std::vector<int> CountReaders(const Program& program, std::span<const Wanted> wanted) {
  std::vector<int> readers(program.value_count());
  for (const Wanted& result : wanted) ++readers[result.value.id()];
  for (int id = program.value_count() - 1; id >= 0; --id) {
    if (readers[id] == 0) continue;
    const Value value = program.value(id);
    for (const Region& region : value->regions) ++readers[region.source];
    if (value->origin != Origin::kComputed) continue;
    for (const Value input : program.operations()[value->operation].inputs) ++readers[input.id()];
  }
  return readers;
}

Result<Schedule> MakeSchedule(Program& program, std::span<const Wanted> wanted, const Backend& backend, bool optimize) {
  if (optimize) Fuse(program, wanted, backend.limits());
  Schedule schedule = PickLayouts(program, wanted, backend, optimize);
  if (optimize) PlaceProducers(schedule);
  STRIDA_TRY(PlanArenas(schedule, backend.limits(), optimize));
  return schedule;
}

}  // namespace strida
