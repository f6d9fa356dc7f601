#pragma once

#include <cstdint>

namespace strida {

// Whether a convolution's groups have so few filters that they run in a float32 kernel of their own. Lowering decodes
// such weights, so compressing them would save no memory.
template <typename Size>
bool HasNarrowGroups(const Size& filters, int64_t groups) {
  constexpr int64_t kMinGroupFilters = 16;
  return groups > 1 && filters / groups < kMinGroupFilters;
}

}  // namespace strida
