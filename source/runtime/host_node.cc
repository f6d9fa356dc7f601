#include "runtime/host_node.h"

#include <algorithm>
#include <chrono>

#include "geometry/host.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Beside a kernel, these loops are slow.
constexpr double kWorkPerElement = 8;

// Whether the data can decide the first size of a result.
bool MayCount(Op op) {
  return op == Op::ArgWhere || op == Op::Unique || op == Op::NonMaxSuppression || op == Op::Custom;
}

}  // namespace

Status HostNode::Run() {
  if (engine_.options.strict && !engine_.backend.limits().host_memory) {
    return Unsupported("it runs on the host, and the session is strict; turn strict off to let it leave the device");
  }
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  if (std::exchange(last_run_number_, engine_.run_number) != engine_.run_number) calls_before_run_ = calls_;
  ++runs_;
  ++engine_.counters.dispatches;

  Program program;
  Entry entry(scope_, engine_, lengths_, program, calls_++);
  Lowering lowering(scope_.graph, scope_.lifetimes, program, entry);
  for (const ValueId id : node().inputs) {
    if (id == kNoValue || scope_.lifetimes.defined[id] == Lifetimes::kConstant) continue;
    STRIDA_ASSIGN(const Tensor input, Fetch(id));
    STRIDA_TRY(engine_.interrupt.Spend(kWorkPerElement * static_cast<double>(input.count())));
    lowering.Set(id, program.AddConstant(input));
  }
  STRIDA_TRY(lowering.LowerNode(index_));
  for (const ValueId id : node().outputs) {
    if (id == kNoValue || scope_.lifetimes.last_read[id] <= index_) continue;
    STRIDA_TRY(Deliver(id, std::get<Value>(lowering.Get(id))));
  }
  if (engine_.profiling) seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
  return {};
}

// Dense elements in host memory are read where they are.
Result<Tensor> HostNode::Fetch(ValueId id) const {
  const RuntimeValue& value = scope_.frame[id];
  const RuntimeTensor& from = value.tensor;
  if (value.array || from.type == DType::kUnknown) {
    return InvalidArgument("input '{}' must be a tensor", scope_.graph.values[id].name);
  }
  if (from.block && from.layout.IsDense() && engine_.backend.limits().host_memory) {
    return Tensor{from.type, from.layout.sizes,
                  std::make_shared<Buffer>(from.host(), from.layout.count() * SizeOf(from.type))};
  }
  STRIDA_ASSIGN(const Tensor copy, Tensor::Allocate(from.type, from.layout.sizes));
  STRIDA_TRY(engine_.memory.Download(from, copy.data()));
  return copy;
}

Status HostNode::Deliver(ValueId id, Value result) {
  const Tensor tensor = TensorOf(result);
  RuntimeTensor& to = scope_.frame[id].tensor;
  to = {.type = tensor.type, .layout = Layout::Dense(tensor.shape)};
  if (MayCount(node().op) && !tensor.shape.empty() && lengths_.HasChanged({id, 0, 0}, tensor.shape[0], true))
    to.counted_axes = 1;
  if (engine_.profiling || last_output_.empty()) last_output_ = ToString(result);
  if (tensor.count() == 0) return {};
  STRIDA_ASSIGN(to.block, engine_.memory.Upload({tensor.data(), tensor.size_bytes()}));
  return {};
}

void HostNode::ResetProfile() {
  runs_ = 0;
  seconds_ = 0;
}

void HostNode::ListFallbacks(std::vector<std::string>& names) const {
  if (last_run_number_ == engine_.run_number && !engine_.backend.limits().host_memory) ListFallback(node(), names);
}

// As a plan of one step.
void HostNode::Report(std::string_view graph_path, JsonWriter& json) const {
  json.BeginObject();
  json.String("graph", graph_path);
  json.Number("runs", runs_);
  for (const char* field : {"arena_bytes", "live_bytes"}) json.Number(field, 0);
  json.BeginArray("guards");
  json.EndArray();

  json.BeginArray("operators");
  json.BeginObject();
  json.String("name", node().name);
  json.String("type", OpName(node().op));
  json.String("became", "host");
  json.Number("regions", 0);
  json.EndObject();
  json.EndArray();

  json.BeginArray("steps");
  json.BeginObject();
  json.String("primitive", "host");
  json.String("backend", engine_.backend.limits().host_memory ? engine_.backend.name() : "cpu");
  json.String("kernel", OpName(node().op));
  json.BeginArray("operators");
  json.String({}, node().name);
  json.EndArray();
  json.String("output", last_output_);
  json.Number("seconds", seconds_);
  for (const char* field : {"flops", "bytes_copied", "bytes_accessed"}) json.Number(field, 0);
  json.EndObject();
  json.EndArray();
  json.EndObject();
}

}  // namespace strida
