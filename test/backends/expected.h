#pragma once

#include "problem.h"

namespace strida::test {

// The right value of an element, and how far rounding can take a correct kernel from it.
struct Estimate {
  Scalar value;
  double error = 0;  // Infinite where rounding can change the outcome altogether, as at a comparison.

  bool Admits(DType type, Scalar actual) const;
};

// Carries errors through an operation by trying the ends of its operands' ranges.
Estimate Propagate(const Instruction& instruction, DType operand_type, Estimate a, Estimate b);

// What the reference backend gives with dense layouts.
std::vector<Array> RunDense(const Problem& problem);

// For each element of each output.
std::vector<std::vector<Estimate>> Expect(const Problem& problem);

}  // namespace strida::test
