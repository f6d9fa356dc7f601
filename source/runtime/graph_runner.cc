#include "runtime/graph_runner.h"

#include <algorithm>

#include "core/log.h"
#include "geometry/registry.h"

namespace strida {
namespace {

constexpr bool kKeepsControlFlow = KeepsOperator(Op::If) || KeepsOperator(Op::Loop);
constexpr bool kKeepsHostNodes = KeepsKernel("host") || KeepsOperator(Op::Custom);

constexpr size_t kMaxPlansForEachStop = 16;
// The largest arena of a plan that has room for counts which have not been seen.
constexpr size_t kMaxGenerousBytes = size_t{64} << 20;
// A Loop and its graph both start with two inputs of their own.
constexpr size_t kFirstCarried = 2;

}  // namespace

GraphRunner::GraphRunner(Engine& engine, const Graph& graph, bool in_loop, OutputSink* sink)
    : engine_(engine), scope_(graph, in_loop, sink), stops_(graph.nodes.size() + 1) {
  scope_.streams = !engine.options.state.empty();
}

void GraphRunner::BindState(size_t input, size_t output) {
  scope_.state_inputs.insert(scope_.graph.inputs[input]);
  scope_.state_outputs.insert(scope_.graph.outputs[output]);
  FeedBack(input, output);
}

void GraphRunner::FeedBack(size_t input, size_t output) {
  if (engine_.options.optimize) scope_.FindGrowth({input, output});
}

GraphRunner::Stop& GraphRunner::StopAt(int node) {
  if (!stops_[node]) stops_[node] = std::make_unique<Stop>();
  return *stops_[node];
}

Status GraphRunner::Run() {
  for (int node = 0;;) {
    STRIDA_TRY(engine_.interrupt.Check());
    STRIDA_ASSIGN(Plan* const plan, FindPlan(node));
    STRIDA_TRY(plan->Run());
    node = plan->end();
    if (node == std::ssize(scope_.graph.nodes)) return {};
    const Node& next = scope_.graph.nodes[node];
    if (kKeepsControlFlow && !next.graphs.empty()) {
      STRIDA_TRY(RunControlFlow(node++));
    } else if (kKeepsHostNodes && RunsOnHost(next, engine_.custom_operators)) {
      STRIDA_TRY(RunOnHost(node++));
    }
  }
}

Result<Plan*> GraphRunner::FindPlan(int first) {
  Stop& stop = StopAt(first);
  auto& plans = stop.plans;
  auto found = std::find_if(plans.begin(), plans.end(), [](const auto& plan) { return plan->Matches(); });
  if (found == plans.end()) {
    if (scope_.in_loop) stop.history.BeginEpoch(engine_.run_number);
    const auto start = std::chrono::steady_clock::now();
    STRIDA_ASSIGN(std::unique_ptr<Plan> plan, BuildPlan(first, stop.history));
    engine_.counters.planning_seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    ++engine_.counters.plans_built;
    Log(LogLevel::kDebug, "built a plan of {} operators, with an arena of {} bytes", plan->end() - first,
        plan->arena_bytes());
    if (plans.size() == kMaxPlansForEachStop) plans.pop_back();
    found = plans.insert(plans.end(), std::move(plan));
  }
  std::rotate(plans.begin(), found, found + 1);
  return plans.front().get();
}

Result<std::unique_ptr<Plan>> GraphRunner::BuildPlan(int first, History& history) {
  auto plan = std::make_unique<Plan>(engine_, scope_, first, history);
  const Status status = plan->Build();
  const bool too_large =
      status.ok() ? plan->arena_bytes() > kMaxGenerousBytes : status.code() == ErrorCode::kOutOfMemory;
  if (too_large && plan->follows_counts() && history.is_generous()) {
    history.BeThrifty();
    return BuildPlan(first, history);
  }
  STRIDA_TRY(status);
  return plan;
}

Status GraphRunner::RunOnHost(int index) {
  Stop& stop = StopAt(index);
  if (!stop.host) stop.host = std::make_unique<HostNode>(engine_, scope_, index);
  if (const Status status = stop.host->Run(); !status.ok()) return status.In(ToString(scope_.graph.nodes[index]));
  ReleaseInputs(index);
  if (!stop.planned_for_few) PlanForFew(index);
  return {};
}

// A count of 0 needs a plan of its own, and 1 may. They are built along with the first plan for a larger count, and not
// in some later frame that happens to show so little.
void GraphRunner::PlanForFew(int index) {
  std::vector<std::pair<RuntimeTensor*, RuntimeTensor>> counted;
  for (const ValueId id : scope_.graph.nodes[index].outputs) {
    if (id == kNoValue || scope_.frame[id].tensor.counted_axes == 0) continue;
    RuntimeTensor& tensor = scope_.frame[id].tensor;
    if (tensor.layout.sizes[0] < 2) return;
    counted.emplace_back(&tensor, tensor);
  }
  if (counted.empty()) return;
  StopAt(index).planned_for_few = true;
  for (const int64_t count : {1, 0}) {
    for (auto& [tensor, original] : counted) {
      tensor->layout.sizes[0] = count;
      if (count == 0) tensor->block = {};
    }
    static_cast<void>(FindPlan(index + 1));  // If it fails, so will a run that gets there.
  }
  for (auto& [tensor, original] : counted) *tensor = std::move(original);
}

Status GraphRunner::RunControlFlow(int index) {
  const Node& node = scope_.graph.nodes[index];
  const bool loop = node.op == Op::Loop;
  Stop& stop = StopAt(index);
  for (size_t i = stop.runners.size(); i < node.graphs.size(); ++i) {
    const Graph& graph = node.graphs[i];
    auto runner = std::make_unique<GraphRunner>(engine_, graph, scope_.in_loop || loop, nullptr);
    for (auto [it, end] = scope_.branch_feedback.equal_range(index); it != end; ++it)
      runner->FeedBack(it->second.input, it->second.output);
    for (size_t k = 1; loop && k < graph.outputs.size(); ++k) runner->FeedBack(k + 1, k);
    for (size_t k = kFirstCarried + node.outputs.size(); loop && k < graph.inputs.size(); ++k) {
      runner->scope_.lifetimes.last_read[graph.inputs[k]] = kCaptured;
    }
    stop.runners.push_back(std::move(runner));
  }
  const Status status = loop ? RunLoop(index, stop) : RunIf(index, stop);
  return status.ok() ? status : status.In(ToString(node));
}

// A nested graph that holds the only reference to an array edits it in place.
void GraphRunner::ReleaseInputs(int index) {
  for (const ValueId id : scope_.graph.nodes[index].inputs) {
    if (id != kNoValue && scope_.lifetimes.last_read[id] == index) scope_.frame[id].Release();
  }
}

Status GraphRunner::RunIf(int index, Stop& stop) {
  const Node& node = scope_.graph.nodes[index];
  STRIDA_ASSIGN(const int64_t condition, ReadScalar(scope_.frame[node.inputs[0]], DType::kBool, "the condition"));
  GraphRunner& branch = *stop.runners[condition != 0 ? 0 : 1];
  for (size_t i = 1; i < node.inputs.size(); ++i) branch.input(i - 1) = scope_.frame[node.inputs[i]];
  ReleaseInputs(index);
  STRIDA_TRY(branch.Run());
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    if (id != kNoValue && scope_.lifetimes.last_read[id] > index) scope_.frame[id] = branch.output(i);
  }
  branch.Release();
  return {};
}

