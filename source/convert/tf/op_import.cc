#include "convert/tf/op_import.h"

#include <algorithm>

#include "convert/text.h"

namespace strida::tf {
namespace {

constexpr std::string_view kActivation = "fused_activation_function";

// Unlike Emitter::Number, it folds to a constant.
ValueId TypedScalar(const Emitter& emit, float value, DType type) {
  const ValueId constant = emit.builder().AddConstant(FloatScalar(value));
  return type == DType::kFloat32 ? constant : emit.Cast(constant, type);
}

}  // namespace

ValueId Activate(const Emitter& emit, ValueId x, Activation activation) {
  const auto clip = [&](float low, float high) {
    return emit(Op::Clip, {x, TypedScalar(emit, low, activation.type), TypedScalar(emit, high, activation.type)});
  };
  switch (activation.kind) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      return emit(Op::Relu, {x});
    case Activation::kReluMinus1To1:
      return clip(-1, 1);
    case Activation::kRelu6:
      return clip(0, 6);
    case Activation::kTanh:
      return emit(Op::Tanh, {x});
  }
  return x;
}

OpImport::OpImport(Scope& scope, const Operation& operation)
    : Emitter(scope.builder(), operation.name),
      scope_(scope),
      operation_(operation),
      taken_(operation.options.size()) {}

Status OpImport::Run(const Rule& rule) {
  if (taken_.size() > kMaxOptions)
    return InvalidModel("it has {} attributes, and the limit is {}", taken_.size(), kMaxOptions);
  const ValueId first_new = builder().value_count();
  rule.moves ? Move(rule) : rule.import(*this);
  const auto activation = std::ranges::find(operation_.options, kActivation, &Option::name);
  if (activation != operation_.options.end() && !taken_[activation - operation_.options.begin()] && !results_.empty()) {
    results_[0].operand.id = Activate(*this, results_[0].operand.id, TakeActivation());
  }
  RefuseLeftovers(rule.ignored);
  for (size_t i = 0; i < operation_.outputs.size() && ok(); ++i) {
    const TensorId tensor = operation_.outputs[i];
    if (tensor == kNoTensor) continue;
    if (i >= results_.size()) return Unsupported("with its output {} in use", i);
    Operand operand = results_[i].operand;
    if (results_[i].is_real) operand.id = Quantize(operand.id, tensor);
    if (operand.id >= first_new && operand.imaginary == kNoValue) scope_.importer().Name(scope_, operand.id, tensor);
    scope_.Bind(tensor, operand);
  }
  return status_;
}

void OpImport::Move(const Rule& rule) {
  const bool has_ends = HasInput(0) && !operation_.outputs.empty() && operation_.outputs[0] != kNoTensor;
  moves_stored_ = has_ends && TensorOf(operation_.inputs[0]).type.dtype == TensorOf(operation_.outputs[0]).type.dtype;
  if (OperandOf(0).imaginary == kNoValue) return rule.import(*this);
  part_ = Part::kImaginary;
  rule.import(*this);
  const std::vector<Output> imaginary = std::exchange(results_, {});
  part_ = Part::kReal;
  rule.import(*this);
  for (size_t i = 0; i < results_.size() && ok(); ++i) results_[i].operand.imaginary = imaginary[i].operand.id;
}

// Types, and counts of inputs, only describe the operands.
void OpImport::RefuseLeftovers(std::string_view ignored) {
  const std::vector<std::string_view> harmless = Words(ignored);
  std::vector<std::string_view> names;
  for (size_t i = 0; i < taken_.size(); ++i) {
    const Option& option = operation_.options[i];
    if (taken_[i] || std::holds_alternative<Type>(option.value) || option.name == "N") continue;
    if (std::ranges::count(harmless, option.name) == 0) names.push_back(option.name);
  }
  if (!names.empty()) Refuse(Format("with attribute '{}'", Join(names, "' and '")));
}

void OpImport::Fail(const Status& status) {
  if (ok()) status_ = status;
}

Operand OpImport::OperandOf(int i) {
  const Result<Operand> found =
      HasInput(i) ? scope_.Find(operation_.inputs[i]) : InvalidModel("it lacks its input {}", i);
  Fail(found.status());
  return found.ok() ? *found : Operand{.id = builder().AddValue("")};
}

