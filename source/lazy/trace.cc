#include "lazy/trace.h"

#include <algorithm>
#include <map>

#include "lazy/device.h"
#include "lazy/evaluate.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

void Declare(GraphValue& value, const std::string& name, const Expr& like) {
  value.name = name;
  value.declared = {.type = like.type(), .shape = std::vector<DeclaredDim>()};
  for (const int64_t size : like.shape()) value.declared.shape->push_back({size});
}

// Turns the leaves into constants.
class Freezer {
 public:
  explicit Freezer(Graph& graph) : graph_(graph) {}

  Status Freeze(const GraphWriter::Leaf& leaf) {
    if (leaf.done == nullptr) {
      STRIDA_ASSIGN(graph_.values[leaf.id].constant, leaf.NumberAsTensor());
      return {};
    }
    // An axis that only repeats is stored once.
    Expr stored = *leaf.done;
    for (int a = 0; a < stored.rank(); ++a) {
      if (stored.layout.strides[a] == 0) stored.layout.sizes[a] = std::min<int64_t>(stored.shape()[a], 1);
    }
    STRIDA_ASSIGN(strida::Tensor constant, Fetch(stored));
    if (stored.shape() == leaf.done->shape()) {
      graph_.values[leaf.id].constant = std::move(constant);
      return {};
    }
    const Dims& shape = leaf.done->shape();
    STRIDA_ASSIGN(strida::Tensor sizes, strida::Tensor::Copy(DType::kInt64, {shape.size()}, shape.data()));
    expansions_.push_back(
        {.op = Op::Expand, .inputs = {Add(std::move(constant)), Add(std::move(sizes))}, .outputs = {leaf.id}});
    return {};
  }

  void Finish() { graph_.nodes.insert(graph_.nodes.begin(), expansions_.begin(), expansions_.end()); }

 private:
  Result<strida::Tensor> Fetch(const Expr& done) {
    strida::Tensor& constant = fetched_[{done.node.get(), ToString(done.layout)}];
    if (constant.buffer) return constant;
    STRIDA_ASSIGN(constant, strida::Tensor::Allocate(done.type(), done.shape()));
    STRIDA_TRY(Download(done, constant.data()));
    return constant;
  }
  ValueId Add(strida::Tensor constant) {
    graph_.values.push_back({.constant = std::move(constant)});
    return static_cast<ValueId>(graph_.values.size()) - 1;
  }

  Graph& graph_;
  std::map<std::pair<const Node*, std::string>, strida::Tensor> fetched_;
  std::vector<strida::Node> expansions_;
};

template <typename Ports>
Status CheckNewName(const Ports& ports, const std::string& name, std::string_view role) {
  const bool taken = std::any_of(ports.begin(), ports.end(), [&](const auto& port) { return port.name == name; });
  return taken ? InvalidArgument("the trace already has an {} named '{}'; choose another name", role, name) : Status();
}

}  // namespace

Trace::Trace() { ++OpenTraces(); }

Trace::~Trace() {
  *open_ = false;
  --OpenTraces();
}

Result<Tensor> Trace::AddInput(std::string name, const Tensor& example) {
  STRIDA_TRY(CheckNewName(inputs_, name, "input"));
  STRIDA_ASSIGN(Expr value, example.Read());
  value = Copy(std::move(value));
  if (Node& node = *value.node; node.kind == Node::kPending) {
    node.device.Unlist(node);
    node.trace = open_;
    node.is_trace_input = true;
  }
  inputs_.push_back({std::move(name), value});
  return NewTensor(std::move(value));
}

Status Trace::AddOutput(std::string name, const Tensor& tensor) {
  STRIDA_TRY(CheckNewName(outputs_, name, "output"));
  STRIDA_ASSIGN(Expr value, tensor.Read());
  outputs_.push_back({std::move(name), Copy(std::move(value))});
  return {};
}

Result<CheckedGraph> Trace::ToModel() const {
  if (outputs_.empty()) return InvalidArgument("the trace has no output; return a tensor from the function");
  GraphWriter writer;
  Graph& graph = writer.graph();
  for (const auto& [name, value] : inputs_) {
    graph.inputs.push_back(writer.AddInput(*value.node));
    Declare(graph.values[graph.inputs.back()], name, value);
  }
  for (const auto& [name, value] : outputs_) {
    const ValueId result = writer.Add(value);
    graph.outputs.push_back(writer.NewValue());
    graph.nodes.push_back({.op = Op::Identity, .inputs = {result}, .outputs = {graph.outputs.back()}});
    Declare(graph.values.back(), name, value);
  }
  for (const GraphWriter::Written& written : writer.nodes()) {
    const Node& node = *written.node;
    if (node.is_trace_input && node.is_traced() && node.trace != open_) {
      return InvalidArgument("an output depends on an input of another trace; pass that tensor as an input");
    }
  }
  Freezer freezer(graph);
  for (const GraphWriter::Leaf& leaf : writer.leaves()) STRIDA_TRY(freezer.Freeze(leaf));
  freezer.Finish();
  return CheckedGraph::Check(std::move(graph));
}

}  // namespace strida::lazy
