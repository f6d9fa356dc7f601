// The operators that rest on one which runs on the host. That one is kept small, and the rest is left to the backend.

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

Attribute To(DType type) { return IntAttribute("to", static_cast<int>(type)); }

// Random numbers, by those of the node's attributes that are named.
ValueId Draw(NodeImport& import, Op op, ValueId shape, std::initializer_list<const char*> names = {"seed"}) {
  return import.Apply(op, {shape}, import.TakeNamed(names));
}

// The output has the type that `dtype` names, or else that of `like`, or else `fallback`.
Status DefineAs(NodeImport& import, ValueId value, ValueId like, DType fallback = DType::kFloat32) {
  const Emitter emit = import.emitter();
  const std::optional<int64_t> number = import.TakeInt("dtype");
  const DType type = number ? import.importer().tensors().LoadType(*number) : fallback;
  emit.Define(import.output(0),
              number || like == kNoValue ? emit.Cast(value, type) : emit(Op::CastLike, {value, like}));
  return {};
}

Status ImportRandom(NodeImport& import, Op op, std::initializer_list<const char*> names) {
  const ValueId like = import.input(0);
  const std::optional<std::vector<int64_t>> sizes = like == kNoValue ? import.TakeInts("shape") : std::nullopt;
  if (like == kNoValue && !sizes) return InvalidModel("it has neither an input nor a 'shape'");
  const ValueId shape = sizes ? import.builder().AddIntegers(*sizes) : import.Apply(Op::Shape, {like});
  return DefineAs(import, Draw(import, op, shape, names), like);
}

}  // namespace

// A bool is 0 or 1, whatever byte it is made from.
Status RewriteBitCast(NodeImport& import) {
  const std::optional<int64_t> to = import.TakeInt("to");
  if (!to) return InvalidModel("the attribute 'to' is missing");
  const DType type = import.importer().tensors().LoadType(*to);
  import.Set(To(type));
  if (type != DType::kBool) return {};
  import.node().op = Op::Cast;
  import.node().inputs = {import.Apply(Op::BitCast, import.node().inputs, {To(DType::kUint8)})};
  return {};
}

Status RewriteCompress(NodeImport& import) {
  const Emitter emit = import.emitter();
  const bool flattens = import.node().Find("axis") == nullptr;
  const ValueId x = flattens ? emit(Op::Reshape, {import.input(0), emit.Integers({-1})}) : import.input(0);
  import.node().inputs = {x, emit(Op::Squeeze, {emit(Op::ArgWhere, {import.input(1)}), emit.Integers({1})})};
  return {};
}

Status RewriteNonZero(NodeImport& import) {
  import.node().inputs = {import.Apply(Op::ArgWhere, import.node().inputs)};
  return {};
}

Status ImportRandomUniform(NodeImport& import) {
  return ImportRandom(import, Op::RandomUniform, {"low", "high", "seed"});
}
Status ImportRandomNormal(NodeImport& import) {
  return ImportRandom(import, Op::RandomNormal, {"mean", "scale", "seed"});
}

Status ImportBernoulli(NodeImport& import) {
  const Emitter emit = import.emitter();
  const ValueId chances = import.input(0);
  const ValueId drawn = Draw(import, Op::RandomUniform, emit(Op::Shape, {chances}));
  return DefineAs(import, emit(Op::Less, {drawn, emit(Op::CastLike, {chances, drawn})}), chances);
}

Status ImportMultinomial(NodeImport& import) {
  const Emitter emit = import.emitter();
  const ValueId samples = emit.Integer(import.TakeInt("sample_size").value_or(1));
  return DefineAs(import, emit.DrawClasses(import.input(0), samples, import.TakeNamed({"seed"})), kNoValue,
                  DType::kInt32);
}

}  // namespace strida::onnx