std::vector<Operand> OpImport::Operands(int first) {
  std::vector<Operand> operands;
  for (int i = first; i < input_count(); ++i) operands.push_back(OperandOf(i));
  return operands;
}

ValueId OpImport::Stored(int i) {
  const Operand operand = OperandOf(i);
  if (i == 0 && part_ != Part::kWhole) return part_ == Part::kReal ? operand.id : operand.imaginary;
  if (operand.id != kNoValue && operand.imaginary == kNoValue) return operand.id;
  const Result<ValueId> value = operand.variable >= 0
                                    ? scope_.Read(operand.variable)
                                    : Unsupported("of {}", operand.id == kNoValue ? operand.other : "complex64");
  Fail(value.status());
  return value.ok() ? *value : builder().AddValue("");
}

ValueId OpImport::Input(int i) {
  const ValueId stored = Stored(i);
  if (!ok() || (i == 0 && moves_stored_)) return stored;
  const SourceTensor& tensor = TensorOf(operation_.inputs[i]);
  if (!tensor.quantization) return stored;
  const ValueId scale = builder().AddConstant(tensor.quantization->scale);
  // Only the biases of 16-bit layers are so wide, and their zero point is 0.
  if (tensor.type.dtype == DType::kInt64) return (*this)(Op::Mul, {Cast(stored, DType::kFloat32), scale});
  const ValueId zero = Cast(builder().AddConstant(tensor.quantization->zero_point), tensor.type.dtype);
  return (*this)(Op::DequantizeLinear, {stored, scale, zero}, {IntAttribute("axis", tensor.quantization->axis)});
}

ValueId OpImport::Quantize(ValueId x, TensorId tensor) {
  const std::optional<Quantization>& quantization = TensorOf(tensor).quantization;
  if (!quantization) return x;
  const ValueId zero = Cast(builder().AddConstant(quantization->zero_point), TensorOf(tensor).type.dtype);
  return (*this)(Op::QuantizeLinear, {x, builder().AddConstant(quantization->scale), zero},
                 {IntAttribute("axis", quantization->axis)});
}

std::vector<ValueId> OpImport::Inputs(int first, int but) {
  std::vector<ValueId> ids;
  for (int i = first; i < input_count() - but; ++i) ids.push_back(Input(i));
  return ids;
}

std::optional<int64_t> OpImport::KnownRank(int i) const {
  if (!HasInput(i)) return std::nullopt;
  const PartialShape& shape = TensorOf(operation_.inputs[i]).shape;
  return shape ? std::optional<int64_t>(std::ssize(*shape)) : std::nullopt;
}

std::optional<Tensor> OpImport::Evaluate(int i, int64_t most) {
  std::optional<Tensor> tensor = scope_.importer().Evaluate(scope_, Input(i), most);
  if (!tensor || tensor->count() <= most) return tensor;
  Fail(InvalidModel("its input {} has {} elements, but may have at most {}", i, tensor->count(), most));
  return std::nullopt;
}

std::optional<std::vector<int64_t>> OpImport::PeekIntegers(int i, int64_t most) {
  const std::optional<Tensor> tensor = Evaluate(i, most);
  return tensor ? ToIntegers(*tensor, most) : std::nullopt;
}

std::vector<int64_t> OpImport::ConstantIntegers(int i, std::string_view what) {
  const std::optional<std::vector<int64_t>> numbers = PeekIntegers(i);
  if (!numbers) Refuse(Format("with its {} computed in the run", what));
  return numbers.value_or(std::vector<int64_t>());
}

int64_t OpImport::ConstantInteger(int i, std::string_view what) {
  const std::vector<int64_t> numbers = ConstantIntegers(i, what);
  if (numbers.size() == 1) return numbers[0];
  Fail(InvalidModel("its {} must be one integer", what));
  return 0;
}

bool OpImport::Has(std::string_view name) const {
  return std::ranges::count(operation_.options, name, &Option::name) > 0;
}

// One of another kind is left over, and so fails the operation.
template <typename T>
const T* OpImport::Take(std::string_view name) {
  const auto found = std::ranges::find(operation_.options, name, &Option::name);
  const T* value = found != operation_.options.end() ? std::get_if<T>(&found->value) : nullptr;
  if (value != nullptr) taken_[found - operation_.options.begin()] = true;
  return value;
}

