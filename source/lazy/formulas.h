// The elementwise operators, each as graph operators.
#pragma once

#include <string_view>
#include <vector>

#include "lazy/node.h"

namespace strida::lazy {

struct Formula {
  enum Flag {
    kToFloat = 1,         // Integers become float32.
    kNoBool = 2,          // It refuses bools.
    kNoFloat = 4,         // It refuses floats.
    kAsBool = 8,          // Each operand is cast to bool, with no promotion.
    kKeepsBool = 16,      // Otherwise bools are computed as bytes.
    kPredicate = 32,      // The result is bool.
    kWideHalf = 64,       // float16 is computed in float32, so that numbers keep their precision.
    kExactNumbers = 128,  // A number must fit the type. Otherwise it wraps.
    kDivides = 256,       // An integer divisor must not be zero.
    kAlpha = 512,         // It may take one more operand.
    kFirstType = 1024,    // The first operand decides the type.
    kLowBound = 2048,     // The second operand is one.
    kHighBound = 4096,    // The last is.
  };

  std::string_view name;
  int flags;
  // The operands have one type, and each has rank 0 or that of the result.
  Expr (*record)(const std::vector<Expr>& x);
  int condition = -1;  // An operand that is bool instead.

  bool Has(Flag flag) const { return (flags & flag) != 0; }
};

// By strida_map_op, whose hundreds give the number of operands. Null if there is none.
const Formula* FindFormula(int op);
constexpr size_t OperandCount(int op) { return op / 100 + 1; }

}  // namespace strida::lazy
