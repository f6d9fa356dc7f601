#include "lazy/arguments.h"

#include <cmath>

#include "lazy/device.h"
#include "lazy/evaluate.h"
#include "lazy/views.h"

namespace strida::lazy {
namespace {

using enum DType;

int KindOf(DType type) { return type == kUnknown ? 0 : type == kBool ? 1 : IsInteger(type) ? 2 : 3; }

Result<DType> Promote(DType a, DType b) {
  if (KindOf(a) < KindOf(b) || (KindOf(a) == KindOf(b) && SizeOf(a) < SizeOf(b))) std::swap(a, b);
  if (a == b || b == kUnknown || IsFloat(a)) return a;
  const auto is_wide_unsigned = [](DType type) { return IsUnsigned(type) && type != kUint8; };
  if (is_wide_unsigned(a) || is_wide_unsigned(b)) {
    return InvalidArgument("{} and {} have no common type, as in PyTorch; cast one of them", a, b);
  }
  return b != kBool && SizeOf(a) == 1 ? kInt16 : a;
}

std::string Describe(const Argument& number) {
  if (IsFloat(number.type)) return Format("{}", number.number.real());
  return number.type == kUint64 ? Format("{}", static_cast<uint64_t>(number.number.bits))
                                : Format("{}", number.number.bits);
}

}  // namespace

Result<DType> ResultType(Arguments arguments) {
  std::array<DType, 3> by_priority{};
  for (const Argument& argument : arguments) {
    const bool is_number = argument.tensor == nullptr;
    DType& type = by_priority[is_number ? 0 : argument.tensor->rank() == 0 ? 1 : 2];
    STRIDA_ASSIGN(type, Promote(type, is_number && IsFloat(argument.type) ? kFloat32 : argument.type));
  }
  DType result = kUnknown;
  for (const DType type : by_priority) {
    STRIDA_ASSIGN(result, KindOf(type) >= KindOf(result) ? type : Promote(type, result));
  }
  return result;
}

Status CheckCast(DType result, const Tensor& out) {
  if (KindOf(result) <= KindOf(out.type())) return {};
  return InvalidArgument("the result is {}, which cannot be cast to the target, {}; convert one of them with `to`",
                         result, out);
}

Status CheckFits(const Argument& argument, DType type) {
  if (argument.tensor != nullptr || type == kBool) return {};
  const double value = strida::Cast(argument.type, kFloat64, argument.number).real();
  const Scalar converted = strida::Cast(argument.type, type, argument.number);
  const double kept = strida::Cast(type, kFloat64, converted).real();
  bool fits = IsFloat(type) ? std::isfinite(kept) || !std::isfinite(value) : kept == std::trunc(value);
  // As in PyTorch, a negative integer wraps into an unsigned type that could hold its magnitude.
  if (IsUnsigned(type) && argument.type == kInt64 && value < 0) {
    fits = -value <= strida::Cast(type, kFloat64, Highest(type)).real();
  }
  return fits ? Status() : Overflows(argument, type);
}

Status Overflows(const Argument& number, DType type) {
  return InvalidArgument("{} cannot be converted to {} without overflow", Describe(number), type);
}

Result<Device*> CommonDevice(Arguments arguments, const Tensor* target) {
  Device* chosen = target != nullptr ? &target->device() : nullptr;
  Device* of_scalars = nullptr;
  for (const Argument& argument : arguments) {
    if (argument.tensor == nullptr) continue;
    Device& device = argument.tensor->device();
    if (device.is_host() && argument.tensor->rank() == 0) {
      if (of_scalars == nullptr) of_scalars = &device;
    } else if (chosen == nullptr) {
      chosen = &device;
    } else if (chosen != &device) {
      return InvalidArgument("the tensors are on different devices, {} and {}; move one with `to`", chosen->name(),
                             device.name());
    }
  }
  if (chosen == nullptr && of_scalars == nullptr) return InvalidArgument("at least one operand must be a tensor");
  return chosen != nullptr ? chosen : of_scalars;
}

Result<Expr> Read(const Argument& argument, Device& device) {
  if (argument.tensor == nullptr) return Number(device, argument.type, argument.number);
  Result<Expr> value = argument.tensor->Read();
  if (!value.ok() || &value->device() == &device) return value;
  STRIDA_ASSIGN(const Scalar number, ValueOf(*value));
  return Number(device, argument.type, number);
}

Result<Expr> ReadAs(const Argument& source, Device& device, DType type, const Dims& shape) {
  STRIDA_TRY(CheckFits(source, type));
  STRIDA_ASSIGN(Expr value, Read(source, device));
  const Dims given = value.shape();
  while (value.rank() > shape.size() && value.shape()[0] == 1) value.layout = *Select(value.layout, 0, 0);
  if (const Result<Dims> common = BroadcastShapes(value.shape(), shape); !common.ok() || *common != shape) {
    return InvalidArgument("a source of shape {} cannot be broadcast to the target's shape {}", given, shape);
  }
  const Axes order = MemoryOrder(value.layout);
  return Broadcast(Permute(Cast(Permute(std::move(value), order), type), Inverse(order)), shape);
}

}  // namespace strida::lazy
