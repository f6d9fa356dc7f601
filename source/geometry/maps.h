#pragma once

#include <array>
#include <span>
#include <utility>

#include "program/program.h"

// Elementwise work on Values, written as a formula:
//
//   Apply([](Term x, Term y) { return Max(x, 0) * y; }, a, b)
namespace strida {

// A result within the MapProgram being written, or a number, which takes the type of the Term that it meets.
class Term {
 public:
  Term(double number) : number_(number) {}
  Term(MapProgram& program, const Instruction& instruction) : program_(&program), index_(program.Add(instruction)) {}

  DType type() const { return program_->code[index_].type; }
  int index() const { return index_; }

  // One operand at least must not be a number.
  friend Term Call(MapOp op, Term a, Term b);
  friend Term Call(MapOp op, Term a);
  friend Term Where(Term condition, Term a, Term b);
  friend Term Cast(Term x, DType type);

 private:
  Term Like(Term other) const;

  MapProgram* program_ = nullptr;
  int index_ = 0;
  double number_ = 0;
};

inline Term operator-(Term a) { return Call(MapOp::kNeg, a); }
inline Term operator+(Term a, Term b) { return Call(MapOp::kAdd, a, b); }
inline Term operator-(Term a, Term b) { return Call(MapOp::kSub, a, b); }
inline Term operator*(Term a, Term b) { return Call(MapOp::kMul, a, b); }
inline Term operator/(Term a, Term b) { return Call(MapOp::kDiv, a, b); }
inline Term operator<(Term a, Term b) { return Call(MapOp::kLess, a, b); }
inline Term operator<=(Term a, Term b) { return Call(MapOp::kLessEqual, a, b); }
inline Term Equal(Term a, Term b) { return Call(MapOp::kEqual, a, b); }
inline Term Not(Term a) { return Call(MapOp::kXor, a, 1); }
inline Term And(Term a, Term b) { return Call(MapOp::kAnd, a, b); }
inline Term Min(Term a, Term b) { return Call(MapOp::kMin, a, b); }
inline Term Max(Term a, Term b) { return Call(MapOp::kMax, a, b); }
inline Term Abs(Term a) { return Call(MapOp::kAbs, a); }
inline Term Sqrt(Term a) { return Call(MapOp::kSqrt, a); }
inline Term Exp(Term a) { return Call(MapOp::kExp, a); }
inline Term Log(Term a) { return Call(MapOp::kLog, a); }
inline Term Log1p(Term a) { return Call(MapOp::kLog1p, a); }
inline Term Round(Term a) { return Call(MapOp::kRound, a); }
inline Term Clamp(Term a, Term low, Term high) { return Min(Max(a, low), high); }
inline Term Tanh(Term a) { return Call(MapOp::kTanh, a); }

// The type in which to compute with `type`: narrow floats have too little range and precision for sums.
constexpr DType Widened(DType type) { return IsFloat(type) && SizeOf(type) < 4 ? DType::kFloat32 : type; }
inline Term Widen(Term x) { return Cast(x, Widened(x.type())); }

// The Map that gives instruction `result` of `program`. The inputs must broadcast together.
Value AddMap(MapProgram program, int result, std::span<const Value> inputs);

// One Map of `formula`, which takes a Term for each input. The inputs must broadcast together.
template <typename Formula, typename... Values>
Value Apply(const Formula& formula, Values... values) {
  const std::array<Value, sizeof...(Values)> inputs = {values...};
  MapProgram program;
  const Term result = [&]<size_t... I>(std::index_sequence<I...>) {
    const std::array terms = {Term(program, {.op = MapOp::kInput, .type = inputs[I].type(), .immediate = {I}})...};
    return formula(terms[I]...);
  }
  (std::index_sequence_for<Values...>());
  return AddMap(std::move(program), result.index(), inputs);
}

Value Apply(MapOp op, Value x);
Value Apply(MapOp op, Value a, Value b);

// Both pass an absent input on.
Value Cast(Value x, DType type);
Value Widen(Value x);

Value AsFloat32(Value x);
// Widens floats, and makes integers float64.
Value AsReal(Value x);

// The operation that computes x, and its program if it is a Map. Null if there is none.
const Operation* ProducerOf(Value x);
const MapProgram* ProgramOf(Value x);

}  // namespace strida
