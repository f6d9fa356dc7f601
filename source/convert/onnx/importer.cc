#include "convert/onnx/importer.h"

#include <algorithm>
#include <unordered_set>

#include "convert/cut_graph.h"
#include "convert/onnx/cut_model.h"
#include "convert/onnx/functions.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/node_order.h"
#include "convert/onnx/operators.h"

namespace strida::onnx {
namespace {

// A node with the proto's name, inputs and outputs.
Result<Node> Connect(const NodeProto& proto, GraphBuilder& builder) {
  Node node{.name = std::string(NameOf(proto))};
  for (const std::string_view name : proto.inputs) {
    STRIDA_ASSIGN(node.inputs.emplace_back(), name.empty() ? kNoValue : builder.Find(name));
  }
  for (const std::string_view name : proto.outputs) {
    node.outputs.push_back(name.empty() ? kNoValue : builder.AddValue(name));
    if (!name.empty()) STRIDA_TRY(builder.Bind(name, node.outputs.back()));
  }
  return node;
}

// Only the source's own tensors keep its names, so that a name means the same in both.
Result<Graph> Finish(GraphBuilder builder, const GraphProto& source) {
  std::vector<ValueId> named;
  for (const NodeProto& node : source.nodes) {
    for (const std::string_view name : node.outputs) {
      if (name.empty()) continue;
      STRIDA_ASSIGN(named.emplace_back(), builder.Find(name));
    }
  }
  Graph graph = std::move(builder).Finish();
  MakeNamesUnique(graph, named);
  return graph;
}

}  // namespace

Result<Graph> Import(const std::shared_ptr<Buffer>& file, const std::string& path, const ConvertOptions& options,
                     Allowance& allowance) {
  STRIDA_ASSIGN(ModelProto model, ParseModel({file->host(), file->size()}));
  int64_t newest = model.opset;
  for (const FunctionProto& function : model.functions) newest = std::max(newest, function.opset.value_or(0));
  if (newest > kNewestOpset) {
    return Unsupported("the model uses ONNX opset {}, and Strida knows those up to {}; export it with an older opset",
                       newest, kNewestOpset);
  }
  std::deque<std::string> names;
  if (options.note_source) std::ranges::for_each(ListExternalFiles(model, path), options.note_source);
  if (!options.cut.empty()) STRIDA_TRY(CutModel(model, options.cut, names));
  STRIDA_TRY(InlineFunctions(model, options.custom, names));
  UnsupportedList unsupported;
  TensorLoader tensors(file, path, unsupported, allowance);
  GraphBuilder builder;
  Importer importer(model, tensors, unsupported, options.custom);
  STRIDA_ASSIGN(auto outputs, importer.AddInputsAndBody(model.graph, builder));
  STRIDA_TRY(unsupported.ToStatus());
  STRIDA_TRY(CheckCustomNames(options.custom, importer.custom_seen()));
  std::unordered_set<ValueId> listed;  // Outputs are asked for by name, so a repeat adds nothing.
  for (Importer::Output& output : outputs) {
    if (output.declared.type == DType::kUnknown && builder.IsArray(output.id)) output.declared.is_array = true;
    if (listed.insert(output.id).second) builder.AddOutput(output.id, output.declared);
  }
  return Finish(std::move(builder), model.graph);
}

std::vector<const ValueInfoProto*> Importer::InputsOf(const GraphProto& graph) const {
  std::unordered_set<std::string_view> weights;
  if (model_.ir_version <= 3) {
    for (const TensorProto& tensor : graph.initializers) weights.insert(tensor.name);
  }
  std::vector<const ValueInfoProto*> inputs;
  for (const ValueInfoProto& input : graph.inputs) {
    if (!weights.contains(input.name)) inputs.push_back(&input);
  }
  return inputs;
}

Result<std::vector<Importer::Output>> Importer::AddBody(const GraphProto& graph, GraphBuilder& builder) {
  STRIDA_TRY(AddInitializers(graph, builder));
  STRIDA_ASSIGN(const std::vector<const NodeProto*> nodes, OrderNodes(graph));
  STRIDA_TRY(builder.CheckLimits());
  for (const NodeProto* node : nodes) {
    const Status status = AddNode(*node, builder);
    STRIDA_TRY(builder.CheckLimits());
    if (!status.ok()) return status.In(Format("{} '{}'", node->op_type, NameOf(*node)));
  }
  std::vector<Output> outputs;
  for (const ValueInfoProto& output : graph.outputs) {
    STRIDA_ASSIGN(const ValueId id, builder.Find(output.name));
    outputs.push_back({id, tensors_.LoadType(output)});
  }
  return outputs;
}

Result<std::vector<Importer::Output>> Importer::AddInputsAndBody(const GraphProto& graph, GraphBuilder& builder,
                                                                 const std::vector<bool>& arrays) {
  const std::vector<const ValueInfoProto*> inputs = InputsOf(graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    DeclaredType declared = tensors_.LoadType(*inputs[i]);
    if (i < arrays.size() && arrays[i]) declared.is_array = true;
    STRIDA_TRY(builder.Bind(inputs[i]->name, builder.AddInput(inputs[i]->name, std::move(declared))));
  }
  return AddBody(graph, builder);
}

Status Importer::AddInitializers(const GraphProto& graph, GraphBuilder& builder) {
  std::unordered_set<std::string_view> inputs;
  for (const ValueInfoProto* input : InputsOf(graph)) inputs.insert(input->name);
  const auto add = [&](std::string_view name, const auto& proto) -> Status {
    STRIDA_ASSIGN(Tensor tensor, tensors_.Load(proto));
    const bool is_default = inputs.erase(name) > 0;
    if (is_default && builder.is_nested()) return {};  // A nested graph is always given all its inputs.
    if (!is_default) STRIDA_TRY(builder.Bind(name, builder.AddValue(name)));
    STRIDA_ASSIGN(const ValueId id, builder.Find(name));
    builder.SetConstant(id, std::move(tensor));
    return {};
  };
  for (const TensorProto& tensor : graph.initializers) STRIDA_TRY(add(tensor.name, tensor));
  for (const SparseTensorProto& tensor : graph.sparse_initializers) STRIDA_TRY(add(tensor.values.name, tensor));
  return {};
}

Status Importer::AddNode(const NodeProto& proto, GraphBuilder& builder) {
  STRIDA_ASSIGN(Node node, Connect(proto, builder));
  const OperatorRow* row = FindOperator(proto.domain, proto.op_type);
  const bool is_custom = !custom_.empty() && std::ranges::count(custom_, FullName(proto)) > 0;
  if (is_custom) custom_seen_.insert(FullName(proto));
  if (row == nullptr && !is_custom) return ListUnsupported(proto, "", true, builder);
  const int64_t opset = proto.opset.value_or(model_.opset);
  if (!is_custom && opset < row->first_opset)
    return ListUnsupported(proto, Format(" at opset {}", opset), true, builder);

  NodeImport import(*this, builder, std::move(node), opset);
  Status status = is_custom ? import.RunCustom(proto, FullName(proto)) : import.Run(proto, *row);
  if (status.ok() || status.code() != ErrorCode::kUnsupported) return status;
  return ListUnsupported(proto, " " + status.message(), !import.has_taken_graphs(), builder);
}

Status Importer::ListUnsupported(const NodeProto& proto, std::string_view detail, bool visit_graphs,
                                 GraphBuilder& builder) {
  unsupported_.AddOperator(Format("{} ({}){}", proto.op_type, proto.domain.empty() ? "ai.onnx" : proto.domain, detail));
  if (!visit_graphs) return {};
  for (const AttributeProto& attribute : proto.attributes) {
    for (const GraphProto& graph : attribute.graphs) {
      GraphBuilder discarded(&builder);
      STRIDA_TRY(AddInputsAndBody(graph, discarded).status());
    }
  }
  return {};
}

}  // namespace strida::onnx
