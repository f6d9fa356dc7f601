#pragma once

#include <span>

#include "program/program.h"

namespace strida {

// Turns a MatMul with no epilogue into an Attention, if its first input is the softmax of another product and nothing
// else reads what lies between the two. `readers` is by value.
void FuseAttention(Operation& product, std::span<const int> readers, int max_inputs);

}  // namespace strida
