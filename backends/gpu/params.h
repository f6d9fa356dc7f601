#pragma once

#include <cstdint>

// The structs and numbers that the host shares with the shaders.
namespace strida::gpu {

using uint = uint32_t;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define STRUCT(Name) struct alignas(16) Name
#define CONSTANT(name, value) inline constexpr int name = (value);
// NOLINTEND(bugprone-macro-parentheses)
#include "gpu/shaders/params.inc"
#include "gpu/shaders/sort.inc"
#undef STRUCT
#undef CONSTANT

}  // namespace strida::gpu
