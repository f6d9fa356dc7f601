#include "geometry/custom.h"

#include "geometry/host.h"
#include "geometry/lowering.h"
#include "geometry/registry.h"

namespace strida {
namespace {

Status CheckOutputCount(const Context& context, size_t count) {
  if (static_cast<int>(count) >= context.output_count()) return {};
  return InvalidArgument("its definition gives {} outputs, but the node has {}", count, context.output_count());
}

Status Run(Context& context, const CustomOperator& definition, std::span<const Tensor> inputs) {
  STRIDA_ASSIGN(const std::vector<Tensor> outputs, definition.run(context.node(), inputs));
  STRIDA_TRY(CheckOutputCount(context, outputs.size()));
  for (int i = 0; i < context.output_count(); ++i) STRIDA_TRY(SetTensor(context, outputs[i], i));
  return {};
}

// The graph is lowered in place of the node, so it fuses with its neighbours and runs on any backend.
Status Inline(Context& context, const CustomOperator& definition, std::span<const Tensor> inputs) {
  STRIDA_ASSIGN(const CheckedGraph graph, definition.compose(context.node(), inputs));
  STRIDA_TRY(CheckOutputCount(context, graph->outputs.size()));
  std::vector<Value> arguments;
  for (int i = 0; i < context.input_count(); ++i) {
    if (context.input(i)) arguments.push_back(context.input(i));
  }
  STRIDA_ASSIGN(const std::vector<Value> results, Lowering::Inline(*graph, arguments, context));
  for (int i = 0; i < context.output_count(); ++i) STRIDA_TRY(context.SetOutput(results[i], i));
  return {};
}

Status LowerCustom(Context& context) {
  const std::string* name = CustomName(context.node());
  if (name == nullptr) return InvalidModel("it does not say which operator it is");
  for (const auto& [key, value] : context.node().attributes) {
    if (std::holds_alternative<std::string>(value) || std::holds_alternative<Tensor>(value)) continue;
    return InvalidModel("its attribute '{}' must be text or a tensor", key);
  }
  const CustomOperator* definition = FindDefinition(context.environment().custom_operators(), context.node());
  if (definition == nullptr) {
    return Unsupported(
        "the custom operator '{}' has no definition; give the session one, as docs/custom-operators.md shows", *name);
  }
  std::vector<Tensor> inputs(context.input_count());
  for (int i = 0; i < context.input_count(); ++i) {
    if (const Value x = context.input(i)) inputs[i] = definition->run ? TensorOf(x) : Tensor{x.type(), Pin(x.shape())};
  }
  return (definition->run ? Run : Inline)(context, *definition, inputs).In(*name);
}

// Unlike kAnyCount, it lets inputs be left out.
constexpr int kMaxInputs = kAnyCount - 1;

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Custom, .lower = LowerCustom, .min_inputs = 0, .max_inputs = kMaxInputs, .max_outputs = kAnyCount},
};

}  // namespace

const CustomOperator* FindDefinition(const CustomOperators& operators, const Node& node) {
  const std::string* name = CustomName(node);
  const auto found = name != nullptr ? operators.find(*name) : operators.end();
  return found != operators.end() ? &found->second : nullptr;
}

std::span<const GeometryComputer> CustomComputers() { return Kept<kComputers>(); }

}  // namespace strida
