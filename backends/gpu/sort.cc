#include "gpu/kernels.h"

namespace strida::gpu {

// The backend declines sorts.
void Encode(Encoder& /*encoder*/, const Step& /*step*/, const Sort& /*sort*/) {}

}  // namespace strida::gpu
