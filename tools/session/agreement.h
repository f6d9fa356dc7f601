// Whether an output is the one that was expected.
#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "data/array.h"

namespace strida::cli {

inline constexpr double kTolerance = 1e-3;

inline constexpr double kHalfTolerance = 2e-2;

inline double DefaultTolerance(std::string_view precision) { return precision == "fp16" ? kHalfTolerance : kTolerance; }

// The one that was asked for, or else the one for the precision in which a session has just run.
double ToleranceFor(std::optional<double> asked, const std::string& stats_json);

struct CaseValues {
  Values present;
  std::set<std::string> absent;  // Optionals that have no value.

  // Copies it.
  void Add(const std::string& name, const Value& value);
};

struct Verdict {
  bool agrees = false;
  std::string detail;
  bool is_vacuous = false;  // Whether both have only NaN and infinities.
  // The largest error over the largest magnitude expected. A difference in what must be equal is infinite.
  double error = agrees ? 0 : INFINITY;
};

// Types, shapes, integers, and the places of NaN and infinities must be equal. The other floats of a tensor agree when
// their largest error is at most `tolerance` of the largest magnitude expected.
Verdict CheckOutput(const Value& got, const std::string& name, const CaseValues& expected, double tolerance);

}  // namespace strida::cli
