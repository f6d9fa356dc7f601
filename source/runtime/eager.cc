#include "runtime/eager.h"

#include "core/on_exit.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

constexpr size_t kMaxOperators = 64;
constexpr size_t kMaxIdleBytes = size_t{64} << 20;
// The plan of a split grows with its pieces, so that of a long one is not kept.
constexpr int64_t kMaxKeptPieces = 1024;

Graph OneNode(Op op, size_t input_count, std::vector<Attribute> attributes) {
  Graph graph;
  for (size_t i = 0; i <= input_count; ++i) {
    graph.values.push_back({.name = std::to_string(i)});
    (i < input_count ? graph.inputs : graph.outputs).push_back(static_cast<ValueId>(i));
  }
  graph.nodes.push_back(
      {.op = op, .inputs = graph.inputs, .outputs = graph.outputs, .attributes = std::move(attributes)});
  return graph;
}

// These only pass an element on, so one plan can serve many shapes, as in a loop, and waste no memory.
bool SizesMayVary(Op op) {
  return op == Op::TensorArrayRead || op == Op::TensorArrayWrite || op == Op::TensorArrayInsert;
}

}  // namespace

Result<RuntimeValue> Eager::Upload(const TensorRef& tensor) {
  RuntimeValue value{.tensor = {.type = tensor.type, .layout = Layout::Dense(tensor.shape)}};
  if (const size_t size = ElementCount(tensor.shape) * SizeOf(tensor.type); size > 0) {
    STRIDA_ASSIGN(value.tensor.block, engine_.memory.Upload({static_cast<const std::byte*>(tensor.data), size}));
  }
  return value;
}

Status Eager::Download(const RuntimeTensor& tensor, std::byte* elements) {
  if (!tensor.block || tensor.layout.IsDense()) return engine_.Finish(engine_.memory.Download(tensor, elements));
  RuntimeValue dense{.tensor = tensor};
  STRIDA_TRY(engine_.Relocate(dense.tensor, tensor.layout.sizes));
  Status status = Download(dense.tensor, elements);
  Release(dense);
  return status;
}

Result<RuntimeValue> Eager::Apply(Op op, std::initializer_list<const RuntimeValue*> inputs,
                                  std::vector<Attribute> attributes) {
  Key key{op, inputs.size(), ""};
  for (const Attribute& attribute : attributes) {
    std::get<std::string>(key) +=
        Format("{}={};", attribute.name, Join(std::get<std::vector<int64_t>>(attribute.value)));
  }
  auto found = operators_.find(key);
  if (found == operators_.end()) {
    if (operators_.size() == kMaxOperators) operators_.clear();
    Graph graph = OneNode(op, inputs.size(), std::move(attributes));
    found = operators_.try_emplace(std::move(key), engine_, std::move(graph), SizesMayVary(op)).first;
  }

  STRIDA_ASSIGN(RuntimeValue result, [&]() -> Result<RuntimeValue> {
    GraphRunner& runner = found->second.runner;
    const OnExit release([&] { runner.Release(); });
    for (size_t i = 0; i < inputs.size(); ++i) runner.input(i) = *inputs.begin()[i];
    STRIDA_TRY(engine_.Finish(runner.Run()));
    return runner.output(0);
  }());
  if (op == Op::TensorArraySplit && result.array->size() > kMaxKeptPieces) operators_.erase(found);
  return result;
}

void Eager::Release(RuntimeValue& value) {
  value.Release();
  Trim();
}

void Eager::Trim() { engine_.memory.Trim(kMaxIdleBytes); }

void Eager::DropPlans() {
  operators_.clear();
  engine_.copier.Reset();
}

}  // namespace strida
