#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

using Outputs = std::vector<Importer::Output>;

Status AddBranch(NodeImport& import, const GraphProto& graph, GraphBuilder& branch) {
  STRIDA_ASSIGN(const Outputs outputs, import.importer().AddInputsAndBody(graph, branch));
  for (const Importer::Output& output : outputs) branch.AddOutput(output.id, output.declared);
  return {};
}

// Passes the first outputs of a body on as carried values, and returns the others as stacks.
Result<std::vector<GraphBuilder::Stack>> SplitOutputs(NodeImport& import, std::span<const Importer::Output> outputs,
                                                      size_t carried, GraphBuilder& body, Node& loop) {
  if (outputs.size() < carried || outputs.size() < import.node().outputs.size()) {
    return InvalidModel("it carries {} values and has {} outputs, but its body yields {}", carried,
                        import.node().outputs.size(), outputs.size());
  }
  std::vector<GraphBuilder::Stack> stacks;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i < carried) {
      body.AddOutput(outputs[i].id, outputs[i].declared);
      loop.outputs.push_back(import.output(i));
    } else {
      stacks.push_back({.element = outputs[i].id, .declared = outputs[i].declared, .result = import.output(i)});
    }
  }
  return stacks;
}

// A list with a number for each scanned input or output. The default is zeros.
Result<std::vector<int64_t>> TakeScanList(NodeImport& import, std::string_view name, size_t count) {
  std::vector<int64_t> values = import.TakeInts(name).value_or(std::vector<int64_t>(count));
  if (values.size() != count) return InvalidModel("'{}' has {} entries but needs {}", name, values.size(), count);
  return values;
}

// Binds the body's scanned inputs to one slice of each tensor, and returns the number of passes. That is the greatest
// length, so that lengths which differ end in an index out of range.
Result<ValueId> BindSlices(NodeImport& import, std::span<const ValueId> tensors,
                           std::span<const ValueInfoProto* const> slices, ValueId pass, GraphBuilder& body) {
  STRIDA_ASSIGN(const std::vector<int64_t> axes, TakeScanList(import, "scan_input_axes", tensors.size()));
  STRIDA_ASSIGN(const std::vector<int64_t> backward, TakeScanList(import, "scan_input_directions", tensors.size()));
  const std::string& name = import.node().name;
  std::vector<ValueId> lengths;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i] == kNoValue) return InvalidModel("a scanned input is left out");
    const ValueId shape = import.Apply(Op::Shape, {tensors[i]});
    lengths.push_back(import.Apply(Op::Gather, {shape, import.builder().AddConstant(IntegerScalar(axes[i]))}));
    const ValueId index =
        backward[i] != 0 ? body.Apply(Op::Sub, name, {body.AddConstant(IntegerScalar(-1)), pass}) : pass;
    const ValueId slice =
        body.Apply(Op::Gather, name, {body.Capture(tensors[i]), index}, {IntAttribute("axis", axes[i])});
    STRIDA_TRY(body.Bind(slices[i]->name, slice));
  }
  return lengths.size() == 1 ? lengths[0] : import.Apply(Op::Max, lengths);
}

Status OrientStacks(NodeImport& import, std::span<GraphBuilder::Stack> stacks) {
  STRIDA_ASSIGN(const std::vector<int64_t> axes, TakeScanList(import, "scan_output_axes", stacks.size()));
  STRIDA_ASSIGN(const std::vector<int64_t> backward, TakeScanList(import, "scan_output_directions", stacks.size()));
  for (size_t i = 0; i < stacks.size(); ++i) {
    stacks[i].axis = axes[i];
    stacks[i].reversed = backward[i] != 0;
  }
  return {};
}

}  // namespace

Status ImportIf(NodeImport& import) {
  STRIDA_ASSIGN(const GraphProto* then_graph, import.TakeGraph("then_branch"));
  STRIDA_ASSIGN(const GraphProto* else_graph, import.TakeGraph("else_branch"));
  GraphBuilder then_branch(&import.builder());
  GraphBuilder else_branch(&import.builder());
  STRIDA_TRY(AddBranch(import, *then_graph, then_branch));
  STRIDA_TRY(AddBranch(import, *else_graph, else_branch));
  const Node& node = import.node();
  import.builder().AddIf({.op = Op::If, .name = node.name, .inputs = node.inputs, .outputs = node.outputs},
                         std::move(then_branch), std::move(else_branch));
  return {};
}

Status ImportLoop(NodeImport& import) {
  STRIDA_ASSIGN(const GraphProto* graph, import.TakeGraph("body"));
  import.SetInput(1, import.input(1));  // The count and the condition keep their places when they are left out.
  Node loop{.op = Op::Loop, .name = import.node().name, .inputs = import.node().inputs};
  GraphBuilder body(&import.builder());
  STRIDA_ASSIGN(const Outputs outputs, import.importer().AddInputsAndBody(*graph, body));
  if (outputs.empty()) return InvalidModel("its body yields no condition");
  body.AddOutput(outputs[0].id, outputs[0].declared);
  STRIDA_ASSIGN(const auto stacks,
                SplitOutputs(import, std::span(outputs).subspan(1), loop.inputs.size() - 2, body, loop));
  import.builder().AddLoop(std::move(loop), std::move(body), stacks);
  return {};
}

Status ImportScan(NodeImport& import) {
  STRIDA_ASSIGN(const GraphProto* graph, import.TakeGraph("body"));
  const std::span<const ValueId> inputs = import.node().inputs;
  const std::vector<const ValueInfoProto*> body_inputs = import.importer().InputsOf(*graph);
  const int64_t scanned = import.TakeInt("num_scan_inputs").value_or(0);
  if (scanned < 1 || scanned > std::ssize(inputs) || body_inputs.size() != inputs.size()) {
    return InvalidModel("it scans {} of its {} inputs, and its body takes {}", scanned, inputs.size(),
                        body_inputs.size());
  }
  const size_t states = inputs.size() - scanned;

  GraphBuilder body(&import.builder());
  const ValueId pass = body.AddInput("pass", {.type = DType::kInt64});
  body.AddOutput(body.AddInput("condition", {.type = DType::kBool}));
  STRIDA_ASSIGN(const ValueId count,
                BindSlices(import, inputs.subspan(states), std::span(body_inputs).subspan(states), pass, body));
  Node loop{.op = Op::Loop, .name = import.node().name, .inputs = {count, kNoValue}};
  for (size_t i = 0; i < states; ++i) {
    loop.inputs.push_back(inputs[i]);
    STRIDA_TRY(import.importer().AddInput(*body_inputs[i], body));
  }
  STRIDA_ASSIGN(const Outputs outputs, import.importer().AddBody(*graph, body));
  STRIDA_ASSIGN(auto stacks, SplitOutputs(import, outputs, states, body, loop));
  STRIDA_TRY(OrientStacks(import, stacks));
  import.builder().AddLoop(std::move(loop), std::move(body), stacks);
  return {};
}

}  // namespace strida::onnx
