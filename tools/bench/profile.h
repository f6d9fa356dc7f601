#pragma once

#include "base/json.h"
#include "bench/measure.h"

namespace strida::cli {

// The fields that --profile adds to a row. It makes runs of its own, so the row's times are free of it. It then
// measures the machine, which takes memory and empties the caches.
Json Profile(Session& session, const MeasureOptions& options, const StageCallback& report);

}  // namespace strida::cli
