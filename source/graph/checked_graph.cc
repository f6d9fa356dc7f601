#include "graph/checked_graph.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "schema/op_generated.h"

namespace strida {
namespace {

Status CheckType(DType type) {
  const int number = static_cast<int>(type);
  if (type == DType::kUnknown || DTypeFromNumber(number) == type) return {};
  return Unsupported("element type number {} is unknown to this version of Strida; upgrade Strida", number);
}

Status CheckDeclared(const DeclaredType& declared) {
  STRIDA_TRY(CheckType(declared.type));
  if (!declared.shape) return {};
  for (const DeclaredDim& dim : *declared.shape) {
    if (dim.size < -1) return InvalidModel("its declared shape has the size {}", dim.size);
  }
  if (declared.shape->size() > kMaxRank) {
    return Unsupported("it has {} axes, and the limit is {}", declared.shape->size(), kMaxRank);
  }
  return {};
}

Status CheckSignature(const Node& node) {
  const size_t graphs = node.op == Op::If ? 2 : node.op == Op::Loop ? 1 : 0;
  if (node.graphs.size() != graphs) return InvalidModel("it has {} graphs but needs {}", node.graphs.size(), graphs);
  if (graphs == 0) return {};

  const bool loop = node.op == Op::Loop;
  const size_t least = loop ? 2 + node.outputs.size() : 1;
  if (node.inputs.size() < least) {
    return InvalidModel("it has {} inputs but needs at least {}", node.inputs.size(), least);
  }
  for (size_t i = loop ? 2 : 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) return InvalidModel("its input {} is left out", i);
  }
  const size_t inputs = node.inputs.size() - (loop ? 0 : 1);
  const size_t outputs = node.outputs.size() + (loop ? 1 : 0);
  for (const Graph& graph : node.graphs) {
    if (graph.inputs.size() != inputs || graph.outputs.size() != outputs) {
      return InvalidModel("its graph has {} inputs and {} outputs but needs {} and {}", graph.inputs.size(),
                          graph.outputs.size(), inputs, outputs);
    }
  }
  return {};
}

// Tracks which values of one graph are defined so far.
class Definitions {
 public:
  explicit Definitions(const Graph& graph) : graph_(graph), defined_(graph.values.size()) {}

  bool Has(ValueId id) const { return defined_[id]; }

  Status Define(ValueId id) {
    STRIDA_TRY(CheckRange(id));
    if (defined_[id]) return InvalidModel("value '{}' is defined twice", graph_.values[id].name);
    defined_[id] = true;
    return {};
  }

  Status Read(ValueId id) const {
    STRIDA_TRY(CheckRange(id));
    if (!defined_[id]) return InvalidModel("value '{}' is read before it is defined", graph_.values[id].name);
    return {};
  }

 private:
  Status CheckRange(ValueId id) const {
    if (id >= 0 && id < std::ssize(defined_)) return {};
    return InvalidModel("value number {} is out of range: the graph has {} values", id, defined_.size());
  }

  const Graph& graph_;
  std::vector<bool> defined_;
};

class Checker {
 public:
  Status CheckGraph(const Graph& graph, int depth) {
    if (depth > kMaxGraphDepth) return Unsupported("graphs are nested more than {} deep", kMaxGraphDepth);
    Definitions definitions(graph);
    for (const ValueId id : graph.inputs) STRIDA_TRY(definitions.Define(id));
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      const GraphValue& value = graph.values[id];
      if (Status status = CheckValue(value); !status.ok()) return status.In(Format("value '{}'", value.name));
      const bool is_default = depth == 0 && definitions.Has(id);
      if (value.constant && !is_default) STRIDA_TRY(definitions.Define(id));
    }
    for (const Node& node : graph.nodes) {
      if (node.op > Op::MAX) {
        return Unsupported(
            "node '{}' has operator number {}, which is unknown to this version of Strida; upgrade Strida", node.name,
            static_cast<int>(node.op));
      }
      if (Status status = CheckNode(node, definitions, depth); !status.ok()) return status.In(ToString(node));
    }
    for (const ValueId id : graph.outputs) STRIDA_TRY(definitions.Read(id));
    return {};
  }

