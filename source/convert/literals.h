#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graph/graph.h"

// Small tensors and attributes, from plain numbers and back.
namespace strida {

// Tensors for the numbers that importers make up, such as axes.
Tensor IntegerList(std::span<const int64_t> values);
Tensor FloatList(std::span<const float> values);
Tensor IntegerScalar(int64_t value);
Tensor FloatScalar(float value);
Tensor BoolList(bool value);

Attribute IntAttribute(std::string name, int64_t value);

// A list of axes, sizes or pads is never longer.
inline constexpr int64_t kMaxListed = 256;

// The elements of an int32 or int64 tensor that has at most `most`.
std::optional<std::vector<int64_t>> ToIntegers(const Tensor& tensor, int64_t most = kMaxListed);

// An int64_t, a float, a string, or a list as long as `fallback`, which stands in if the attribute is absent. Null if
// it is something else: the node must then stay as it is, for lowering to refuse.
template <typename T>
std::optional<T> AttributeOr(const Node& node, std::string_view name, T fallback) {
  const AttributeValue* value = node.Find(name);
  if (value == nullptr) return fallback;
  if constexpr (std::is_arithmetic_v<T>) {
    const auto* list = std::get_if<std::vector<T>>(value);
    return list != nullptr && list->size() == 1 ? std::optional(list->front()) : std::nullopt;
  } else {
    const T* given = std::get_if<T>(value);
    const bool fits = given != nullptr && (std::is_same_v<T, std::string> || given->size() == fallback.size());
    return fits ? std::optional(*given) : std::nullopt;
  }
}

}  // namespace strida
