#pragma once

#include <optional>
#include <span>
#include <vector>

#include "region/region.h"

namespace strida {

// Appends to `result` the regions that do what `outer` does, but read the sources of `inner`, the simplified and
// disjoint regions that define outer's source. Returns false, with `result` unspecified, if `inner` does not define
// all that `outer` reads, or if that takes more than `limit` regions in all or more than kMaxRank axes. `outer.to` may
// be any view.
bool Compose(const Region& outer, std::span<const Region> inner, int limit, std::vector<Region>& result);

// Where the elements of `view` lie in the sources of simplified regions, if that is one source with one stride for each
// axis. The result has the view's sizes, and a dense target.
std::optional<Region> Through(const View& view, std::span<const Region> regions);

}  // namespace strida
