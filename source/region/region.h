#pragma once

#include <optional>
#include <span>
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
Region Simplify(Region region);

// Appends to `result` the regions that do what `outer` does, but read the sources of `inner`, the simplified and
// disjoint regions that define outer's source. Returns false, with `result` unspecified, if that takes more than
// `limit` regions or more than kMaxRank axes.
bool Compose(const Region& outer, std::span<const Region> inner, int limit, std::vector<Region>& result);

// Joins neighbours in the list that continue one another, and drops empty regions. All come out simplified.
void Merge(std::vector<Region>& regions);

// Where the elements of `view` lie, if they can be found through `region` with one stride for each axis.
std::optional<View> Through(const View& view, const Region& region);

}  // namespace strida
