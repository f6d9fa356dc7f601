// A sum of convolutions of one input is one convolution, with the sum of their weights. Networks are often trained, and
// then exported, with such parallel branches.

#include <algorithm>

#include "convert/simplify/weight_editor.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Of a sum's convolutions, only the latest are candidates.
constexpr size_t kMaxTerms = 16;

// A convolution with constant weights, explicit pads and no dilation.
struct Branch {
  Node* node;
  Dims shape;  // Of the weights.
  int64_t group;
  std::vector<int64_t> strides;
  std::vector<int64_t> pads;
  ValueId unmarked;  // The first value, on the way through its sums, that Rename has not passed.
};

// Where the window of `inner` starts in that of `outer`, if it lies within and gives the same output positions.
std::optional<Layout> PlaceWithin(const Branch& inner, const Branch& outer) {
  if (inner.node->inputs[0] != outer.node->inputs[0] || inner.group != outer.group || inner.strides != outer.strides ||
      inner.shape[0] != outer.shape[0] || inner.shape[1] != outer.shape[1]) {
    return std::nullopt;
  }
  Layout place = Layout::Dense(outer.shape);
  place.sizes = inner.shape;
  const int axes = static_cast<int>(inner.strides.size());
  for (int a = 0; a < axes; ++a) {
    const int64_t before = outer.pads[a] - inner.pads[a];
    const int64_t after = outer.pads[axes + a] - inner.pads[axes + a];
    if (before < 0 || after < 0 || before + inner.shape[2 + a] + after != outer.shape[2 + a]) return std::nullopt;
    place.offset += before * place.strides[2 + a];
  }
  return place;
}

// Adds the next values of `from`, in row-major order, along `axis` and those after it.
void AddInto(float* to, const Layout& place, int axis, const float*& from) {
  if (axis == place.rank()) {
    *to += *from++;
    return;
  }
  for (int64_t i = 0; i < place.sizes[axis]; ++i) AddInto(to + i * place.strides[axis], place, axis + 1, from);
}

class Merger {
 public:
  Merger(Graph& graph, Allowance& allowance)
      : graph_(graph), editor_(graph, allowance), terms_(graph.values.size()), sums_(terms_.size()) {}

  Status Run() {
    for (Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || node.outputs[0] == kNoValue) continue;
      if (std::optional<Branch> branch = AsBranch(node)) terms_[node.outputs[0]] = {*std::move(branch)};
      if (node.op == Op::Add && node.inputs.size() == 2 && node.attributes.empty()) STRIDA_TRY(VisitSum(node));
    }
    return {};
  }

 private:
  std::optional<Branch> AsBranch(Node& node) const {
    const Tensor* weights = node.op == Op::Conv && node.inputs.size() <= 3 ? editor_.Floats(node, 1) : nullptr;
    if (weights == nullptr || weights->shape.size() < 3 || weights->count() == 0) return std::nullopt;
    const Tensor* bias = editor_.Floats(node, 2);
    if (WeightEditor::Has(node, 2) && (bias == nullptr || bias->shape != Dims{weights->shape[0]})) return std::nullopt;

    const std::vector<int64_t> window(weights->shape.begin() + 2, weights->shape.end());
    const std::vector<int64_t> ones(window.size(), 1);
    const auto group = AttributeOr<int64_t>(node, "group", 1);
    const auto strides = AttributeOr(node, "strides", ones);
    const auto pads = AttributeOr(node, "pads", std::vector<int64_t>(2 * window.size()));
    if (!group || !strides || !pads || AttributeOr<std::string>(node, "auto_pad", "NOTSET") != "NOTSET" ||
        AttributeOr(node, "dilations", ones) != ones || AttributeOr(node, "kernel_shape", window) != window ||
        std::ranges::any_of(*pads, [](int64_t pad) { return pad < 0 || pad > kMaxElements; })) {
      return std::nullopt;
    }
    return Branch{&node, weights->shape, *group, *strides, *pads, node.outputs[0]};
  }

  // If one side is a convolution that the other side has a match for, the sum becomes that other side.
  Status VisitSum(Node& sum) {
    std::vector<Branch> sides[2];
    for (int side = 0; side < 2; ++side) {
      const ValueId input = sum.inputs[side];
      if (input == kNoValue || !editor_.IsReadOnce(input)) continue;
      sides[side] = std::move(terms_[input]);
      if (!sides[side].empty()) sums_[input] = sum.outputs[0];
    }
    for (int side = 0; side < 2 && sum.op == Op::Add; ++side) {
      if (sides[side].size() != 1 || sides[side][0].node->outputs[0] != sum.inputs[side]) continue;
      for (Branch& kept : sides[1 - side]) {
        STRIDA_ASSIGN(const bool merged, Merge(sides[side][0], kept));
        if (!merged) continue;
        sum.op = Op::Identity;
        sum.inputs = {sum.inputs[1 - side]};
        Rename(kept, sum);
        sides[side].clear();
        break;
      }
    }
    std::vector<Branch>& terms = terms_[sum.outputs[0]] = std::move(sides[0]);
    terms.insert(terms.end(), sides[1].begin(), sides[1].end());
    if (terms.size() > kMaxTerms) terms.erase(terms.begin(), terms.end() - kMaxTerms);
    return {};
  }

  // The values from the convolution to the sum now hold more. A name must mean what it does in the source.
  void Rename(Branch& kept, const Node& sum) {
    for (ValueId& id = kept.unmarked; id != sum.inputs[0]; id = sums_[id]) {
      if (!graph_.values[id].name.ends_with('#')) graph_.values[id].name += '#';
    }
    graph_.values[sum.inputs[0]].name = graph_.values[sum.outputs[0]].name;
  }

  Result<bool> Merge(const Branch& dropped, Branch& kept) {
    const bool fits = PlaceWithin(dropped, kept).has_value();
    const Branch inner = fits ? dropped : kept;
    const Branch outer = fits ? kept : dropped;
    const std::optional<Layout> place = PlaceWithin(inner, outer);
    if (!place || !editor_.Affords(*kept.node, outer.shape)) return false;

    STRIDA_ASSIGN(Tensor weights, Tensor::Copy(DType::kFloat32, outer.shape,
                                               editor_.Floats(*outer.node, 1)->elements<const float>().data()));
    const float* from = editor_.Floats(*inner.node, 1)->elements<const float>().data();
    AddInto(weights.elements<float>().data() + place->offset, *place, 0, from);
    std::vector<float> biases(outer.shape[0]);
    for (const Node* node : {inner.node, outer.node}) {
      const Tensor* bias = editor_.Floats(*node, 2);
      for (size_t c = 0; bias != nullptr && c < biases.size(); ++c) biases[c] += bias->elements<const float>()[c];
    }
    STRIDA_ASSIGN(Tensor bias, Tensor::Copy(DType::kFloat32, {outer.shape[0]}, biases.data()));

    editor_.Release(*dropped.node);
    editor_.Replace(*kept.node, std::move(weights), std::move(bias));
    if (!fits) kept.node->attributes = dropped.node->attributes;
    kept.shape = outer.shape;
    kept.pads = outer.pads;
    return true;
  }

  Graph& graph_;
  WeightEditor editor_;
  std::vector<std::vector<Branch>> terms_;  // By value: convolutions that it is a sum of, and that nothing else reads.
  std::vector<ValueId> sums_;               // By value that has terms: the sum which reads it.
};

}  // namespace

Status MergeConvolutions(Graph& graph, Allowance& allowance) {
  STRIDA_TRY(Merger(graph, allowance).Run());
  RemoveDeadCode(graph);
  return {};
}

}  // namespace strida
