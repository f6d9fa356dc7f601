#include "convert/onnx/rewrites.h"

#include <algorithm>

#include "convert/onnx/node_import.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

void MoveIntsToInput(NodeImport& import, std::string_view name, size_t input) {
  if (const auto values = import.TakeInts(name)) import.SetInput(input, import.builder().AddIntegers(*values));
}

// An empty list means the same as none.
void MoveOptionalIntsToInput(NodeImport& import, std::string_view name, size_t input) {
  const auto values = import.TakeInts(name);
  if (values && !values->empty()) import.SetInput(input, import.builder().AddIntegers(*values));
}

// The input must have the type of the data, which only lowering knows.
void SetScalarInput(NodeImport& import, size_t input, float value) {
  import.SetInput(input,
                  import.Apply(Op::CastLike, {import.builder().AddConstant(FloatScalar(value)), import.input(0)}));
}

// Before `opset`, the operator follows an older rule, which an attribute of Strida's own selects.
Status SetBefore(NodeImport& import, int opset, const std::string& name, int64_t value) {
  if (import.node().Find(name) != nullptr) return Unsupported("with attribute '{}'", name);
  if (import.opset() < opset) import.Set(IntAttribute(name, value));
  return {};
}

bool IsZero(const Tensor* constant) {
  return constant != nullptr && constant->count() <= 1 &&
         std::all_of(constant->data(), constant->data() + constant->size_bytes(),
                     [](std::byte byte) { return byte == std::byte{0}; });
}

// Upsample, and Resize at opset 10: (data, scales), with the origin at the first element's corner.
void RewriteScaling(NodeImport& import) {
  const ValueId scales = import.input(1);
  import.SetInput(1, kNoValue);
  import.SetInput(2, scales);
  const std::string mode = import.TakeString("mode").value_or("nearest");
  import.Set({"mode", mode == "bilinear" ? "linear" : mode});
  import.Set({"coordinate_transformation_mode", "asymmetric"});
  if (mode == "nearest") import.Set({"nearest_mode", "floor_or_ceil"});
}

// With spatial = 0, each element of a sample has statistics of its own, as if it were a channel.
void NormalizeElements(NodeImport& import) {
  const ValueId data = import.input(0);
  const ValueId flat = import.builder().AddIntegers(std::array<int64_t, 1>{-1});
  std::vector<ValueId> inputs = {import.Apply(Op::Flatten, {data})};
  for (size_t i = 1; i < import.node().inputs.size(); ++i) {
    inputs.push_back(import.Apply(Op::Reshape, {import.input(i), flat}));
  }
  std::vector<Attribute> attributes;
  if (const auto epsilon = import.TakeFloats("epsilon")) attributes.push_back({"epsilon", *epsilon});
  const ValueId normalized = import.Apply(Op::BatchNormalization, std::move(inputs), std::move(attributes));
  import.node().op = Op::Reshape;
  import.node().inputs = {normalized, import.Apply(Op::Shape, {data})};
}

std::optional<Tensor> TakeConstant(NodeImport& import) {
  if (auto tensor = import.TakeTensor("value")) return tensor;
  if (auto tensor = import.TakeTensor("sparse_value")) return tensor;
  if (const auto value = import.TakeInt("value_int")) return IntegerScalar(*value);
  if (const auto value = import.TakeFloat("value_float")) return FloatScalar(*value);
  if (const auto values = import.TakeInts("value_ints")) return IntegerList(*values);
  if (const auto values = import.TakeFloats("value_floats")) return FloatList(*values);
  return std::nullopt;
}

}  // namespace

Status RewriteAttention(NodeImport& import) { return SetBefore(import, 24, "pad_mask", 0); }

Status RewriteBatchNorm(NodeImport& import) {
  std::vector<ValueId>& outputs = import.node().outputs;
  while (outputs.size() > 1 && outputs.back() == kNoValue) outputs.pop_back();
  if (import.opset() >= 14) return {};
  if (outputs.size() > 1) return Unsupported("in training mode before opset 14");
  import.Drop("momentum");
  if (import.opset() < 9 && import.TakeInt("spatial").value_or(1) == 0) {
    const Tensor* scale = import.builder().FindConstant(import.input(1));
    if (scale == nullptr || scale->shape.size() != 1) NormalizeElements(import);
  }
  return {};
}

Status RewriteClip(NodeImport& import) {
  if (import.opset() >= 11) return {};
  if (const auto min = import.TakeFloat("min")) SetScalarInput(import, 1, *min);
  if (const auto max = import.TakeFloat("max")) SetScalarInput(import, 2, *max);
  return {};
}

Status RewriteDft(NodeImport& import) {
  if (import.opset() >= 20) return {};
  import.SetInput(2, import.builder().AddConstant(IntegerScalar(import.TakeInt("axis").value_or(1))));
  return {};
}

Status RewriteDropout(NodeImport& import) {
  GraphBuilder& builder = import.builder();
  const bool may_train = import.input(2) != kNoValue && !IsZero(builder.FindConstant(import.input(2)));
  if (may_train && !IsZero(builder.FindConstant(import.input(1)))) return Unsupported("in training mode");
  import.Drop("ratio");
  import.Drop("seed");
  const ValueId data = import.input(0);
  if (import.output(1) != kNoValue) {
    const ValueId kept =
        import.Apply(Op::ConstantOfShape, {import.Apply(Op::Shape, {data})}, {{"value", BoolList(true)}});
    // Before opset 10, the mask has the type of the data.
    builder.AddNode({.op = Op::CastLike,
                     .name = import.node().name,
                     .inputs = {kept, import.opset() < 10 ? data : kept},
                     .outputs = {import.output(1)}});
  }
  import.node().inputs = {data};
  import.node().outputs = {import.output(0)};
  return {};
}

