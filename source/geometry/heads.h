#pragma once

#include <string_view>

#include "geometry/context.h"

// Transformers keep heads as [batch, heads, length, size], or side by side as [batch, length, heads * size].
namespace strida {

// The number of heads that an attribute gives.
Result<int64_t> HeadCount(Context& context, std::string_view attribute);

// Both give the first form. For floats in the second, the number or the attribute says how many heads there are.
Result<Value> SplitHeads(Value x, int64_t heads);
Result<Value> SplitHeads(Context& context, Value x, std::string_view attribute);
// From the first form to the second.
Value JoinHeads(Value x);

}  // namespace strida
