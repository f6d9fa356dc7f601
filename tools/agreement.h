// Whether an output is the one that was expected.
#pragma once

#include <string>

#include "cases.h"

namespace strida::cli {

struct Verdict {
  bool agrees = false;
  std::string detail;
  bool is_vacuous = false;  // Whether both have only NaN and infinities.
};

// Types, shapes, integers, and the places of NaN and infinities must be equal. The other floats of a tensor agree when
// their largest error is at most 1e-3 of the largest magnitude expected.
Verdict CheckOutput(const Value& got, const std::string& name, const CaseValues& expected);

}  // namespace strida::cli
