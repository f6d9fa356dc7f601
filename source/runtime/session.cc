#include "runtime/session.h"

#include <algorithm>
#include <map>

#include "core/log.h"
#include "core/on_exit.h"
#include "graph/variables.h"
#include "runtime/bound_state.h"
#include "runtime/graph_runner.h"
#include "runtime/ports.h"

namespace strida {
namespace {

// Finds an input or an output by its name.
class PortNames {
 public:
  PortNames(const Graph& graph, std::span<const ValueId> ids, std::string_view kind) : kind_(kind) {
    for (const ValueId id : ids) {
      numbers_.emplace(graph.values[id].name, static_cast<int>(names_.size()));
      names_.push_back(graph.values[id].name);
    }
  }

  Result<int> Find(std::string_view name) const {
    if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
    if (names_.empty()) return InvalidArgument("the model has no {} named '{}'; it has no {}s", kind_, name, kind_);
    std::string list;
    for (const std::string_view other : names_) list += Format(list.empty() ? "'{}'" : ", '{}'", other);
    return InvalidArgument("the model has no {} named '{}'; use {}", kind_, name, list);
  }

 private:
  std::string_view kind_;
  std::vector<std::string_view> names_;
  std::map<std::string_view, int> numbers_;
};

bool Uses(const Graph& graph, const std::string& custom) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return (CustomName(node) != nullptr && *CustomName(node) == custom) ||
           std::ranges::any_of(node.graphs, [&](const Graph& nested) { return Uses(nested, custom); });
  });
}

DeviceCounters operator-(const DeviceCounters& a, const DeviceCounters& b) {
  return {.programs_compiled = a.programs_compiled - b.programs_compiled,
          .recordings = a.recordings - b.recordings,
          .submissions = a.submissions - b.submissions,
          .bytes_uploaded = a.bytes_uploaded - b.bytes_uploaded,
          .bytes_downloaded = a.bytes_downloaded - b.bytes_downloaded,
          .half_steps = a.half_steps - b.half_steps};
}

}  // namespace

struct Session::State {
  State(CheckedGraph checked, SessionOptions options)
      : graph(std::move(checked)),
        engine(std::move(options)),
        ports(engine, *graph),
        runner(engine, *graph, false, &ports),
        bound(engine, ports, *graph) {}

  Status Link(int input, int output) {
    STRIDA_TRY(bound.Link(input, output));
    runner.BindState(input, output);
    return {};
  }

  // A run, but for the change of state.
  Status Compute(OutputSink* sink) {
    engine.memory.Rewind();
    STRIDA_TRY(ports.BeginRun(sink));
    for (int i = 0; i < std::ssize(graph->inputs); ++i) STRIDA_TRY(bound.Feed(i, runner.input(i)));
    STRIDA_TRY(runner.Run());
    for (int i = 0; i < std::ssize(graph->outputs); ++i) {
      if (!bound.HasOutput(i)) STRIDA_TRY(ports.Finish(i, runner.output(i)));
    }
    return {};
  }

  Status Run(OutputSink* sink) {
    const OnExit release([&] { runner.Release(); });
    STRIDA_TRY(engine.Finish(Compute(sink)));
    return bound.Commit(runner);
  }

  // After a run that failed. It gives back all that a later run can make again.
  void Forget() {
    runner.DropPlans();
    engine.copier.Reset();
    engine.arrays.FreeIdle();
    engine.memory.FreeIdle();
    engine.backend.Forget();
    for (const std::shared_ptr<Backend>& fallback : engine.options.fallbacks) fallback->Forget();
  }

  CheckedGraph graph;
  Engine engine;
  Ports ports;
  GraphRunner runner;
  BoundState bound;
  PortNames input_names{*graph, graph->inputs, "input"};
  PortNames output_names{*graph, ListedOutputs(*graph), "output"};
  DeviceCounters device;  // Of the last run.
};

