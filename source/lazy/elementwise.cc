// Broadcasting, promotion and memory order around the formulas, and the updates that take their results.
#include <algorithm>

#include "lazy/evaluate.h"
#include "lazy/formulas.h"
#include "lazy/operators.h"
#include "region/view.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

using enum Formula::Flag;

// A result whose axes are in the order in which it should lie in memory.
struct Ordered {
  Expr value;
  Axes order;
};

// A bound that every integer of the type passes becomes the type's own. One that none can reach is an error.
Status FitBound(Argument& bound, DType type, bool is_low) {
  if (bound.tensor != nullptr || !IsInteger(type)) return {};
  const bool is_negative = bound.type == DType::kInt64 && bound.number.bits < 0;
  const bool below = is_negative && bound.number.bits < Lowest(type).bits;
  const bool above =
      !is_negative && static_cast<uint64_t>(bound.number.bits) > static_cast<uint64_t>(Highest(type).bits);
  if (is_low ? above : below) return Overflows(bound, type);
  if (below || above) bound = {type, is_low ? Lowest(type) : Highest(type)};
  return {};
}

Status CheckNumbers(const Formula& formula, Arguments arguments, size_t operands, DType type) {
  if (arguments.size() > operands) {
    const Argument& alpha = arguments.back();
    if (alpha.tensor != nullptr) return InvalidArgument("alpha must be a number");
    if (IsFloat(alpha.type) && !IsFloat(type)) return InvalidArgument("alpha must be an integer for {} operands", type);
    STRIDA_TRY(CheckFits(alpha, type));
  }
  if (formula.name == "pow" && IsInteger(type) && arguments[1].tensor == nullptr &&
      arguments[1].type == DType::kInt64 && arguments[1].number.bits < 0) {
    return InvalidArgument("integers cannot be raised to the negative power {}; use a float", arguments[1].number.bits);
  }
  for (size_t i = 0; formula.Has(kExactNumbers) && i < operands; ++i) STRIDA_TRY(CheckFits(arguments[i], type));
  return {};
}

// The type to which the operands are promoted.
Result<DType> CommonType(const Formula& formula, Arguments operands) {
  SmallVector<Argument, 3> promoted;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const bool is_bool = operands[i].type == DType::kBool;
    if (i == formula.condition && !is_bool)
      return InvalidArgument("the condition must be bool, not {}", operands[i].type);
    if (formula.name == "sub" && is_bool) return InvalidArgument("bools cannot be subtracted; use ^ or ~");
    if (i != formula.condition) promoted.push_back(operands[i]);
  }
  if (formula.Has(kFirstType)) return operands[0].type;
  STRIDA_ASSIGN(const DType type, ResultType(promoted));
  if (formula.Has(kAsBool)) return DType::kBool;
  if ((formula.Has(kNoBool) && type == DType::kBool) || (formula.Has(kNoFloat) && IsFloat(type))) {
    return InvalidArgument("it does not take {}; convert the tensor with `to`", type);
  }
  return formula.Has(kToFloat) && !IsFloat(type) ? DType::kFloat32 : type;
}

// A model gives 0 for it, and so does a trace.
Status CheckDivisor(const Expr& divisor) {
  if (!IsInteger(divisor.type()) || divisor.node->is_traced() || divisor.layout.count() == 0) return {};
  Scalar any_zero{divisor.node->number.bits == 0 ? 1 : 0};
  if (divisor.node->kind != Node::kNumber) {
    const Expr is_zero = Apply(Op::Equal, {divisor, Like(divisor, 0)}, DType::kBool);
    STRIDA_ASSIGN(any_zero, ValueOf(Fold(Op::ReduceMax, is_zero, AllAxes(divisor.rank()))));
  }
  return any_zero.bits != 0 ? InvalidArgument("an integer is divided by zero; use floats, or another divisor")
                            : Status();
}

