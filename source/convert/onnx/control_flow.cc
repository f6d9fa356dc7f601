// If and Loop.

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
  STRIDA_TRY(CheckYield(import, outputs.size(), carried));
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

}  // namespace

Status CheckYield(NodeImport& import, size_t yielded, size_t carried) {
  const size_t outputs = import.node().outputs.size();
  if (yielded >= carried && yielded >= outputs) return {};
  return InvalidModel("it carries {} values and has {} outputs, but its body yields {}", carried, outputs, yielded);
}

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
  std::vector<bool> arrays;
  for (const ValueId id : loop.inputs) arrays.push_back(import.builder().IsArray(id));
  STRIDA_ASSIGN(const Outputs outputs, import.importer().AddInputsAndBody(*graph, body, arrays));
  if (outputs.empty()) return InvalidModel("its body yields no condition");
  body.AddOutput(outputs[0].id, outputs[0].declared);
  STRIDA_ASSIGN(const auto stacks,
                SplitOutputs(import, std::span(outputs).subspan(1), loop.inputs.size() - 2, body, loop));
  import.builder().AddLoop(std::move(loop), std::move(body), stacks);
  return {};
}

}  // namespace strida::onnx