Result<std::unique_ptr<Session>> Session::Create(CheckedGraph graph, SessionOptions options) {
  STRIDA_TRY(CheckSignatures(*graph));
  std::unique_ptr<Session> session(new Session(std::make_unique<State>(std::move(graph), std::move(options))));
  State& state = *session->state_;
  for (const Variable& variable : FindVariables(*state.graph)) STRIDA_TRY(state.Link(variable.input, variable.output));
  for (const StateLink& link : state.engine.options.state) {
    STRIDA_ASSIGN(const int input, session->FindInput(link.input));
    STRIDA_ASSIGN(const int output, session->FindOutput(link.output));
    STRIDA_TRY(state.Link(input, output));
  }
  return session;
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::~Session() = default;

const Graph& Session::graph() const { return *state_->graph; }

Result<int> Session::FindInput(std::string_view name) const { return state_->input_names.Find(name); }

Result<int> Session::FindOutput(std::string_view name) const { return state_->output_names.Find(name); }

Status Session::DefineOperator(const std::string& name, CustomOperator definition) {
  // Otherwise the built-in operator, or an inlined function, would silently run in its place.
  if (!Uses(graph(), name)) {
    return InvalidArgument(
        "the model has no custom operator '{}'; name it as custom when you convert, or leave out its definition", name);
  }
  CustomOperators& definitions = state_->engine.custom_operators;
  if (definitions.contains(name)) {
    return InvalidArgument("the session already has a definition of '{}'; make a new session to change it", name);
  }
  definitions[name] = std::move(definition);
  return {};
}

Status Session::SetInput(int input, const TensorRef& tensor) {
  return state_->ports.SetInput(input, {&tensor, 1}, false);
}

Status Session::SetArrayInput(int input, std::span<const TensorRef> elements) {
  return state_->ports.SetInput(input, elements, true);
}

Status Session::SetAbsentInput(int input) { return state_->ports.SetAbsentInput(input); }

Status Session::SetOutputBuffer(int output, std::span<std::byte> buffer) {
  if (IsState(output)) {
    return InvalidArgument("output '{}' is bound as state, so it takes no buffer; copy the state to see it",
                           graph().values[graph().outputs[output]].name);
  }
  return state_->ports.SetOutputBuffer(output, buffer);
}

Status Session::RequireOutput(int output, DType type, std::span<const int64_t> shape) {
  return state_->ports.RequireOutput(output, type, shape);
}

void Session::ClearBindings() { state_->ports.Clear(); }

Status Session::Run(OutputSink* sink) {
  Engine& engine = state_->engine;
  const BudgetScope budget(engine.options.budget);
  engine.counters = {};
  ++engine.run_number;
  engine.interrupt.BeginRun();
  const DeviceCounters before = engine.backend.counters();
  const auto lacks_memory = [](const Status& status) {
    return !status.ok() && status.code() == ErrorCode::kOutOfMemory;
  };
  Status status = state_->Run(sink);
  // What earlier runs left may be in the way. A custom operator or a sink would notice a second try.
  if (lacks_memory(status) && engine.run_number > 1 && engine.custom_operators.empty() && sink == nullptr) {
    state_->Forget();
    status = state_->Run(sink);
  }
  if (lacks_memory(status)) state_->Forget();
  state_->device = state_->engine.backend.counters() - before;
  return status;
}

const Output& Session::output(int output) const { return state_->ports.output(output); }

RunStats Session::stats() const {
  const Engine& engine = state_->engine;
  RunStats stats{.bytes_copied = engine.counters.bytes_copied,
                 .dispatches = engine.counters.dispatches,
                 .plans_built = engine.counters.plans_built,
                 .planning_seconds = engine.counters.planning_seconds,
                 .arena_bytes = static_cast<int64_t>(engine.memory.arena_bytes()),
                 .pool_bytes = static_cast<int64_t>(engine.memory.pool_bytes()),
                 .packed_weight_bytes = static_cast<int64_t>(engine.backend.packed_weight_bytes()),
                 .scratch_bytes = static_cast<int64_t>(engine.backend.scratch_bytes()),
                 .device = state_->device,
                 .backend = engine.backend.name(),
                 .device_name = engine.backend.device_name()};
  state_->runner.ForEachStage("",
                              [&](const std::string&, const Stage& stage) { stage.ListFallbacks(stats.fallback_ops); });
  return stats;
}

bool Session::IsState(int output) const { return state_->bound.HasOutput(output); }

bool Session::TakesState(int input) const { return state_->bound.HasInput(input); }

Result<Output> Session::CopyState(int input) {
  const BudgetScope budget(state_->engine.options.budget);
  STRIDA_ASSIGN(Output copy, state_->bound.Copy(input));
  for (const Tensor& tensor : copy.tensors) tensor.buffer->charge = {};  // It is the caller's now.
  return copy;
}

Status Session::ResetState(int input) { return state_->bound.Reset(input); }

void Session::ResetState() { state_->bound.ResetAll(); }

Status Session::CutState(int input, int64_t axis, int64_t begin, int64_t end) {
  const BudgetScope budget(state_->engine.options.budget);
  return state_->bound.Cut(input, axis, begin, end);
}

void Session::Cancel() { state_->engine.interrupt.Cancel(); }

void Session::SetTimeout(std::chrono::nanoseconds timeout) { state_->engine.interrupt.SetTimeout(timeout); }

void Session::Trim() {
  Engine& engine = state_->engine;
  Log(LogLevel::kInfo, "trimming an arena of {} bytes", engine.memory.arena_bytes());
  engine.memory.Trim(0);
  engine.backend.Trim();
  for (const std::shared_ptr<Backend>& fallback : engine.options.fallbacks) fallback->Trim();
}

void Session::SetProfiling(bool on) {
  state_->engine.profiling = on;
  if (on) state_->runner.ForEachStage("", [](const std::string&, Stage& stage) { stage.ResetProfile(); });
}

Peaks Session::MeasurePeaks() { return state_->engine.backend.MeasurePeaks(); }

std::string Session::PlansJson() const {
  JsonWriter json;
  json.BeginObject();
  json.BeginArray("plans");
  state_->runner.ForEachStage("main", [&](const std::string& path, const Stage& stage) { stage.Report(path, json); });
  json.EndArray();
  json.EndObject();
  return json.text();
}

}  // namespace strida
