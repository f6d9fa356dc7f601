// Variables, and the other operators that yield no value of their own.

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

// Its output is found among the source's constants.
void Constant(OpImport& op) {
  for (const TensorId output : op.operation().outputs) {
    const Result<Operand> found = output != kNoTensor ? op.scope().Find(output) : Operand();
    op.Fail(found.status());
    op.YieldStored(found.ok() ? *found : Operand());
  }
}

// One that is an input of the model is never imported.
void Placeholder(OpImport& op) {
  const Type type = op.TypeOption("dtype");
  if (type.other.empty()) op.Fail(InvalidModel("the outputs need it, but it is not an input of the signature"));
  op.YieldStored({.other = type.other});
}

void Nothing(OpImport& /*op*/) {}

// It reads a variable of version 1, unless the reader has taken its type away.
void Identity(OpImport& op) {
  const bool reads = op.TypeOption("T").dtype != DType::kUnknown;
  for (int i = 0; i < op.input_count(); ++i) {
    const Operand operand = op.OperandOf(i);
    op.YieldStored(reads && operand.is_reference ? Operand{.id = op.Stored(i)} : operand);
  }
}

void Print(OpImport& op) { op.YieldStored(op.OperandOf(0)); }
void FormatText(OpImport& op) { op.YieldStored({.other = "string"}); }

void Handle(OpImport& op) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  std::string name = op.Text("shared_name");
  if (name.empty() || name == kAnonymous) name = op.name();
  op.YieldStored(
      {.variable = op.scope().importer().FindVariable(Format("variable {}/{}", op.Text("container"), name), name),
       .is_reference = op.operation().type == "VariableV2"});
}

void Read(OpImport& op) { op.YieldStored({.id = op.Stored(0)}); }

void Assign(OpImport& op) {
  const int variable = op.OperandOf(0).variable;
  if (variable >= 0) op.scope().importer().variable(variable).other = op.OperandOf(1).other;
  const ValueId value = op.Stored(1);
  if (op.builder().IsArray(value)) op.Refuse("of a list");
  op.Assign(0, value);
  op.YieldStored({.id = value});
}

template <Op kOp>
void Update(OpImport& op) {
  const ValueId value = op(kOp, op.Inputs());
  op.Assign(0, value);
  op.Yield(value);
}

void Assert(OpImport& op) { op.Assert(op.Reshape(op.Input(0), op.Integers({})), "the asserted condition"); }

constexpr Rule kRules[] = {
    {"Const RestoreV2", Constant},
    {"Placeholder", Placeholder, "shape"},
    {"NoOp CALL_ONCE", Nothing},
    {"Identity IdentityN StopGradient PreventGradient Snapshot PlaceholderWithDefault DENSIFY", Identity,
     "message shape"},
    {"VarHandleOp VariableV2 VAR_HANDLE", Handle, "shape allowed_devices debug_name"},
    {"ReadVariableOp READ_VARIABLE", Read},
    {"AssignVariableOp Assign ASSIGN_VARIABLE", Assign, "validate_shape use_locking"},
    {"AssignAddVariableOp AssignAdd", Update<Op::Add>, "use_locking"},
    {"AssignSubVariableOp AssignSub", Update<Op::Sub>, "use_locking"},
    {"Print", Print, "message first_n summarize"},
    {"StringFormat", FormatText, "template placeholder summarize"},
    {"PrintV2", Nothing, "output_stream end"},
    {"Assert", Assert, "summarize"},
};

}  // namespace

std::span<const Rule> VariableRules() { return kRules; }

}  // namespace strida::tf
