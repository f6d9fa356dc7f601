#pragma once

#include "gpu/encoder.h"

// Weights that stay compressed on the device.
namespace strida::gpu {

// Whether a product's weights are coded, or are to become halves.
bool HasCodedFactor(const Step& step, bool halves);

// The most that they can take there.
size_t CodedFactorBytes(const Step& step);

// Packs them, unless that has been done.
Result<CodedFactor> PlaceCodedFactor(Context& context, const Step& step);

}  // namespace strida::gpu
