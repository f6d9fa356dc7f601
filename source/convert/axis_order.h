// Orders of axes, as Transpose takes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace strida {

inline std::vector<int64_t> Inverse(const std::vector<int64_t>& order) {
  std::vector<int64_t> inverse(order.size());
  for (size_t a = 0; a < order.size(); ++a) inverse[order[a]] = static_cast<int64_t>(a);
  return inverse;
}

// From [batch, spatial..., channels] to [batch, channels, spatial...].
inline std::vector<int64_t> ToChannelsFirst(int64_t rank) {
  std::vector<int64_t> order = {0, rank - 1};
  for (int64_t a = 1; a < rank - 1; ++a) order.push_back(a);
  return order;
}

inline std::vector<int64_t> ToChannelsLast(int64_t rank) { return Inverse(ToChannelsFirst(rank)); }

}  // namespace strida