// A map is recorded with its axes in memory order, so its node is dense and the next map can read it as it is.
Result<Ordered> RecordMap(const Formula& formula, Arguments given, size_t operands, const Tensor* target) {
  SmallVector<Argument, 3> arguments(given.begin(), given.end());
  STRIDA_ASSIGN(Device* const device, CommonDevice(arguments, target));
  STRIDA_ASSIGN(const DType type, CommonType(formula, given.first(operands)));
  if (formula.Has(kLowBound)) STRIDA_TRY(FitBound(arguments[1], type, true));
  if (formula.Has(kHighBound)) STRIDA_TRY(FitBound(arguments.back(), type, false));
  STRIDA_TRY(CheckNumbers(formula, arguments, operands, type));
  Dims shape;
  SmallVector<const Layout*, 3> layouts;
  for (const Argument& argument : arguments) {
    if (argument.tensor == nullptr) continue;
    STRIDA_ASSIGN(shape, BroadcastShapes(shape, argument.tensor->shape()));
    layouts.push_back(&argument.tensor->layout);
  }
  Axes order = MemoryOrder(shape, layouts);

  DType working = type;
  if (type == DType::kFloat16 && formula.Has(kWideHalf)) working = DType::kFloat32;
  if (type == DType::kBool && !formula.Has(kKeepsBool)) working = DType::kUint8;
  std::vector<Expr> x;
  x.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    STRIDA_ASSIGN(Expr value, Read(argument, *device));
    if (value.rank() > 0) value.layout = Permuted(WithRank(value.layout, shape.size()), order);
    const bool stays_precise = value.rank() == 0 && IsFloat(working);
    if (std::ssize(x) != formula.condition)
      value = Cast(stays_precise ? std::move(value) : Cast(std::move(value), type), working);
    x.push_back(std::move(value));
  }
  if (formula.Has(kDivides) && ElementCount(shape) > 0) STRIDA_TRY(CheckDivisor(x[1]));
  return Ordered{Cast(formula.record(x), formula.Has(kPredicate) ? DType::kBool : type), std::move(order)};
}

Result<const Formula*> Find(int op, size_t count) {
  const Formula* formula = FindFormula(op);
  if (formula == nullptr) return InvalidArgument("no elementwise operator has the number {}", op);
  if (count == OperandCount(op) || (count == OperandCount(op) + 1 && formula->Has(kAlpha))) return formula;
  return InvalidArgument("{} takes {} operands, not {}", formula->name, OperandCount(op), count);
}

Status WriteOut(Tensor& out, Ordered result, Arguments inputs) {
  STRIDA_TRY(CheckCast(result.value.type(), out));
  const Axes back = Inverse(result.order);
  const Layout fresh = Permuted(Contiguous(result.value.shape()), back);
  Tensor target = out;
  if (fresh.sizes != out.shape()) {
    if (std::any_of(inputs.begin(), inputs.end(), [&](const Argument& input) { return input.tensor == &out; })) {
      return InvalidArgument("the result has shape {}, but the target {} is also an input, so it cannot be resized",
                             fresh.sizes, out);
    }
    STRIDA_TRY(Resize(target, fresh.sizes));
    target.layout.strides = fresh.strides;
  }
  Expr value = Permute(Cast(std::move(result.value), out.type()), back);
  STRIDA_TRY(target.Write(std::move(value)));
  if (target.layout != out.layout) out.layout = std::move(target.layout);  // A copy could fail halfway.
  return {};
}

}  // namespace

Result<Tensor> Elementwise(int op, Arguments arguments) {
  STRIDA_ASSIGN(const Formula* const formula, Find(op, arguments.size()));
  Result<Ordered> result = RecordMap(*formula, arguments, OperandCount(op), nullptr);
  if (!result.ok()) return result.status().In(formula->name);
  return NewTensor(std::move(result->value), result->order);
}

Status ElementwiseInto(Tensor& out, int op, Arguments arguments) {
  STRIDA_ASSIGN(const Formula* const formula, Find(op, arguments.size()));
  Result<Ordered> result = RecordMap(*formula, arguments, OperandCount(op), &out);
  const Status status = result.ok() ? WriteOut(out, *std::move(result), arguments) : result.status();
  return status.ok() ? status : status.In(formula->name);
}

Status StoreOut(Tensor& out, const Tensor& result, Arguments inputs) {
  const Argument source(result);
  STRIDA_ASSIGN(Device* const device, CommonDevice({&source, 1}, &out));
  STRIDA_ASSIGN(Expr value, Read(source, *device));
  const Axes order = MemoryOrder(result.layout);
  return WriteOut(out, {Permute(std::move(value), order), order}, inputs);
}

Status Assign(const Tensor& target, const Argument& source) {
  STRIDA_ASSIGN(Device* const device, CommonDevice({&source, 1}, &target));
  STRIDA_ASSIGN(Expr value, ReadAs(source, *device, target.type(), target.shape()));
  return target.Write(std::move(value));
}

}  // namespace strida::lazy
