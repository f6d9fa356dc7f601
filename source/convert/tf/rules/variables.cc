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

// A variable of version 1 is a tensor too, and is read here.
void Identity(OpImport& op) {
  const bool reads = op.TypeOption("T").dtype != DType::kUnknown;
  for (int i = 0; i < op.input_count(); ++i) {
    const Operand operand = op.OperandOf(i);
    op.YieldStored(reads && operand.variable >= 0 ? Operand{.id = op.Stored(i)} : operand);
  }
}

void Handle(OpImport& op) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  std::string name = op.Text("shared_name");
  if (name.empty() || name == kAnonymous) name = op.name();
  op.YieldStored(
      {.variable = op.scope().importer().FindVariable(Format("variable {}/{}", op.Text("container"), name), name)});
}

void Read(OpImport& op) { op.YieldStored({.id = op.Stored(0)}); }

void Assign(OpImport& op) {
  op.Assign(0, op.Stored(1));
  op.YieldStored({.id = op.Stored(1)});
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
    {"Assert", Assert, "summarize"},
};

}  // namespace

std::span<const Rule> VariableRules() { return kRules; }

}  // namespace strida::tf
