#pragma once

#include "program/backend.h"

// What one run of a step takes, with its present sizes.
namespace strida {

// Of the direct method, for the primitives that multiply matrices. The others count as 0.
int64_t Flops(const Step& step);
// For limits: the elements that it visits, or a 256th of its flops if that is more.
double Work(const Step& step);
// The least that a kernel could read and write: each element once.
int64_t BytesAccessed(const Step& step);
// What a raster writes, and the part of that which only repeats one element. The others count as 0.
int64_t BytesCopied(const Step& step);
int64_t BytesFilled(const Step& step);
// Whether it must know the numbers that a small type encodes, which a step that only moves elements need not.
bool ComputesSmallTypes(const Step& step);

}  // namespace strida
