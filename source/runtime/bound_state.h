#pragma once

#include <vector>

#include "runtime/graph_runner.h"
#include "runtime/ports.h"

namespace strida {

// Outputs that become inputs of the next run, and stay in the backend's memory meanwhile.
class BoundState {
 public:
  BoundState(Engine& engine, Ports& ports, const Graph& graph)
      : engine_(engine),
        ports_(ports),
        graph_(graph),
        slot_numbers_(graph.inputs.size(), -1),
        is_bound_(graph.outputs.size()) {}

  Status Link(int input, int output);
  bool HasInput(int input) const { return Find(input) != nullptr; }
  bool HasOutput(int output) const { return output >= 0 && output < std::ssize(is_bound_) && is_bound_[output]; }

  // What the next run starts from, for any input.
  Status Feed(int input, RuntimeValue& value);
  // Takes the new state from a finished run. On failure, all of the old state stays.
  Status Commit(const GraphRunner& runner);

  Result<Output> Copy(int input);
  Status Reset(int input);
  void ResetAll();
  Status Cut(int input, int64_t axis, int64_t begin, int64_t end);

 private:
  struct Slot {
    int input;
    int output;
    bool set = false;
    RuntimeValue value;
    RuntimeValue next;  // During Commit.
  };

  const Slot* Find(int input) const;
  Result<Slot*> Require(int input);
  const GraphValue& Declaration(int input) const { return graph_.values[graph_.inputs[input]]; }
  void Clear(Slot& slot);
  Status FeedPlain(int input, RuntimeValue& value);
  Status FeedZeros(int input, RuntimeTensor& tensor);
  Status CheckFits(const Slot& slot) const;
  // Copies a tensor that is a view of the caller's memory.
  Status Own(RuntimeTensor& tensor);

  Engine& engine_;
  Ports& ports_;
  const Graph& graph_;
  std::vector<Slot> slots_;
  std::vector<int> slot_numbers_;  // By input, or -1.
  std::vector<bool> is_bound_;     // By output.
  std::vector<Dims> last_sizes_;   // Of the other inputs.
};

}  // namespace strida
