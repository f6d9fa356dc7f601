#pragma once

#include "problem.h"

// Products with coded weights, made from plain ones.
namespace strida::test {

// Any matmul with one matrix, or any convolution, in float32 and without an epilogue.
Problem RandomProduct(Random& random);

int ResultColumnAxis(const Problem& product);

// Gives `plain` weights that the coding holds exactly, and returns the same problem with their codes. If the depth does
// not suit nibbles, they are bytes.
Problem Encode(Random& random, Problem& plain, Coding coding);

// The same shapes, with random bytes and zero points for both factors, and int32 results.
Problem ToIntegers(Random& random, const Problem& plain);

}  // namespace strida::test