Status GraphRunner::RunLoop(int index, Stop& stop) {
  const Node& node = scope_.graph.nodes[index];
  GraphRunner& body = *stop.runners[0];
  int64_t count = INT64_MAX;
  if (node.inputs[0] != kNoValue) {
    STRIDA_ASSIGN(count, ReadScalar(scope_.frame[node.inputs[0]], DType::kInt64, "the trip count"));
  }
  if (node.inputs[1] == kNoValue) STRIDA_TRY(engine_.memory.UploadScalar(DType::kBool, {1}, body.input(1).tensor));
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != kNoValue) body.input(i) = scope_.frame[node.inputs[i]];
  }
  ReleaseInputs(index);
  STRIDA_TRY(RunPasses(node, stop, count));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    if (id != kNoValue && scope_.lifetimes.last_read[id] > index) scope_.frame[id] = body.input(kFirstCarried + i);
  }
  body.Release();
  return {};
}

Status GraphRunner::RunPasses(const Node& node, Stop& stop, int64_t count) {
  GraphRunner& body = *stop.runners[0];
  const Graph& graph = body.scope_.graph;
  const Lifetimes& lifetimes = body.scope_.lifetimes;
  stop.carried.resize(graph.outputs.size());
  for (int64_t pass = 0; pass < count; ++pass) {
    if (node.inputs[1] != kNoValue) {
      STRIDA_ASSIGN(const int64_t condition, ReadScalar(body.input(1), DType::kBool, "the condition"));
      if (condition == 0) break;
    }
    if (lifetimes.last_read[graph.inputs[0]] >= 0) {
      STRIDA_TRY(engine_.memory.UploadScalar(DType::kInt64, {pass}, body.input(0).tensor));
    }
    if (const Status status = body.Run(); !status.ok()) return status.In(Format("pass {}", pass));

    // An output may be another carried input, so all are read before any is written.
    for (size_t i = 0; i < graph.outputs.size(); ++i) stop.carried[i] = body.output(i);
    for (const ValueId id : graph.outputs) {
      if (lifetimes.last_read[id] != kCaptured) body.scope_.frame[id].Release();
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      body.input(i + 1) = std::move(stop.carried[i]);
      ReclaimRoom(body.input(i + 1).tensor);
    }
  }
  return {};
}

