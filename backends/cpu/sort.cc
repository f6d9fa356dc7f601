#include "cpu/kernel.h"

namespace strida::cpu {

// The backend declines sorts.
std::unique_ptr<Kernel> MakeKernel(Context& /*context*/, const Step& /*step*/, const Sort& /*sort*/) { return nullptr; }

}  // namespace strida::cpu
