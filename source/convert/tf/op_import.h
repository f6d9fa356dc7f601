#pragma once

#include "convert/emitter.h"
#include "convert/tf/importer.h"
#include "convert/tf/rules.h"

namespace strida::tf {

struct Activation {
  enum Kind { kNone, kRelu, kReluMinus1To1, kRelu6, kTanh };
  Kind kind = kNone;
  DType type = DType::kFloat32;
};

ValueId Activate(const Emitter& emit, ValueId x, Activation activation);

// One operation on its way into a graph, as its rule sees it: in real numbers, whether its tensors are quantised or
// not.
//
// Nothing here returns an error. The first is kept, what was asked for gets a harmless stand-in, and the operation
// fails when its rule returns. So does one with an attribute that the rule did not ask for.
class OpImport : public Emitter {
 public:
  OpImport(Scope& scope, const Operation& operation);
  Status Run(const Rule& rule);

  Scope& scope() const { return scope_; }
  const Operation& operation() const { return operation_; }
  bool ok() const { return status_.ok(); }
  void Fail(const Status& status);
  // `detail` follows the operator's type in the list of what is not supported, as in "with a computed axis".
  void Refuse(const std::string& detail) { Fail(Unsupported("{}", detail)); }

  int input_count() const { return static_cast<int>(operation_.inputs.size()); }
  bool HasInput(int i) const { return i >= 0 && i < input_count() && operation_.inputs[i] != kNoTensor; }
  ValueId Input(int i);
  ValueId OptionalInput(int i) { return HasInput(i) ? Input(i) : kNoValue; }
  // From `first` on, but for the last few.
  std::vector<ValueId> Inputs(int first = 0, int but = 0);
  ValueId Input64(int i) { return Cast(Input(i), DType::kInt64); }
  // As it is stored, even if it is quantised.
  ValueId Stored(int i);
  Operand OperandOf(int i);
  std::vector<Operand> Operands(int first = 0);
  // The rank, if the source declares it.
  std::optional<int64_t> KnownRank(int i) const;

  // Of an input that depends on constants alone. The last two refuse any other, and name it by `what`. It is a
  // shape or the like, so one of more than `most` elements is a fault.
  std::optional<Tensor> Evaluate(int i, int64_t most = kMaxListed);
  std::optional<std::vector<int64_t>> PeekIntegers(int i, int64_t most = kMaxListed);
  std::vector<int64_t> ConstantIntegers(int i, std::string_view what);
  int64_t ConstantInteger(int i, std::string_view what);

  bool Has(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t fallback = 0);
  bool Flag(std::string_view name, bool fallback = false) { return Int(name, fallback ? 1 : 0) != 0; }
  float Float(std::string_view name, float fallback);
  std::string Text(std::string_view name, std::string_view fallback = "");
  std::vector<int64_t> Ints(std::string_view name);
  std::vector<float> Floats(std::string_view name);
  PartialShape ShapeOption(std::string_view name);
  Type TypeOption(std::string_view name);
  // An attribute that counts outputs.
  size_t Count(std::string_view name);
  // What the source declares for an output, or else what the attribute says.
  DType ResultType(std::string_view name = "T", DType fallback = DType::kUnknown, size_t output = 0);
  // A scalar of the first output's type.
  ValueId Scalar(float value);
  // TFLite's `fused_activation_function`. Unless the rule takes it, Run applies it to the first output.
  Activation TakeActivation();

  // These give the next outputs.
  void Yield(ValueId id);
  void Yield(const std::vector<ValueId>& ids);
  void YieldStored(const Operand& operand) { results_.push_back({operand, false}); }
  // Gives a new value to the variable that an input names.
  void Assign(int i, ValueId value);
  // Fails each run in which `condition`, a bool scalar, is false.
  void Assert(ValueId condition, std::string what);

 private:
  enum class Part { kWhole, kReal, kImaginary };
  struct Output {
    Operand operand;
    bool is_real;  // Whether it is yet to be quantised.
  };

  const SourceTensor& TensorOf(TensorId id) const { return scope_.importer().source().tensors[id]; }
  template <typename T>
  const T* Take(std::string_view name);
  ValueId Quantize(ValueId x, TensorId tensor);
  void Move(const Rule& rule);
  void RefuseLeftovers(std::string_view ignored);

  Scope& scope_;
  const Operation& operation_;
  Status status_;
  std::vector<bool> taken_;
  std::vector<Output> results_;
  bool moves_stored_ = false;
  Part part_ = Part::kWhole;  // Of the first input.
};

// Rules for an operator that takes its inputs as Strida's does.
template <Op kOp>
void Direct(OpImport& op) {
  op.Yield(op(kOp, op.Inputs()));
}

// The numbers [start, end), which are scalars.
inline ValueId CountFrom(const Emitter& emit, ValueId start, ValueId end) {
  return emit(Op::Range, {start, end, emit.Integer(1)});
}

// Reorders the leading axes, and leaves the others. A GraphDef need not declare how many those are.
inline ValueId PermuteLeading(const Emitter& emit, ValueId x, const std::vector<int64_t>& order) {
  const ValueId rest = CountFrom(emit, emit.Integer(std::ssize(order)), emit.Rank(x));
  return emit(Op::Transpose, {x, emit.Concat({emit.Integers(order), rest})});
}

}  // namespace strida::tf
