// The fused activations, norms and products that ONNX Runtime's tools write into transformers, as the operators that
// they stand for.

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// An operand of FusedMatMul, whose name is "A" or "B". Its batch axes may follow its first.
ValueId Arranged(NodeImport& import, ValueId x, const std::string& name) {
  const bool batch_inside = import.TakeInt("transBatch" + name).value_or(0) != 0;
  const bool transposed = import.TakeInt("trans" + name).value_or(0) != 0;
  const Emitter emit = import.emitter();
  if (batch_inside) return emit(Op::Einsum, {x}, {{"equation", transposed ? "i...j->...ji" : "i...j->...ij"}});
  if (!transposed) return x;
  // This swaps the last two axes, and leaves a vector as it is.
  const ValueId axes = emit(Op::Range, {emit.Integer(0), emit.Rank(x), emit.Integer(1)});
  const ValueId order = emit.Concat({emit.Slice(axes, 0, 0, -2), emit.Slice(axes, 0, -1), emit.Slice(axes, 0, -2, -1)});
  return emit(Op::Transpose, {x, order});
}

}  // namespace

Status RewriteBiasGelu(NodeImport& import) {
  STRIDA_TRY(import.CheckInputCount(2));
  import.node().inputs = {import.emitter().Plus(import.input(0), import.input(1))};
  return {};
}

Status RewriteFastGelu(NodeImport& import) {
  import.Set({"approximate", "tanh"});
  return RewriteBiasGelu(import);
}

Status RewriteQuickGelu(NodeImport& import) {
  if (import.node().Find("alpha") == nullptr) import.Set({"alpha", std::vector { 1.702F }});
  return {};
}

// Outputs 1 and 2 of these norms are for training.
Status DropStatistics(NodeImport& import) {
  if (import.output(1) != kNoValue || import.output(2) != kNoValue) return Unsupported("with statistics as outputs");
  import.node().outputs = {import.output(0)};
  return {};
}

// (input, skip, gamma, beta?, bias?) -> (norm of the sum, , , the sum). An RMS norm has no beta.
Status RewriteSkipNorm(NodeImport& import) {
  const size_t bias = import.node().op == Op::LayerNormalization ? 4 : 3;
  STRIDA_TRY(import.CheckInputCount(bias + 1));
  const Emitter emit = import.emitter();
  const ValueId sum = emit.Plus(emit(Op::Add, {import.input(0), import.input(1)}), import.input(bias));
  emit.Define(import.output(3), sum);
  import.node().inputs = {sum, import.input(2), bias == 4 ? import.input(3) : kNoValue};
  if (import.node().Find("epsilon") == nullptr) import.Set({"epsilon", std::vector { 1e-12F }});
  return DropStatistics(import);
}

// (x, bias, skip) -> their sum.
Status RewriteBiasAdd(NodeImport& import) {
  STRIDA_TRY(import.CheckInputCount(3));
  import.node().inputs = {import.Apply(Op::Add, {import.input(0), import.input(1)}), import.input(2)};
  return {};
}

// The second half of the biased input gates the first.
Status RewriteBiasSplitGelu(NodeImport& import) {
  STRIDA_TRY(import.CheckInputCount(2));
  const Emitter emit = import.emitter();
  const std::vector<ValueId> halves = emit.Split(emit.Plus(import.input(0), import.input(1)), 2);
  import.node().inputs = {halves[1], halves[0]};
  return {};
}

Status RewriteFusedMatMul(NodeImport& import) {
  STRIDA_TRY(import.CheckInputCount(2));
  import.node().inputs = {Arranged(import, import.input(0), "A"), Arranged(import, import.input(1), "B")};
  const float alpha = import.TakeFloat("alpha").value_or(1);
  if (alpha == 1) return {};
  const Emitter emit = import.emitter();
  const ValueId a = import.input(0);
  const ValueId product = emit(Op::MatMul, {emit(Op::Widen, {a}), emit(Op::Widen, {import.input(1)})});
  import.node().op = Op::CastLike;
  import.node().inputs = {emit(Op::Mul, {product, emit.Number(alpha, product)}), a};
  return {};
}

// It gives the norm of the sum of the embeddings, the number of tokens that each item's mask keeps, and that sum.
Status RewriteEmbedNorm(NodeImport& import) {
  enum Input { kWords, kSegments, kWordTable, kPositionTable, kSegmentTable, kGain, kBias, kMask, kPositions };
  STRIDA_TRY(import.CheckInputCount(kPositions + 1));
  const Emitter emit = import.emitter();
  const ValueId words = import.input(kWords);
  ValueId positions = import.input(kPositions);
  if (positions == kNoValue) positions = emit(Op::Range, {emit.Integer(0), emit.Length(words, 1), emit.Integer(1)});
  const auto embed = [&](Input table, ValueId ids) { return emit(Op::Gather, {import.input(table), ids}); };
  ValueId sum = emit(Op::Add, {embed(kWordTable, words), embed(kPositionTable, positions)});
  if (import.input(kSegments) != kNoValue) sum = emit(Op::Add, {sum, embed(kSegmentTable, import.input(kSegments))});
  emit.Define(import.output(2), sum);

  const ValueId mask = import.input(kMask);
  const ValueId kept = mask != kNoValue ? emit(Op::Equal, {mask, emit.Number(1, mask)})
                                        : emit(Op::ConstantOfShape, {emit(Op::Shape, {words})});
  const ValueId ones = emit.Cast(kept, DType::kInt32);
  emit.Define(import.output(1), emit(Op::ReduceSum, {ones, emit.Integers({1})}, {IntAttribute("keepdims", 0)}));

  import.Drop("mask_index_type");
  if (import.node().Find("epsilon") == nullptr) import.Set({"epsilon", std::vector { 1e-12F }});
  import.node().inputs = {sum, import.input(kGain), import.input(kBias)};
  import.node().outputs = {import.output(0)};
  return {};
}

}  // namespace strida::onnx
