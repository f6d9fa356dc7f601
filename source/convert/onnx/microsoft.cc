// The fused activations and norms that ONNX Runtime's tools write into transformers, as the operators that they stand
// for.

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

Status CheckInputCount(NodeImport& import, size_t most) {
  const size_t count = import.node().inputs.size();
  return count <= most ? Status() : InvalidModel("it has {} inputs, but takes at most {}", count, most);
}

// `bias` may be left out.
ValueId Biased(NodeImport& import, ValueId x, ValueId bias) {
  return bias == kNoValue ? x : import.Apply(Op::Add, {x, bias});
}

// Outputs 1 and 2 of these norms are for training.
Status DropStatistics(NodeImport& import) {
  if (import.output(1) != kNoValue || import.output(2) != kNoValue) return Unsupported("with statistics as outputs");
  import.node().outputs = {import.output(0)};
  return {};
}

}  // namespace

Status RewriteBiasGelu(NodeImport& import) {
  STRIDA_TRY(CheckInputCount(import, 2));
  import.node().inputs = {Biased(import, import.input(0), import.input(1))};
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

Status RewriteSimplifiedNorm(NodeImport& import) { return DropStatistics(import); }

// (input, skip, gamma, beta?, bias?) -> (norm of the sum, , , the sum). An RMS norm has no beta.
Status RewriteSkipNorm(NodeImport& import) {
  const size_t bias = import.node().op == Op::LayerNormalization ? 4 : 3;
  STRIDA_TRY(CheckInputCount(import, bias + 1));
  const ValueId sum = Biased(import, import.Apply(Op::Add, {import.input(0), import.input(1)}), import.input(bias));
  Emitter(import.builder(), import.node().name).Define(import.output(3), sum);
  import.node().inputs = {sum, import.input(2), bias == 4 ? import.input(3) : kNoValue};
  if (import.node().Find("epsilon") == nullptr) import.Set({"epsilon", std::vector { 1e-12F }});
  return DropStatistics(import);
}

}  // namespace strida::onnx
