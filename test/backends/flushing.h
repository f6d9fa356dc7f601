// A GPU may take a subnormal float32 for zero, as an operand or as a result. See docs/gpu.md.
#pragma once

#include "expected.h"
#include "program/backend.h"

namespace strida::test {

// Multiplies a subnormal number by one to find out.
Result<bool> FlushesSubnormals(Backend& backend);

// The values that an element can have on such a device.
using Outcomes = std::vector<Estimate>;

bool AnyAdmits(const Outcomes& outcomes, DType type, Scalar actual);

// For each element of a map, or of a scatter that multiplies. Other problems get none, and must meet Expect.
std::vector<Outcomes> ExpectFlushed(const Problem& problem);

}  // namespace strida::test