Result<int64_t> GraphRunner::ReadScalar(const RuntimeValue& value, DType type, std::string_view what) {
  const RuntimeTensor& tensor = value.tensor;
  if (value.array) return InvalidArgument("{} must be one {}, not a sequence", what, type);
  if (tensor.type != type || tensor.layout.count() != 1) {
    return InvalidArgument("{} must be one {}, not {}{}", what, type, tensor.type, tensor.layout.sizes);
  }
  std::array<std::byte, sizeof(int64_t)> bytes{};
  STRIDA_TRY(engine_.memory.Download(tensor, bytes.data()));
  return Load(type, bytes.data()).bits;
}

void GraphRunner::Release() {
  for (RuntimeValue& value : scope_.frame) value.Release();
  for (const auto& stop : stops_) {
    if (!stop) continue;
    for (const auto& runner : stop->runners) runner->Release();
  }
}

void GraphRunner::DropPlans() {
  for (const auto& stop : stops_) {
    if (!stop) continue;
    stop->plans.clear();
    if (stop->host) stop->host->UndoRun();
    for (const auto& runner : stop->runners) runner->DropPlans();
  }
}

void GraphRunner::ForEachStage(const std::string& path, const std::function<void(const std::string&, Stage&)>& visit) {
  for (size_t index = 0; index < stops_.size(); ++index) {
    if (!stops_[index]) continue;
    const Stop& stop = *stops_[index];
    for (const auto& plan : stop.plans) visit(path, *plan);
    if (stop.host) visit(path, *stop.host);
    for (size_t i = 0; i < stop.runners.size(); ++i) {
      const Node& node = scope_.graph.nodes[index];
      const std::string_view part = node.op == Op::Loop ? "body" : i == 0 ? "then" : "else";
      stop.runners[i]->ForEachStage(Format("{}/{}/{}", path, node.name, part), visit);
    }
  }
}

}  // namespace strida
