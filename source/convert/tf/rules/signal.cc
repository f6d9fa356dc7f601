// Fourier transforms, the complex numbers that they yield, and casts, which lead to and from those.

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

// The real and the imaginary part of any number.
std::pair<ValueId, ValueId> Parts(OpImport& op, int input) {
  const Operand operand = op.OperandOf(input);
  if (operand.imaginary != kNoValue) return {operand.id, operand.imaginary};
  const ValueId x = op.Stored(input);
  return {x, op(Op::Expand, {op.Number(0, x), op(Op::Shape, {x})})};
}

void Real(OpImport& op) { op.Yield(Parts(op, 0).first); }
void Imaginary(OpImport& op) { op.Yield(Parts(op, 0).second); }

void Magnitude(OpImport& op) {
  const auto [a, b] = Parts(op, 0);
  op.Yield(op(Op::Sqrt, {op(Op::Add, {op(Op::Mul, {a, a}), op(Op::Mul, {b, b})})}));
}

void Complex(OpImport& op) {
  const ValueId a = op.Input(0);
  const ValueId b = op.Input(1);
  op.YieldStored({.id = op(Op::Expand, {a, op(Op::Shape, {b})}), .imaginary = op(Op::Expand, {b, op(Op::Shape, {a})})});
}

void Cast(OpImport& op) {
  if (op.Flag("Truncate")) op.Refuse("with Truncate");
  const auto [real, imaginary] = Parts(op, 0);
  const Type to = op.TypeOption("DstT");
  if (!to.other.starts_with("complex")) {
    if (!to.other.empty()) op.Refuse(Format("to {}", to.other));
    return op.YieldStored({.id = op.Cast(real, to.dtype)});
  }
  const DType type = to.other == "complex64" ? DType::kFloat32 : DType::kFloat64;
  op.YieldStored({.id = op.Cast(real, type), .imaginary = op.Cast(imaginary, type)});
}

// Strida's DFT holds the parts on a last axis.
template <int kAxes>
void RealFourier(OpImport& op) {
  const ValueId lengths = op.Input64(1);
  ValueId x = op.Unsqueeze(op.Input(0), -1);
  for (int a = 1; a <= kAxes; ++a) {
    x = op(Op::DFT, {x, op.Select(lengths, -a), op.Integer(-1 - a)}, {IntAttribute("onesided", a == 1 ? 1 : 0)});
  }
  const std::vector<ValueId> parts = op.Split(x, 2);
  op.YieldStored({.id = op.Squeeze(parts[0], -1), .imaginary = op.Squeeze(parts[1], -1)});
}

void InverseRealFourier(OpImport& op) {
  const auto [real, imaginary] = Parts(op, 0);
  const ValueId x = op.Concat({op.Unsqueeze(real, -1), op.Unsqueeze(imaginary, -1)}, -1);
  op.Yield(op.Squeeze(
      op(Op::DFT, {x, op.Select(op.Input64(1), 0)}, {IntAttribute("onesided", 1), IntAttribute("inverse", 1)}), -1));
}

constexpr Rule kRules[] = {
    {"Cast CAST", Cast},  {"Real REAL", Real},      {"Imag IMAG", Imaginary},   {"ComplexAbs COMPLEX_ABS", Magnitude},
    {"Complex", Complex}, {"RFFT", RealFourier<1>}, {"RFFT2D", RealFourier<2>}, {"IRFFT", InverseRealFourier},
};

}  // namespace

std::span<const Rule> SignalRules() { return kRules; }

}  // namespace strida::tf
