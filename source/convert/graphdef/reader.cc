#include "convert/graphdef/reader.h"

#include <algorithm>

#include "convert/graphdef/block_reader.h"
#include "convert/text.h"
#include "convert/tf/ports.h"

namespace strida::tf {
namespace {

// A port, and the graph's name for its tensor.
struct End {
  Port port;
  std::string tensor;
  bool is_required = true;  // Whether it stays an input when the outputs do not need it.
};

struct Interface {
  std::vector<End> inputs;
  std::vector<End> outputs;
};

Status Damaged(std::string_view format, const Status& cause) {
  return InvalidModel("the {} is damaged: {}; download or export it again", format, cause.message());
}

template <typename T>
const T* FindOption(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes.options, name, &Option::name);
  return found != attributes.options.end() ? std::get_if<T>(&found->value) : nullptr;
}

// With what a Placeholder or a Const declares. Other nodes do not say their types.
Result<End> EndAt(const GraphDef& graph, const NodeSet& nodes, Endpoint endpoint) {
  constexpr int64_t kFirstWithScalarShapes = 22;
  End end{.port = {.name = nodes.NameOf(endpoint)}, .tensor = nodes.NameOf(endpoint)};
  const NodeDef& node = *nodes.definition(endpoint.node);
  if (!node.op.starts_with("Placeholder") && node.op != "Const") return end;
  STRIDA_ASSIGN(const Attributes attributes, ParseAttributes(node));
  if (const auto* type = FindOption<Type>(attributes, "dtype")) end.port.type = *type;
  const auto* shape = FindOption<PartialShape>(attributes, "shape");
  if (shape != nullptr && *shape &&
      (!(*shape)->empty() || graph.producer == 0 || graph.producer >= kFirstWithScalarShapes))
    end.port.shape = *shape;
  return end;
}

// The Placeholders that something reads, and the outputs of the other nodes that nothing reads.
Result<Interface> FindInterface(const GraphDef& graph, const NodeSet& nodes) {
  std::vector<bool> is_read(graph.nodes.size());
  for (const FlowNode& node : nodes.flow().nodes()) {
    for (const Endpoint input : node.inputs) is_read[input.node] = true;
    for (const int control : node.controls) is_read[control] = true;
  }
  Interface interface;
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (graph.nodes[node].op == "Placeholder") {
      if (!is_read[node]) continue;
      STRIDA_ASSIGN(interface.inputs.emplace_back(), EndAt(graph, nodes, {node, 0}));
    } else if (!is_read[node] && !nodes.flow().IsInsideControlFlow(node)) {
      for (int i = 0; i < nodes.CountOutputs(node); ++i)
        interface.outputs.push_back({{.name = nodes.NameOf({node, i}), .is_guessed = true}, nodes.NameOf({node, i})});
    }
  }
  return interface;
}

Result<Interface> ToInterface(const Signature& signature, const std::shared_ptr<Buffer>& file, Allowance& allowance) {
  Interface interface;
  for (const bool is_input : {true, false}) {
    for (const auto& [name, entry] : is_input ? signature.inputs : signature.outputs) {
      if (entry.tensor.empty())
        return Unsupported("its signature has the sparse or ragged tensor '{}'; export it with dense ones", name);
      End end{.port = {.name = std::string(name), .type = entry.type, .shape = entry.shape},
              .tensor = PlainName(entry.tensor)};
      if (const auto fallback = signature.defaults.find(name); is_input && fallback != signature.defaults.end()) {
        STRIDA_ASSIGN(const SourceTensor tensor, ParseTensor(fallback->second, file, allowance));
        end.port.fallback = tensor.constant;
      }
      (is_input ? interface.inputs : interface.outputs).push_back(std::move(end));
    }
  }
  return interface;
}

