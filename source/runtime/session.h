#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/checked_graph.h"
#include "runtime/options.h"

namespace strida {

class OutputSink;
struct CustomOperator;

// Of the last run.
struct RunStats {
  int64_t bytes_copied = 0;  // By rasters.
  int64_t dispatches = 0;
  int64_t plans_built = 0;
  double planning_seconds = 0;
  int64_t arena_bytes = 0;
  int64_t pool_bytes = 0;
  int64_t packed_weight_bytes = 0;
  int64_t scratch_bytes = 0;
  std::vector<std::string> fallback_ops;
  DeviceCounters device;
  std::string backend;
  std::string device_name;  // Empty for the host.
};

// Runs one model, on one thread at a time. Inputs and outputs are numbered as in the graph. After any error, the
// Session is still usable.
class Session {
 public:
  static Result<std::unique_ptr<Session>> Create(CheckedGraph graph, SessionOptions options);
  ~Session();

  const Graph& graph() const;
  // The error lists the names that exist.
  Result<int> FindInput(std::string_view name) const;
  Result<int> FindOutput(std::string_view name) const;

  // For the Custom nodes of that name, which may be defined once.
  Status DefineOperator(const std::string& name, CustomOperator definition);

  // These check types and shapes against the model's. The elements are not copied: they are read by every run until
  // the input is set again or cleared.
  Status SetInput(int input, const TensorRef& tensor);
  Status SetArrayInput(int input, std::span<const TensorRef> elements);
  // An optional input that is left out is absent too.
  Status SetAbsentInput(int input);
  // Makes runs write a tensor output here. They fail if it is too small, misaligned or overlaps another buffer of the
  // caller's.
  Status SetOutputBuffer(int output, std::span<std::byte> buffer);
  // Makes runs fail if a tensor output has another type or shape.
  Status RequireOutput(int output, DType type, std::span<const int64_t> shape);
  // Forgets all inputs and output buffers.
  void ClearBindings();

  // With a sink, each tensor that the run gives goes to the memory that that opens, and output() has only the kinds.
  Status Run(OutputSink* sink = nullptr);
  // After a run that succeeded. Copies of its tensors stay valid and unchanged through later runs.
  const Output& output(int output) const;
  RunStats stats() const;

  // Setting a bound input replaces the state for the next run, and is forgotten once a run succeeds. A run that fails
  // leaves the state as it was. State that is unset is the input's default, absent, or zeros if its shape is known.
  bool IsState(int output) const;  // If so, output() has nothing for it.
  bool TakesState(int input) const;
  Result<Output> CopyState(int input);
  Status ResetState(int input);
  void ResetState();
  // Keeps [begin:end] by Python's rules, and copies nothing. A sequence has the one axis 0.
  Status CutState(int input, int64_t axis, int64_t begin, int64_t end);

  // Stops the run in progress, if there is one. Any thread or a signal handler may call it.
  void Cancel();
  // For each later run. Zero for none.
  void SetTimeout(std::chrono::nanoseconds timeout);

  // Gives back the memory that only a run needs.
  void Trim();

  // Turning it on starts each step's time from zero.
  void SetProfiling(bool on);
  Peaks MeasurePeaks();
  // The cached plans: what each operator became, the steps, and the copies with their reasons. See docs/reports.md.
  std::string PlansJson() const;

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace strida
