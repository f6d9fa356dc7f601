// Keras pads ahead of a strided convolution with a layer of its own, which would copy the whole image.

#include <algorithm>
#include <numeric>

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

using Integers = std::vector<int64_t>;

class PadFolder {
 public:
  explicit PadFolder(Graph& graph)
      : graph_(graph), constants_(FindConstants(graph)), reads_(CountReads(graph)), producers_(graph.values.size()) {}

  void Run() {
    for (Node& node : graph_.nodes) {
      if (node.op == Op::Conv && !node.inputs.empty()) Fold(node);
      if (node.outputs.size() == 1 && node.outputs[0] != kNoValue && !node.inputs.empty())
        producers_[node.outputs[0]] = &node;
    }
  }

 private:
  Node* Producer(ValueId id, Op op) const {
    return id != kNoValue && producers_[id] != nullptr && producers_[id]->op == op ? producers_[id] : nullptr;
  }

  const Tensor* Constant(ValueId id) const { return ConstantOf(graph_, constants_, id); }

  // The amounts of a Pad with zeros.
  std::optional<Integers> ZeroPads(const Node& pad) const {
    if (pad.inputs.size() < 2 || pad.inputs.size() > 3 ||
        AttributeOr<std::string>(pad, "mode", "constant") != "constant")
      return std::nullopt;
    if (pad.inputs.size() == 3 && pad.inputs[2] != kNoValue) {
      const Tensor* filler = Constant(pad.inputs[2]);
      if (filler == nullptr || filler->type != DType::kFloat32 || filler->count() != 1 ||
          filler->elements<float>()[0] != 0)
        return std::nullopt;
    }
    return Constant(pad.inputs[1]) != nullptr ? ToIntegers(*Constant(pad.inputs[1])) : std::nullopt;
  }

  // A Transpose that nothing else reads may stand between the two.
  void Fold(Node& conv) {
    Node* transpose =
        conv.inputs[0] != kNoValue && reads_[conv.inputs[0]] == 1 ? Producer(conv.inputs[0], Op::Transpose) : nullptr;
    ValueId& padded = (transpose != nullptr ? *transpose : conv).inputs[0];
    const Node* pad = Producer(padded, Op::Pad);
    const std::optional<Integers> amounts = pad != nullptr ? ZeroPads(*pad) : std::nullopt;
    if (!amounts || amounts->size() < 6 || amounts->size() % 2 != 0) return;
    const int64_t rank = std::ssize(*amounts) / 2;
    Integers order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (transpose != nullptr) {
      const Integers* given = std::get_if<Integers>(transpose->Find("perm"));
      if (given == nullptr || !std::ranges::is_permutation(*given, order)) return;
      order = *given;
    }
    Integers pads;
    for (const int64_t side : {int64_t{0}, rank}) {
      if ((*amounts)[side + order[0]] != 0 || (*amounts)[side + order[1]] != 0) return;
      for (int64_t a = 2; a < rank; ++a) pads.push_back((*amounts)[side + order[a]]);
    }
    if (std::ranges::any_of(pads, [](int64_t amount) { return amount < 0 || amount > INT32_MAX; })) return;
    const Integers none(pads.size());
    if (AttributeOr<std::string>(conv, "auto_pad", "NOTSET") != "NOTSET" || AttributeOr(conv, "pads", none) != none)
      return;
    std::erase_if(conv.attributes, [](const Attribute& attribute) { return attribute.name == "pads"; });
    conv.attributes.push_back({"pads", std::move(pads)});
    padded = pad->inputs[0];
    if (transpose != nullptr) graph_.values[conv.inputs[0]].name.clear();  // It is no longer what the name meant.
  }

  Graph& graph_;
  std::vector<bool> constants_;
  std::vector<int> reads_;
  std::vector<Node*> producers_;
};

}  // namespace

void FoldPads(Graph& graph) { PadFolder(graph).Run(); }

}  // namespace strida