// Tensors go by their names in the signature, if they have any.
Wiring WiringOf(const NodeSet& nodes, const Interface& interface) {
  std::map<std::string, std::string> aliases;
  Wiring wiring;
  for (const End& input : interface.inputs) aliases.emplace(input.tensor, input.port.name);
  for (const End& output : interface.outputs) {
    if (!aliases.emplace(output.tensor, output.port.name).second) wiring.sources.push_back(output.port.name);
    wiring.outputs.push_back(output.port.name);
  }
  const auto name = [&](Endpoint endpoint) {
    const auto alias = aliases.find(nodes.NameOf(endpoint));
    return alias != aliases.end() ? alias->second : nodes.NameOf(endpoint);
  };
  for (const int node : nodes.flow().order()) {
    const NodeDef& def = *nodes.definition(node);
    if (nodes.flow().IsInsideControlFlow(node)) continue;
    if (def.op == "Placeholder" || def.op == "Const") {
      wiring.sources.push_back(name({node, 0}));
      continue;
    }
    Wiring::Operator& op = wiring.operators.emplace_back(Wiring::Operator{std::string(def.name), std::string(def.op)});
    for (const Endpoint input : nodes.flow().nodes()[node].inputs) op.inputs.push_back(name(input));
    for (int i = 0; i < nodes.CountOutputs(node); ++i) op.outputs.push_back(name({node, i}));
  }
  return wiring;
}

Result<Interface> CutInterface(const GraphDef& graph, const NodeSet& nodes, const Interface& whole, const Cut& cut) {
  STRIDA_TRY(CheckNames(WiringOf(nodes, whole), cut));
  const auto find = [&](const std::string& name) -> Result<End> {
    for (const std::vector<End>* ends : {&whole.inputs, &whole.outputs}) {
      const auto found = std::ranges::find_if(*ends, [&](const End& end) { return end.port.name == name; });
      if (found == ends->end()) continue;
      End end = *found;
      end.port.is_guessed = false;
      return end;
    }
    STRIDA_ASSIGN(const Endpoint endpoint, nodes.Find(name));
    return EndAt(graph, nodes, endpoint);
  };
  Interface part{.outputs = cut.outputs.empty() ? whole.outputs : std::vector<End>()};
  for (const std::string& name : cut.outputs) {
    STRIDA_ASSIGN(part.outputs.emplace_back(), find(name));
  }
  for (const Cut::Input& input : cut.inputs) {
    STRIDA_ASSIGN(part.inputs.emplace_back(), find(input.name));
    STRIDA_TRY(CheckNewInput(input, part.inputs.back().port));
  }
  for (End input : whole.inputs) {
    input.is_required = false;
    if (std::ranges::count(cut.inputs, input.port.name, &Cut::Input::name) == 0)
      part.inputs.push_back(std::move(input));
  }
  return part;
}

