#pragma once

#include "convert/appender.h"
#include "convert/simplify/passes.h"

namespace strida {

// What the passes that rewrite a layer's weights share.
class WeightEditor {
 public:
  WeightEditor(Graph& graph, Allowance& allowance)
      : graph_(graph), allowance_(allowance), constants_(FindConstants(graph)), reads_(CountReads(graph)) {}

  bool IsReadOnce(ValueId value) const { return reads_[value] == 1; }

  // Null unless the input is a float32 constant. Narrower weights would lose precision.
  const Tensor* Floats(const Node& node, size_t input) const {
    const Tensor* constant = Has(node, input) ? ConstantOf(graph_, constants_, node.inputs[input]) : nullptr;
    return constant != nullptr && constant->type == DType::kFloat32 ? constant : nullptr;
  }
  static bool Has(const Node& node, size_t input) {
    return input < node.inputs.size() && node.inputs[input] != kNoValue;
  }

  // Pays for new weights, which take the layer's name. Many nodes may fold into one layer, or share its weights.
  bool Affords(const Node& layer, const Dims& shape) {
    return allowance_.TakeWork(ElementCount(shape) + layer.name.size());
  }

  // Other nodes may read the layer's weights. If none does, they go now, so that the model is never held twice.
  void Release(const Node& layer) {
    if (--reads_[layer.inputs[1]] == 0) graph_.values[layer.inputs[1]].constant.reset();
  }

  void Replace(Node& layer, Tensor weights, Tensor bias) {
    Release(layer);
    layer.inputs = {layer.inputs[0], Add(layer.name + "/weight", std::move(weights)),
                    Add(layer.name + "/bias", std::move(bias))};
  }

 private:
  ValueId Add(std::string name, Tensor tensor) {
    constants_.push_back(true);
    reads_.push_back(1);
    return AppendValue(graph_, {.name = std::move(name), .constant = std::move(tensor)});
  }

  Graph& graph_;
  Allowance& allowance_;
  std::vector<bool> constants_;
  std::vector<int> reads_;
};

}  // namespace strida
