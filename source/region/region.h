#pragma once

#include <vector>

#include "region/view.h"

namespace strida {

// target[to(i)] = source[from(i)] for each index i. Both views have the same sizes, and `to` hits no address twice.
struct Region {
  int source = 0;
  View from;
  View to;
};

// The same copy in canonical form: no axis of size 1, `to` strides positive and descending, contiguous axes joined.
Region Simplify(const Region& region);

// Joins neighbours in the list that continue one another, and drops empty regions. All come out simplified.
void Merge(std::vector<Region>& regions);

}  // namespace strida
