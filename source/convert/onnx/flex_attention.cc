// FlexAttention, as two products and a softmax with the nodes of its graphs between them.

#include <algorithm>

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/node_order.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// Moves the nodes of a nested graph to the one around it. `outer_ids` has, by their ids within, the values that it
// reads from there, and gains the others.
void Splice(Graph graph, GraphBuilder& outer, std::vector<ValueId>& outer_ids) {
  outer_ids.resize(graph.values.size(), kNoValue);
  for (size_t id = 0; id < outer_ids.size(); ++id) {
    const GraphValue& value = graph.values[id];
    if (outer_ids[id] != kNoValue) continue;
    outer_ids[id] = outer.AddValue(value.name);
    if (value.constant) outer.SetConstant(outer_ids[id], *value.constant);
  }
  for (Node& node : graph.nodes) {
    for (std::vector<ValueId>* ids : {&node.inputs, &node.outputs}) {
      for (ValueId& id : *ids) id = id == kNoValue ? id : outer_ids[id];
    }
    outer.AddNode(std::move(node));
  }
}

// The result of the graph `name` for x, or x if there is no such graph.
Result<ValueId> Modified(NodeImport& import, std::string_view name, ValueId x) {
  const Result<const GraphProto*> taken = import.TakeGraph(name);
  if (!taken.ok()) return x;
  const GraphProto& graph = **taken;
  const std::vector<const ValueInfoProto*> inputs = import.importer().InputsOf(graph);
  if (inputs.size() != 1 || graph.outputs.size() != 1)
    return InvalidModel("{} must have one input and one output", name);

  // A builder of its own keeps the graph's names apart.
  GraphBuilder& outer = import.builder();
  GraphBuilder inner(&outer);
  std::vector<ValueId> outer_ids;
  const auto share = [&](ValueId outer_id) {
    const ValueId id = inner.Capture(outer_id);
    outer_ids.resize(std::max<size_t>(outer_ids.size(), id + 1), kNoValue);
    outer_ids[id] = outer_id;
    return id;
  };
  STRIDA_TRY(inner.Bind(inputs[0]->name, share(x)));
  for (const std::string_view read : Reads({.attributes = {{.graphs = {graph}}}})) {
    if (read.empty()) continue;
    STRIDA_ASSIGN(const ValueId id, outer.Find(read));
    share(id);
  }
  STRIDA_ASSIGN(const auto outputs, import.importer().AddBody(graph, inner));
  Splice(std::move(inner).Finish(), outer, outer_ids);

  const Emitter emit(outer, import.node().name);
  const ValueId y = outer_ids[outputs[0].id];
  return emit.RequireEqual(y, Format("the shape that {} gives", name), emit(Op::Shape, {y}), emit(Op::Shape, {x}));
}

}  // namespace

Status ImportFlexAttention(NodeImport& import) {
  const Node& node = import.node();
  if (node.inputs.size() != 3 || std::ranges::count(node.inputs, kNoValue) > 0 || node.outputs.size() != 1) {
    return InvalidModel("it must have the inputs Q, K and V, and one output");
  }
  const Emitter emit = import.emitter();
  const ValueId shape = emit(Op::Shape, {import.input(0)});
  const ValueId sizes = emit.RequireEqual(shape, "the rank of Q", emit(Op::Size, {shape}), emit.Integer(4));
  const ValueId batch = emit.Select(sizes, 0);
  const ValueId heads = emit.Select(sizes, 1);
  const ValueId depth = emit.Select(sizes, 3);
  const ValueId groups = emit.Length(import.input(1), 1);
  const ValueId keys = emit.Length(import.input(1), -2);
  const ValueId width = emit.Length(import.input(2), -1);
  const auto reshape = [&](ValueId x, std::initializer_list<ValueId> to) { return emit.Reshape(x, emit.List(to)); };
  // Each query head gets the keys or the values of its group.
  const auto for_each_head = [&](int input, const std::string& name, ValueId last) {
    const ValueId x = emit(Op::Widen, {import.input(input)});
    const ValueId checked =
        emit.RequireEqual(x, "the shape of " + name, emit(Op::Shape, {x}), emit.List({batch, groups, keys, last}));
    const ValueId each =
        emit.RequireEqual(emit(Op::Div, {heads, groups}), "the remainder of the heads of Q by those of K",
                          emit(Op::Mod, {heads, groups}), emit.Integer(0));
    const ValueId column = emit(Op::Unsqueeze, {checked, emit.Integers({2})});
    return reshape(emit(Op::Expand, {column, emit.List({each, keys, last})}), {batch, heads, keys, last});
  };

  const ValueId q = emit(Op::Widen, {import.input(0)});
  const ValueId k = emit(Op::Transpose, {for_each_head(1, "K", depth)}, {{"perm", std::vector<int64_t>{0, 1, 3, 2}}});
  const std::optional<float> scale = import.TakeFloat("scale");
  const ValueId factor =
      scale ? emit.Number(*scale, q) : emit(Op::Reciprocal, {emit(Op::Sqrt, {emit(Op::CastLike, {depth, q})})});
  ValueId scores = emit(Op::Mul, {emit(Op::MatMul, {q, k}), factor});
  if (const std::optional<int64_t> precision = import.TakeInt("softmax_precision")) {
    scores = emit.Cast(scores, import.importer().tensors().LoadType(*precision));
  }
  STRIDA_ASSIGN(scores, Modified(import, "score_mod", scores));
  STRIDA_ASSIGN(const ValueId weights, Modified(import, "prob_mod", emit(Op::Softmax, {scores})));
  const ValueId v = for_each_head(2, "V", width);
  const ValueId y = emit(Op::MatMul, {emit(Op::CastLike, {weights, v}), v});
  emit.Define(import.output(0), emit(Op::CastLike, {y, import.input(0)}));
  return {};
}

}  // namespace strida::onnx
