#pragma once

#include "cpu/context.h"

namespace strida::cpu {

// The best rates of several short trials on all the context's threads.
Peaks MeasurePeaks(Context& context);

}  // namespace strida::cpu
