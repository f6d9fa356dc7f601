#pragma once

#include "gpu/encoder.h"

// The second factor of a product: weights, keys or values.
namespace strida::gpu {

// Whether a step's second input is copied into the order that suits its kernel.
bool PacksWeights(const Step& step);
// That input, in a layout of its elements whose last axis is the columns. Padding counts among those of packed ones.
Sheet PlaceWeights(Encoder& encoder, const Step& step, const Layout& layout);

// The batch axes of [batch..., K, N] along which this factor changes. The rest can join the rows of the first factor.
int DistinctBatchAxes(const Layout& layout);

// A sheet whose innermost row axis is the depth, along which the product sums.
struct Factor {
  // Only the first `kept_axes` of the other row axes are told apart.
  Factor(const Sheet& whole, int kept_axes);

  Matrix Describe(Launch& launch) const;

  Sheet batches;
  int depth_step;
  bool aligned;  // Along the columns or the depth, whichever LoadFactor reads.
};

}  // namespace strida::gpu