Status ReadMain(Source& source, BlockReader& reader, const GraphDef& graph, const Interface& interface, bool is_cut) {
  if (interface.outputs.empty()) return InvalidModel("it has no outputs; name the tensors that you want as outputs");
  std::vector<std::string> given;
  for (const End& input : interface.inputs) given.push_back(input.tensor);
  STRIDA_ASSIGN(const NodeSet nodes, NodeSet::OfGraph(graph, given));
  std::vector<Endpoint> outputs;
  for (const End& output : interface.outputs) {
    STRIDA_ASSIGN(outputs.emplace_back(), nodes.Find(output.tensor));
  }
  STRIDA_ASSIGN(const Schedule schedule, nodes.flow().Plan(outputs, {}));
  std::map<Endpoint, TensorId> tensors;
  STRIDA_ASSIGN(source.main, reader.Read(nodes, schedule, tensors));
  for (size_t i = 0; i < given.size(); ++i) {
    const End& input = interface.inputs[i];
    const auto tensor = tensors.find(nodes.given(i));
    if (tensor == tensors.end() && !input.is_required) continue;
    if (tensor == tensors.end() && is_cut) return RefuseUnreadInput(input.port.name);
    source.inputs.emplace_back(input.port).tensor = tensor != tensors.end() ? tensor->second : source.Add({});
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    source.outputs.emplace_back(interface.outputs[i].port).tensor = tensors[outputs[i]];
  return {};
}

Status AddInitializer(Source& source, BlockReader& reader, const NodeSet& nodes, std::string_view name) {
  if (name.empty()) return {};
  STRIDA_ASSIGN(const Endpoint target, nodes.Find(name));
  STRIDA_ASSIGN(const Schedule schedule, nodes.flow().Plan({}, {target.node}));
  std::map<Endpoint, TensorId> tensors;
  STRIDA_ASSIGN(source.initializers.emplace_back(), reader.Read(nodes, schedule, tensors));
  return {};
}

// In version 2 the graph's own way to restore may only reach copies, as it does for Keras 3. But the checkpoint has a
// key for each object that a function captures.
Status RestoreCaptures(Source& source, BlockReader& reader, const MetaGraph& meta, const NodeSet& nodes,
                       Allowance& allowance) {
  std::map<std::string_view, int64_t> objects;  // By the names of the nodes that stand for them.
  for (int node = 0; node < std::ssize(meta.graph.nodes); ++node) {
    if (!meta.graph.nodes[node].op.ends_with("PartitionedCall")) continue;
    STRIDA_ASSIGN(const Attributes attributes, ParseAttributes(meta.graph.nodes[node]));
    const auto captures = meta.captures.find(attributes.functions.empty() ? "" : attributes.functions[0]);
    const std::vector<Endpoint>& inputs = nodes.flow().nodes()[node].inputs;
    if (captures == meta.captures.end() || captures->second.size() > inputs.size()) continue;
    auto input = inputs.end() - std::ssize(captures->second);
    for (const int64_t object : captures->second) objects[meta.graph.nodes[input++->node].name] = object;
  }
  Block& block = source.blocks.emplace_back();
  source.initializers.push_back(&block);
  std::vector<std::string> keys;
  for (const Operation& handle : source.main->operations) {
    const auto object = objects.find(handle.name);
    if (handle.type != "VarHandleOp" || handle.outputs.empty() || object == objects.end()) continue;
    STRIDA_ASSIGN(const Checkpoint* checkpoint, reader.checkpoint());
    if (keys.empty()) {
      STRIDA_ASSIGN(keys, checkpoint->ObjectKeys());
      if (keys.empty()) break;
    }
    if (object->second < 0 || object->second >= std::ssize(keys) || keys[object->second].empty()) continue;
    STRIDA_ASSIGN(SourceTensor value, checkpoint->Load(keys[object->second], allowance));
    block.operations.push_back(handle);
    block.operations.push_back({handle.name, "AssignVariableOp", {handle.outputs[0], source.Add(std::move(value))}});
  }
  return {};
}

struct Model {
  MetaGraph meta;
  std::optional<Interface> interface;  // Of a signature.
};

Result<Model> OpenGraphDef(const std::shared_ptr<Buffer>& file) {
  Result<GraphDef> graph = ParseGraphDef(AsText(*file));
  if (!graph.ok()) return Damaged("GraphDef", graph.status());
  return Model{.meta = {.graph = *std::move(graph)}};
}

// A cut that names the outputs needs no signature, and neither does a list of the operators.
Result<Model> OpenSavedModel(const std::shared_ptr<Buffer>& file, std::string_view wanted, bool needs_signature,
                             Allowance& allowance) {
  Result<std::vector<MetaGraph>> graphs = ParseSavedModel(AsText(*file));
  if (!graphs.ok()) return Damaged("SavedModel", graphs.status());
  auto meta = std::ranges::find(*graphs, std::vector<std::string_view>{"serve"}, &MetaGraph::tags);
  if (graphs->size() == 1) meta = graphs->begin();
  if (meta == graphs->end())
    return InvalidModel("of its {} graphs, none has just the tag 'serve'; export one that has", graphs->size());
  Model model{.meta = std::move(*meta)};
  std::vector<std::string_view> keys;
  for (const auto& entry : model.meta.signatures) keys.push_back(entry.first);
  const Result<size_t> chosen = ChooseSignature(keys, wanted);
  if (!chosen.ok() && wanted.empty() && !needs_signature) return model;
  if (keys.empty())
    return InvalidModel("it has no signature; save it with `signatures=`, or with Keras's model.export");
  STRIDA_TRY(chosen.status());
  STRIDA_ASSIGN(model.interface, ToInterface(model.meta.signatures[keys[*chosen]], file, allowance));
  return model;
}

Result<Source> Read(const Model& model, const std::shared_ptr<Buffer>& file, const Cut& cut, Allowance& allowance,
                    BlockReader::OpenCheckpoint open_checkpoint) {
  STRIDA_ASSIGN(const NodeSet nodes, NodeSet::OfGraph(model.meta.graph, {}));
  STRIDA_ASSIGN(Interface interface, model.interface ? *model.interface : FindInterface(model.meta.graph, nodes));
  if (!cut.empty()) {
    STRIDA_ASSIGN(interface, CutInterface(model.meta.graph, nodes, interface, WithPlainNames(cut)));
  }
  Source source;
  BlockReader reader(source, model.meta.graph, file, allowance, std::move(open_checkpoint));
  STRIDA_TRY(ReadMain(source, reader, model.meta.graph, interface, !cut.empty()));
  STRIDA_TRY(model.meta.captures.empty() ? AddInitializer(source, reader, nodes, model.meta.restore_op)
                                         : RestoreCaptures(source, reader, model.meta, nodes, allowance));
  STRIDA_TRY(AddInitializer(source, reader, nodes, model.meta.init_op));
  return source;
}

Result<Wiring> WiringOf(const Result<Model>& model) {
  STRIDA_TRY(model.status());
  STRIDA_ASSIGN(const NodeSet nodes, NodeSet::OfGraph(model->meta.graph, {}));
  STRIDA_ASSIGN(const Interface interface,
                model->interface ? *model->interface : FindInterface(model->meta.graph, nodes));
  Wiring wiring = WiringOf(nodes, interface);
  for (const auto& entry : model->meta.signatures) wiring.signatures.emplace_back(entry.first);
  return wiring;
}

}  // namespace