 private:
  Status CheckValue(const GraphValue& value) {
    STRIDA_TRY(CheckDeclared(value.declared));
    return value.constant ? CheckTensor(*value.constant) : Status();
  }

  Status CheckTensor(const Tensor& tensor) {
    if (tensor.type == DType::kUnknown) return InvalidModel("a constant has no element type");
    STRIDA_TRY(CheckType(tensor.type));
    if (Status status = CheckShape(tensor.shape); !status.ok()) return InvalidModel("{}", status.message());
    if (!tensor.buffer || (tensor.count() > 0 && tensor.data() == nullptr)) {
      return InvalidModel("a constant has no bytes in host memory");
    }
    const uint64_t needed = tensor.count() * SizeOf(tensor.type);
    if (tensor.buffer->size() < needed) {
      return InvalidModel("{}{} needs {} bytes but has {}", tensor.type, tensor.shape, needed, tensor.buffer->size());
    }
    if (reinterpret_cast<uintptr_t>(tensor.data()) % SizeOf(tensor.type) != 0) {
      return InvalidModel("a constant is not aligned to its element size");
    }
    if (tensor.type == DType::kBool && scanned_.emplace(tensor.data(), tensor.count()).second) {
      const std::span<uint8_t> bytes = tensor.elements<uint8_t>();
      if (std::any_of(bytes.begin(), bytes.end(), [](uint8_t byte) { return byte > 1; })) {
        return InvalidModel("a bool constant holds a byte other than 0 and 1");
      }
    }
    return {};
  }

  Status CheckNode(const Node& node, Definitions& definitions, int depth) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) STRIDA_TRY(definitions.Read(id));
    }
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) STRIDA_TRY(definitions.Define(id));
    }
    std::unordered_set<std::string_view> names;
    for (const Attribute& attribute : node.attributes) {
      if (!names.insert(attribute.name).second) return InvalidModel("attribute '{}' is set twice", attribute.name);
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) STRIDA_TRY(CheckTensor(*tensor));
    }
    STRIDA_TRY(CheckSignature(node));
    for (const Graph& graph : node.graphs) STRIDA_TRY(CheckGraph(graph, depth + 1));
    return {};
  }

  std::set<std::pair<const std::byte*, int64_t>> scanned_;  // Many constants may share one large buffer.
};

Status CheckNames(const Graph& graph, const std::vector<ValueId>& ids, std::string_view what) {
  std::unordered_set<std::string_view> names;
  for (const ValueId id : ids) {
    const std::string& name = graph.values[id].name;
    if (!names.insert(name).second) return InvalidModel("two {} are named '{}'", what, name);
  }
  return {};
}

Status CheckInterface(const Graph& graph) {
  for (const ValueId id : graph.inputs) {
    const GraphValue& input = graph.values[id];
    const DeclaredType& declared = input.declared;
    if (declared.type == DType::kUnknown) return InvalidModel("input '{}' has no element type", input.name);
    const std::optional<Tensor>& fallback = input.constant;
    if (fallback && (declared.is_array || fallback->type != declared.type || !declared.Admits(fallback->shape))) {
      return InvalidModel("input '{}' is {}, but its default is {}{}", input.name, declared, fallback->type,
                          fallback->shape);
    }
  }
  STRIDA_TRY(CheckNames(graph, graph.inputs, "inputs"));
  return CheckNames(graph, graph.outputs, "outputs");
}

}  // namespace

Result<CheckedGraph> CheckedGraph::Check(Graph graph) {
  STRIDA_TRY(Checker().CheckGraph(graph, 0));
  STRIDA_TRY(CheckInterface(graph));
  return CheckedGraph(std::make_shared<const Graph>(std::move(graph)));
}

}  // namespace strida
