#include "convert/tf/rules.h"

#include <unordered_map>

#include "convert/text.h"
#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

// Its numbers become tensors, as those of ONNX's custom operators do.
void ImportCustom(OpImport& op) {
  std::vector<Attribute> attributes = {{std::string(kCustomName), op.operation().type}};
  for (const Option& option : op.operation().options) {
    if (const auto* text = std::get_if<std::string>(&option.value)) {
      attributes.push_back({option.name, op.Text(option.name, *text)});
    } else if (std::holds_alternative<std::vector<int64_t>>(option.value) ||
               std::holds_alternative<std::vector<float>>(option.value)) {
      const bool is_real = std::holds_alternative<std::vector<float>>(option.value);
      Tensor numbers = is_real ? FloatList(op.Floats(option.name)) : IntegerList(op.Ints(option.name));
      if (numbers.count() == 1) numbers.shape = {};
      attributes.push_back({option.name, std::move(numbers)});
    }
  }
  op.Yield(op.Several(Op::Custom, op.operation().outputs.size(), op.Inputs(), std::move(attributes)));
}

std::unordered_map<std::string_view, const Rule*> IndexRules() {
  std::unordered_map<std::string_view, const Rule*> rules;
  for (const std::span<const Rule> family :
       {ArithmeticRules(), ControlFlowRules(), DetectionRules(), IndexingRules(), LayerRules(), ListRules(),
        MovementRules(), RecurrentRules(), ResamplingRules(), SignalRules(), SlicingRules(), VariableRules()}) {
    for (const Rule& rule : family) {
      for (const std::string_view type : Words(rule.types)) rules[type] = &rule;
    }
  }
  return rules;
}

}  // namespace

const Rule kCustomRule = {.import = ImportCustom};

const Rule* FindRule(std::string_view type) {
  static const std::unordered_map<std::string_view, const Rule*> kRules = IndexRules();
  const auto found = kRules.find(type);
  return found != kRules.end() ? found->second : nullptr;
}

}  // namespace strida::tf
