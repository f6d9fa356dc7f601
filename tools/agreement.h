// Whether an output is the one that was expected.
#pragma once

#include <span>
#include <string>

#include "data/array.h"

namespace strida::cli {

struct Verdict {
  bool agrees = false;
  std::string detail;
};

// Types, shapes, integers, and the places of NaN and infinities must be equal. The other floats of a tensor agree when
// their largest error is at most 1e-3 of the largest magnitude expected.
Verdict Compare(const Value& got, std::span<const Array> expected);

}  // namespace strida::cli
