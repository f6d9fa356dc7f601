// Cutting a main graph at named tensors. What is here serves every format, and goes by names alone.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace strida {

struct Cut {
  struct Input {
    std::string name;
    DType type = DType::kUnknown;  // Needed only where the model does not declare it.
  };

  std::vector<Input> inputs;         // Beside those of the model's own that are still needed.
  std::vector<std::string> outputs;  // Empty for the model's own.

  bool empty() const { return inputs.empty() && outputs.empty(); }
};

// Which tensors the operators of a main graph read and yield.
struct Wiring {
  struct Operator {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;  // With what its nested graphs read.
    std::vector<std::string> outputs;
  };

  std::string format;                   // Of the file.
  std::vector<std::string> signatures;  // All that the file has.
  std::vector<Operator> operators;      // Each after those that it reads.
  std::vector<std::string> sources;     // The inputs and weights.
  std::vector<std::string> outputs;
};

// What is left by a cut.
struct Part {
  std::vector<bool> operators;
  std::set<std::string, std::less<>> tensors;  // Those that are read, or are outputs.
  std::vector<std::string> outputs;
};

Result<Part> FindPart(const Wiring& wiring, const Cut& cut);
// Its two refusals, for a graph that has cycles. The order of the operators does not matter to them.
Status CheckNames(const Wiring& wiring, const Cut& cut);
Status RefuseUnreadInput(std::string_view name);

// The type of a new input, from what the model declares and what the user gives.
Result<DeclaredType> TypeOfInput(const Cut::Input& input, DeclaredType declared);

}  // namespace strida
