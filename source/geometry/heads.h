#pragma once

#include <string_view>

#include "geometry/context.h"

// Transformers keep heads as [batch, heads, length, size], or side by side as [batch, length, heads * size].
namespace strida {

// Gives the first form. For an input in the second, the attribute `count` says how many heads there are.
Result<Value> SplitHeads(Context& context, int input, std::string_view count);
// From the first form to the second.
Value JoinHeads(Value x);

}  // namespace strida
