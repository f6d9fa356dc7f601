#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.h"

namespace strida::onnx {

class NodeImport;

// The rows have been checked against the operators of ONNX up to this opset.
inline constexpr int kNewestOpset = 29;

// How one ONNX operator is imported.
struct OperatorRow {
  std::string_view name;
  std::optional<Op> op;         // Absent if the rewrite adds all that the node stands for.
  std::string_view attributes;  // Those that `op` takes. Any other that the rewrite leaves is an error.
  // A kUnsupported error continues the operator's name, as in "in training mode".
  Status (*rewrite)(NodeImport&) = nullptr;
  int first_opset = 1;  // Earlier forms mean something else.
};

// Null if there is no row. ONNX's own domain is the empty one.
const OperatorRow* FindOperator(std::string_view domain, std::string_view name);

}  // namespace strida::onnx