// Before opset 29 the result is always a matrix, which batch-norm folding needs to know.
Status RewriteGemm(NodeImport& import) {
  if (import.opset() < 29 && import.output(0) != kNoValue) {
    import.builder().Declare(import.output(0), {.shape = std::vector<DeclaredDim>(2)});
  }
  return {};
}

// Before opset 20 the modes are "bilinear" and "bicubic".
Status RewriteGridSample(NodeImport& import) {
  if (const auto mode = import.TakeString("mode")) import.Set({"mode", mode->substr(mode->starts_with("bi") ? 2 : 0)});
  return {};
}

Status RewriteGroupNorm(NodeImport& import) { return SetBefore(import, 21, "per_group", 1); }

Status RewriteHamming(NodeImport& import) {
  if (import.opset() < 29) {
    import.Set({"alpha", std::vector { 25.0F / 46 }});
    import.Set({"beta", std::vector { 21.0F / 46 }});
  }
  return ListTypes(import);
}

Status RewriteOneHot(NodeImport& import) { return SetBefore(import, 11, "from_end", 0); }

// Nothing can read the type of a value that is not there.
Status RewriteOptional(NodeImport& import) {
  import.Drop("type");
  return {};
}

Status RewritePad(NodeImport& import) {
  if (import.opset() >= 11) return {};
  MoveIntsToInput(import, "pads", 1);
  if (const float value = import.TakeFloat("value").value_or(0); value != 0) SetScalarInput(import, 2, value);
  return {};
}

Status RewriteReduce(NodeImport& import) {
  if (import.opset() < (import.node().op == Op::ReduceSum ? 13 : 18)) MoveOptionalIntsToInput(import, "axes", 1);
  return {};
}

Status RewriteResize(NodeImport& import) {
  if (import.opset() < 11) RewriteScaling(import);
  // Before opset 13, an empty tensor is the only way to leave out the region or the scales.
  for (const size_t i : {1, 2}) {
    const Tensor* constant = import.builder().FindConstant(import.input(i));
    if (constant != nullptr && constant->count() == 0) import.SetInput(i, kNoValue);
  }
  return {};
}

Status RewriteSequenceConstruct(NodeImport& import) {
  const std::vector<ValueId> elements = import.node().inputs;
  if (elements.empty()) return InvalidModel("it needs at least one input");
  ValueId array = import.Apply(Op::TensorArrayCreate, {});
  for (size_t i = 0; i + 1 < elements.size(); ++i) array = import.Apply(Op::TensorArrayInsert, {array, elements[i]});
  import.node().inputs = {array, elements.back()};
  return {};
}

Status RewriteSequenceEmpty(NodeImport& import) {
  if (import.node().Find("dtype") == nullptr) import.Set(IntAttribute("dtype", static_cast<int>(DType::kFloat32)));
  return ListTypes(import);
}

Status RewriteSlice(NodeImport& import) {
  if (import.opset() >= 10) return {};
  MoveIntsToInput(import, "starts", 1);
  MoveIntsToInput(import, "ends", 2);
  MoveOptionalIntsToInput(import, "axes", 3);
  return {};
}

Status RewriteSoftmax(NodeImport& import) {
  if (import.node().Find("axis") == nullptr) import.Set(IntAttribute("axis", import.opset() < 13 ? 1 : -1));
  return SetBefore(import, 13, "flatten", 1);
}

Status RewriteSplit(NodeImport& import) {
  if (import.opset() < 13) MoveOptionalIntsToInput(import, "split", 1);
  if (import.input(1) == kNoValue && import.node().Find("num_outputs") == nullptr) {
    import.Set(IntAttribute("num_outputs", std::ssize(import.node().outputs)));
  }
  return {};
}

Status RewriteSqueeze(NodeImport& import) {
  if (import.opset() < 13) MoveOptionalIntsToInput(import, "axes", 1);
  return {};
}

Status RewriteTopK(NodeImport& import) {
  if (import.opset() >= 10) return {};
  if (const auto k = import.TakeInt("k")) import.SetInput(1, import.builder().AddIntegers(std::array{*k}));
  return {};
}

Status RewriteUnsqueeze(NodeImport& import) {
  if (import.opset() < 13) MoveIntsToInput(import, "axes", 1);
  return {};
}

Status RewriteUpsample(NodeImport& import) {
  if (import.opset() < 9) {
    if (const auto scales = import.TakeFloats("scales"))
      import.SetInput(1, import.builder().AddConstant(FloatList(*scales)));
  }
  RewriteScaling(import);
  return {};
}

Status ListTypes(NodeImport& import) {
  for (const char* name : {"dtype", "output_dtype", "output_datatype", "precision", "to"}) {
    const int64_t number = import.TakeInt(name).value_or(0);
    if (number != 0) import.Set(IntAttribute(name, static_cast<int>(import.importer().tensors().LoadType(number))));
  }
  return {};
}

Status ImportConstant(NodeImport& import) {
  std::optional<Tensor> tensor = TakeConstant(import);
  if (!tensor) return Unsupported("without a numeric value");
  if (import.output(0) != kNoValue) import.builder().SetConstant(import.output(0), *std::move(tensor));
  return {};
}

}  // namespace strida::onnx
