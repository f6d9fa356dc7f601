#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace strida {

// A node that has constant weights.
struct Layer {
  enum Kind {
    kFilters,            // [outputs, inputs, window...].
    kTransposedFilters,  // [inputs, outputs, window...].
    kRows,               // [outputs, inputs].
    kColumns,            // [inputs, outputs].
    kTable,              // Rows that are gathered.
    kOther,              // A batch of matrices, a left factor or a table of another rank. It stays as it is.
  };

  Kind kind;
  int input;  // Which one the weights are.
  Tensor weights;
  bool has_narrow_groups = false;  // As a depthwise convolution has.
};

// Null unless the node is one, with weights of float32 or float16.
std::optional<Layer> AsLayer(const Graph& graph, const std::vector<bool>& constants, const Node& node);

}  // namespace strida
