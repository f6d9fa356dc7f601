#include "plan/readers.h"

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

}  // namespace strida
