#pragma once

#include <optional>
#include <vector>

#include "plan/locator.h"

namespace strida {

// An input of several regions that an operation can read where they lie, by running once for each slab of one axis.
struct Slabs {
  struct Slab {
    int64_t start;
    Place place;
  };

  int input;
  int axis;
  std::vector<Slab> slabs;

  // The task for one slab, from that for the whole, whose operands are broadcast.
  Task Cut(Task task, const Slab& slab) const;
};

// `unit_axis` is where the first input needs stride 1.
std::optional<Slabs> FindSlabs(const Operation& operation, int unit_axis, Locator& locator);

}  // namespace strida
