// The attentions of com.microsoft, and its rotary embedding.

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// `names` are those of the inputs from number `first` on.
Status RefuseInputsFrom(NodeImport& import, size_t first, std::span<const std::string_view> names) {
  std::vector<ValueId>& inputs = import.node().inputs;
  for (size_t i = first; i < inputs.size(); ++i) {
    if (inputs[i] == kNoValue) continue;
    return i - first < names.size() ? Unsupported("with input '{}'", names[i - first])
                                    : Unsupported("with input {}", i);
  }
  inputs.resize(first, kNoValue);
  return {};
}

// Switches that are taken only when they are off.
Status RefuseSwitches(NodeImport& import, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const int64_t value = import.TakeInt(name).value_or(0); value != 0)
      return Unsupported("with {} = {}", name, value);
  }
  return {};
}

}  // namespace

Status RewriteGroupQueryAttention(NodeImport& import) {
  constexpr std::string_view kLater[] = {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"};
  STRIDA_TRY(RefuseInputsFrom(import, 12, kLater));
  STRIDA_TRY(RefuseSwitches(import, {"kv_cache_bit_width", "qk_output", "sliding_window_cache"}));
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    if (import.TakeString(name).value_or("NONE") != "NONE") return Unsupported("with a quantised cache");
  }
  for (const std::string_view name : {"k_norm_epsilon", "q_norm_epsilon", "qk_norm_epsilon"}) import.Drop(name);
  if (import.output(3) != kNoValue) return Unsupported("with output_qk");
  import.node().outputs.resize(3, kNoValue);

  const ValueId last_positions = import.input(5);
  if (last_positions == kNoValue) return InvalidModel("it lacks its input seqlens_k");
  for (const Op extreme : {Op::ReduceMax, Op::ReduceMin}) {
    const ValueId number = import.Apply(extreme, {last_positions}, {IntAttribute("keepdims", 0)});
    import.node().inputs.insert(import.node().inputs.begin(), number);
  }
  return {};
}

Status RewriteMultiHeadAttention(NodeImport& import) {
  constexpr std::string_view kLater[] = {"past_sequence_length", "cache_indirection"};
  return RefuseInputsFrom(import, 8, kLater);
}

// (input, weights, bias?, mask?, past?, attention_bias?) -> (output, present?). It projects the input, and a past or a
// present stacks the keys on the values.
Status ImportProjectedAttention(NodeImport& import) {
  constexpr std::string_view kLater[] = {"past_sequence_length"};
  STRIDA_TRY(RefuseInputsFrom(import, 6, kLater));
  STRIDA_TRY(RefuseSwitches(import, {"do_rotary", "past_present_share_buffer"}));
  import.Drop("rotary_embedding_dim");
  GraphBuilder& builder = import.builder();
  const Emitter emit(builder, import.node().name);

  const ValueId projected = emit.Plus(emit(Op::MatMul, {import.input(0), import.input(1)}), import.input(2));
  const auto sizes = import.TakeInts("qkv_hidden_sizes");
  Node node = {.op = Op::MultiHeadAttention,
               .name = emit.name(),
               .inputs = emit.Split(projected, 3, sizes && !sizes->empty() ? builder.AddIntegers(*sizes) : kNoValue),
               .outputs = {import.output(0), builder.AddValue(emit.name()), builder.AddValue(emit.name())}};
  node.inputs.insert(node.inputs.end(), {kNoValue, import.input(3), import.input(5)});
  if (ValueId past = import.input(4); past != kNoValue) {
    past = emit.RequireEqual(past, "the first size of past", emit.Length(past, 0), emit.Integer(2));
    node.inputs.insert(node.inputs.end(), {emit.Select(past, 0), emit.Select(past, 1)});
  }
  node.attributes = import.TakeNamed({"mask_filter_value", "num_heads", "scale", "unidirectional"});
  builder.AddNode(node);
  const auto layer = [&](int i) { return emit(Op::Unsqueeze, {node.outputs[i], emit.Integers({0})}); };
  if (import.output(1) != kNoValue)
    emit.Define(import.output(1), emit(Op::Concat, {layer(1), layer(2)}, {IntAttribute("axis", 0)}));
  return {};
}

// The positions come second.
Status RewriteRotaryEmbedding(NodeImport& import) {
  STRIDA_TRY(RefuseInputsFrom(import, 4, {}));
  STRIDA_TRY(RefuseSwitches(import, {"is_packed_batching"}));
  if (import.TakeFloat("scale").value_or(1) != 1) return Unsupported("with a scale");
  if (import.input(1) == kNoValue) return InvalidModel("it lacks its input position_ids");
  import.node().inputs = {import.input(0), import.input(2), import.input(3), import.input(1)};
  return {};
}

}  // namespace strida::onnx