Result<Source> ReadGraphDef(const std::shared_ptr<Buffer>& file, const ConvertOptions& options, Allowance& allowance) {
  STRIDA_ASSIGN(const Model model, OpenGraphDef(file));
  for (const NodeDef& node : model.meta.graph.nodes) {
    if (!options.cut.outputs.empty() || (node.op != "VariableV2" && node.op != "VarHandleOp")) continue;
    return InvalidModel("it has no values for its variables, such as '{}'; freeze the graph, or convert its SavedModel",
                        node.name);
  }
  return Read(model, file, options.cut, allowance, {});
}

Result<Source> ReadSavedModel(const std::shared_ptr<Buffer>& file, const std::string& path,
                              const ConvertOptions& options, Allowance& allowance) {
  STRIDA_ASSIGN(const Model model, OpenSavedModel(file, options.signature, options.cut.outputs.empty(), allowance));
  return Read(model, file, options.cut, allowance,
              [&] { return Checkpoint::Open(path, allowance, options.note_source); });
}

Result<Wiring> WiringOfGraphDef(const std::shared_ptr<Buffer>& file) { return WiringOf(OpenGraphDef(file)); }
Result<Wiring> WiringOfSavedModel(const std::shared_ptr<Buffer>& file, std::string_view signature) {
  Allowance allowance(file->size());
  return WiringOf(OpenSavedModel(file, signature, false, allowance));
}

}  // namespace strida::tf