std::vector<int64_t> OpImport::Ints(std::string_view name) {
  const auto* list = Take<std::vector<int64_t>>(name);
  return list != nullptr ? *list : std::vector<int64_t>();
}

// A format that does not type its numbers stores a whole one as an integer.
std::vector<float> OpImport::Floats(std::string_view name) {
  if (const auto* list = Take<std::vector<float>>(name)) return *list;
  const std::vector<int64_t> integers = Ints(name);
  return {integers.begin(), integers.end()};
}

int64_t OpImport::Int(std::string_view name, int64_t fallback) {
  const std::vector<int64_t> list = Ints(name);
  if (list.size() > 1) Fail(InvalidModel("its attribute '{}' must be one number", name));
  return list.empty() ? fallback : list[0];
}

float OpImport::Float(std::string_view name, float fallback) {
  const std::vector<float> list = Floats(name);
  if (list.size() > 1) Fail(InvalidModel("its attribute '{}' must be one number", name));
  return list.empty() ? fallback : list[0];
}

std::string OpImport::Text(std::string_view name, std::string_view fallback) {
  const auto* text = Take<std::string>(name);
  if (text != nullptr && !IsName(*text)) Fail(InvalidModel("its attribute '{}' is not valid UTF-8", name));
  return text != nullptr && ok() ? *text : std::string(fallback);
}

PartialShape OpImport::ShapeOption(std::string_view name) {
  const auto* shape = Take<PartialShape>(name);
  return shape != nullptr ? *shape : std::nullopt;
}

Type OpImport::TypeOption(std::string_view name) {
  const auto* type = Take<Type>(name);
  return type != nullptr ? *type : Type();
}

size_t OpImport::Count(std::string_view name) {
  const int64_t count = Int(name);
  if (count >= 0 && count <= kMaxOutputs) return count;
  Fail(InvalidModel("its attribute '{}' is {}, but must be from 0 to {}", name, count, kMaxOutputs));
  return 0;
}

DType OpImport::ResultType(std::string_view name, DType fallback, size_t output) {
  Type type = TypeOption(name);
  if (output < operation_.outputs.size() && operation_.outputs[output] != kNoTensor) {
    const SourceTensor& tensor = TensorOf(operation_.outputs[output]);
    if (tensor.quantization) return DType::kFloat32;
    if (tensor.type.dtype != DType::kUnknown || !tensor.type.other.empty()) type = tensor.type;
  }
  if (!type.other.empty()) Refuse(Format("of {}", type.other));
  if (type.dtype == DType::kUnknown && fallback == DType::kUnknown)
    Fail(InvalidModel("it lacks its attribute '{}'", name));
  return type.dtype != DType::kUnknown ? type.dtype : fallback;
}

ValueId OpImport::Scalar(float value) { return TypedScalar(*this, value, ResultType("T", DType::kFloat32)); }

Activation OpImport::TakeActivation() {
  const int64_t kind = Int(kActivation);
  if (kind < Activation::kNone || kind > Activation::kTanh) Refuse(Format("with fused activation number {}", kind));
  return ok() ? Activation{static_cast<Activation::Kind>(kind), ResultType("T", DType::kFloat32)} : Activation();
}

void OpImport::Yield(ValueId id) { results_.push_back({{.id = id}, !moves_stored_}); }

void OpImport::Yield(const std::vector<ValueId>& ids) {
  for (const ValueId id : ids) Yield(id);
}

void OpImport::Assign(int i, ValueId value) {
  const Operand handle = OperandOf(i);
  if (handle.variable < 0) Fail(InvalidModel("it writes to what is not a variable"));
  if (scope_.importer().is_initializing() && builder().is_nested()) {
    Fail(InvalidModel("a variable is initialised inside a loop or a branch, which Strida cannot follow"));
  }
  if (!ok()) return;
  scope_.importer().variable(handle.variable).is_assigned = true;
  scope_.Write(handle.variable, Quantize(value, operation_.inputs[i]));
}

void OpImport::Assert(ValueId condition, std::string what) {
  const Result<ValueId> checks = scope_.Read(Importer::kChecks);
  if (!checks.ok()) return Fail(checks.status());
  scope_.importer().variable(Importer::kChecks).is_assigned = true;
  scope_.Write(Importer::kChecks, RequireEqual(*checks, std::move(what), Cast(condition, DType::kInt64), Integer(1)));
}

}  // namespace strida::tf
