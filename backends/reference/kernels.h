#pragma once

#include "reference/elements.h"

// One function for each primitive, written from its definition in program/primitive.h.
namespace strida::reference {

// indexing.cc
Status Compute(const Raster& raster, const Operands& operands);
Status Compute(const Map& map, const Operands& operands);
Status Compute(const Gather& gather, const Operands& operands);
Status Compute(const Scatter& scatter, const Operands& operands);

// linear.cc
Status Compute(const MatMul& matmul, const Operands& operands);
Status Compute(const Convolution& convolution, const Operands& operands);
Status Compute(const Resample& resample, const Operands& operands);
Status Compute(const Attention& attention, const Operands& operands);

// reductions.cc
Status Compute(const Reduce& reduce, const Operands& operands);
Status Compute(const Pool& pool, const Operands& operands);
Status Compute(const Softmax& softmax, const Operands& operands);
Status Compute(const Norm& norm, const Operands& operands);

// sort.cc
Status Compute(const Sort& sort, const Operands& operands);

}  // namespace strida::reference
