#include "plan/planner.h"

#include "plan/passes.h"

namespace strida {

std::vector<int> CountReaders(const Program& program, std::span<const Wanted> wanted) {
  std::vector<int> readers(program.value_count());
  std::vector<int> pending;
  const auto read = [&](int id) {
    if (readers[id]++ == 0) pending.push_back(id);
  };
  for (const Wanted& result : wanted) read(result.value.id());
  // Fusion adds views after their readers, so the ids give no order.
  while (!pending.empty()) {
    const Value value = program.value(pending.back());
    pending.pop_back();
    for (const Region& region : value->regions) read(region.source);
    if (value->origin != Origin::kComputed) continue;
    for (const Value input : program.operations()[value->operation].inputs) read(input.id());
  }
  return readers;
}

Result<Schedule> MakeSchedule(Program& program, std::span<const Wanted> wanted, const Backend& backend, bool optimize) {
  if (optimize) Fuse(program, wanted, backend.limits());
  Schedule schedule = PickLayouts(program, wanted, backend, optimize);
  if (optimize) PlaceProducers(schedule);
  if (optimize) PipeChains(schedule, backend);
  STRIDA_TRY(PlanArenas(schedule, backend.limits(), optimize));
  return schedule;
}

}  // namespace strida
