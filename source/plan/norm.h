#pragma once

#include <span>

#include "program/program.h"

namespace strida {

// Turns a map that multiplies or divides into a Norm, if it ends an RMS norm or a layer norm over the last axis that is
// spelled out in means and maps, and nothing else reads what lies between. The maps before it must be fused already.
// `readers` is by value. Returns whether it did.
bool FuseNorm(Operation& map, std::span<const int> readers);

}  // namespace strida
