#pragma once

#include <climits>
#include <map>
#include <set>

#include "geometry/lowering.h"
#include "runtime/array.h"

namespace strida {

// Where the main graph's tensor outputs go.
class OutputSink {
 public:
  virtual ~OutputSink() = default;
  // Backend memory for a dense output, which the plan then fills.
  virtual Result<Binding> Open(int output, DType type, const Dims& shape) = 0;
};

// The last reader of what a loop captures, which is set once for all its passes.
inline constexpr int kCaptured = INT_MAX;

// A graph as its plans see it.
struct Scope {
  Scope(const Graph& graph, bool in_loop, OutputSink* sink);

  // An output of a graph that returns as an input.
  struct Feedback {
    size_t input;
    size_t output;
  };

  // If the output is the input concatenated with something, here or in the branches of an If, the input may grow.
  void FindGrowth(Feedback feedback);

  const Graph& graph;
  Lifetimes lifetimes;
  Frame frame;
  bool in_loop;
  bool streams = false;          // Whether the session has bound state, so that sizes may grow from run to run.
  OutputSink* sink;              // Of the main graph. The outputs of a nested one stay in its frame.
  std::vector<bool> feeds_back;  // By node.
  std::multimap<int, Feedback> branch_feedback;  // By If node.
  std::vector<Feedback> written_into;  // Outputs that are written over the elements of an input, and not kept.
  std::set<ValueId> state_inputs;
  std::set<ValueId> state_outputs;  // They stay in the frame too.
};

}  // namespace strida
