// Elementwise operators, each as a function, a method, an update in place, and where Python has one, a symbol.
#include "arguments.h"

namespace strida {
namespace {

using namespace nb::literals;

struct Elementwise {
  const char* name;
  strida_map_op op;
  const char* second = "other";  // The keyword of the second operand.
};

constexpr Elementwise kUnary[] = {
    {"neg", STRIDA_NEG},
    {"abs", STRIDA_ABS},
    {"sign", STRIDA_SIGN},
    {"floor", STRIDA_FLOOR},
    {"ceil", STRIDA_CEIL},
    {"round", STRIDA_ROUND},
    {"trunc", STRIDA_TRUNC},
    {"sqrt", STRIDA_SQRT},
    {"rsqrt", STRIDA_RSQRT},
    {"reciprocal", STRIDA_RECIPROCAL},
    {"exp", STRIDA_EXP},
    {"log", STRIDA_LOG},
    {"sin", STRIDA_SIN},
    {"cos", STRIDA_COS},
    {"tan", STRIDA_TAN},
    {"tanh", STRIDA_TANH},
    {"erf", STRIDA_ERF},
    {"sigmoid", STRIDA_SIGMOID},
    {"relu", STRIDA_RELU},
    {"isnan", STRIDA_ISNAN},
    {"isinf", STRIDA_ISINF},
    {"logical_not", STRIDA_LOGICAL_NOT},
    {"bitwise_not", STRIDA_BITWISE_NOT},
    {"negative", STRIDA_NEG},
    {"absolute", STRIDA_ABS},
};

constexpr Elementwise kBinary[] = {
    {"mul", STRIDA_MUL},
    {"multiply", STRIDA_MUL},
    {"true_divide", STRIDA_DIV},
    {"floor_divide", STRIDA_FLOOR_DIVIDE},
    {"remainder", STRIDA_REMAINDER},
    {"fmod", STRIDA_FMOD},
    {"pow", STRIDA_POW, "exponent"},
    {"minimum", STRIDA_MINIMUM},
    {"maximum", STRIDA_MAXIMUM},
    {"clamp_min", STRIDA_CLAMP_MIN, "min"},
    {"clamp_max", STRIDA_CLAMP_MAX, "max"},
    {"eq", STRIDA_EQ},
    {"ne", STRIDA_NE},
    {"lt", STRIDA_LT},
    {"le", STRIDA_LE},
    {"gt", STRIDA_GT},
    {"ge", STRIDA_GE},
    {"logical_and", STRIDA_LOGICAL_AND},
    {"logical_or", STRIDA_LOGICAL_OR},
    {"logical_xor", STRIDA_LOGICAL_XOR},
    {"bitwise_and", STRIDA_BITWISE_AND},
    {"bitwise_or", STRIDA_BITWISE_OR},
    {"bitwise_xor", STRIDA_BITWISE_XOR},
};

constexpr Elementwise kScaled[] = {{"add", STRIDA_ADD}, {"sub", STRIDA_SUB}, {"subtract", STRIDA_SUB}};

// The names between the underscores of Python's special methods.
constexpr Elementwise kUnarySymbols[] = {{"neg", STRIDA_NEG}, {"abs", STRIDA_ABS}, {"invert", STRIDA_BITWISE_NOT}};
constexpr Elementwise kComparisonSymbols[] = {{"eq", STRIDA_EQ}, {"ne", STRIDA_NE}, {"lt", STRIDA_LT},
                                              {"le", STRIDA_LE}, {"gt", STRIDA_GT}, {"ge", STRIDA_GE}};
constexpr Elementwise kArithmeticSymbols[] = {
    {"add", STRIDA_ADD},         {"sub", STRIDA_SUB},       {"mul", STRIDA_MUL},
    {"truediv", STRIDA_DIV},     {"mod", STRIDA_REMAINDER}, {"floordiv", STRIDA_FLOOR_DIVIDE},
    {"pow", STRIDA_POW},         {"or", STRIDA_BITWISE_OR}, {"xor", STRIDA_BITWISE_XOR},
    {"and", STRIDA_BITWISE_AND},
};

// One call of an operator, which goes into `out` unless that is None.
class Call {
 public:
  Call(const char* name, nb::handle out) : name_(name), out_(out) {}

  // The target of an update takes part as it is, even if it is untyped.
  Operand operator()(nb::handle value) const {
    return value.is(out_) && !out_.is_none() ? Operand(ToOut(name_, out_)) : Operand::From(name_, value);
  }

  nb::object Map(strida_map_op op, std::initializer_list<strida_operand> operands) const {
    if (out_.is_none()) return nb::cast(PyTensor(Tensor::Map(op, operands)));
    ToOut(name_, out_).MapFrom(op, operands);
    return nb::borrow(out_);
  }

 private:
  const char* name_;
  nb::handle out_;
};

nb::object Unary(const Elementwise& row, nb::handle x, nb::handle out) {
  const Call call(row.name, out);
  return call.Map(row.op, {call(x)});
}

nb::object Binary(const Elementwise& row, nb::handle a, nb::handle b, nb::handle out) {
  const Call call(row.name, out);
  return call.Map(row.op, {call(a), call(b)});
}

nb::object Scaled(const Elementwise& row, nb::handle a, nb::handle b, nb::handle alpha, nb::handle out) {
  if (alpha.is_none()) return Binary(row, a, b, out);
  const Call call(row.name, out);
  return call.Map(row.op, {call(a), call(b), Operand(ToNumber(row.name, alpha))});
}

nb::object Divide(nb::handle a, nb::handle b, nb::handle rounding_mode, nb::handle out) {
  if (rounding_mode.is_none()) return Binary({"div", STRIDA_DIV}, a, b, out);
  if (rounding_mode.equal(nb::str("floor"))) return Binary({"div", STRIDA_FLOOR_DIVIDE}, a, b, out);
  if (rounding_mode.equal(nb::str("trunc"))) return Binary({"div", STRIDA_TRUNC_DIVIDE}, a, b, out);
  throw Error(STRIDA_INVALID_ARGUMENT, std::string("div: rounding_mode must be None, 'floor' or 'trunc', not ") +
                                           nb::repr(rounding_mode).c_str());
}

nb::object Ternary(const Elementwise& row, nb::handle a, nb::handle b, nb::handle c, nb::handle out) {
  const Call call(row.name, out);
  return call.Map(row.op, {call(a), call(b), call(c)});
}

nb::object Clamp(nb::handle x, nb::handle low, nb::handle high, nb::handle out) {
  if (low.is_none() && high.is_none()) throw Error(STRIDA_INVALID_ARGUMENT, "clamp: give min, max or both");
  if (high.is_none()) return Binary({"clamp", STRIDA_CLAMP_MIN}, x, low, out);
  if (low.is_none()) return Binary({"clamp", STRIDA_CLAMP_MAX}, x, high, out);
  return Ternary({"clamp", STRIDA_CLAMP}, x, low, high, out);
}

enum class Form { kPlain, kReflected, kInPlace };

// Python asks the other operand if this one does not know it.
nb::object Symbol(const Elementwise& row, Form form, nb::handle self, nb::handle other) {
  const Call call(row.name, form == Form::kInPlace ? self : nb::none());
  const std::optional<Operand> known = other.is(self) ? call(other) : Operand::From(other);
  if (!known) return nb::not_implemented();
  return form == Form::kReflected ? call.Map(row.op, {*known, call(self)}) : call.Map(row.op, {call(self), *known});
}

std::string InPlace(const char* name) { return std::string(name) + "_"; }

void DefineRegular(TensorScope& scope) {
  using H = nb::handle;
  const auto out = "out"_a = nb::none();
  for (const Elementwise& row : kUnary) {
    scope.Both(
        row.name, [&row](H x, H into) { return Unary(row, x, into); }, nb::kw_only(), out);
    scope.type.def(InPlace(row.name).c_str(), [&row](H self) { return Unary(row, self, self); });
  }
  for (const Elementwise& row : kBinary) {
    scope.Both(
        row.name, [&row](H a, H b, H into) { return Binary(row, a, b, into); }, nb::arg(row.second), nb::kw_only(),
        out);
    scope.type.def(
        InPlace(row.name).c_str(), [&row](H self, H b) { return Binary(row, self, b, self); }, nb::arg(row.second));
  }
  for (const Elementwise& row : kScaled) {
    scope.Both(
        row.name, [&row](H a, H b, H alpha, H into) { return Scaled(row, a, b, alpha, into); }, "other"_a,
        nb::kw_only(), "alpha"_a = nb::none(), out);
    scope.type.def(
        InPlace(row.name).c_str(), [&row](H self, H b, H alpha) { return Scaled(row, self, b, alpha, self); },
        "other"_a, nb::kw_only(), "alpha"_a = nb::none());
  }
}

void DefineIrregular(TensorScope& scope) {
  using H = nb::handle;
  const auto out = "out"_a = nb::none();
  for (const char* name : {"div", "divide"}) {
    const auto mode = "rounding_mode"_a = nb::none();
    scope.Both(name, Divide, "other"_a, nb::kw_only(), mode, out);
    scope.type.def(
        InPlace(name).c_str(), [](H self, H b, H rounding) { return Divide(self, b, rounding, self); }, "other"_a,
        nb::kw_only(), mode);
  }
  for (const char* name : {"clamp", "clip"}) {
    scope.Both(name, Clamp, "min"_a = nb::none(), "max"_a = nb::none(), nb::kw_only(), out);
    scope.type.def(
        InPlace(name).c_str(), [](H self, H low, H high) { return Clamp(self, low, high, self); }, "min"_a = nb::none(),
        "max"_a = nb::none());
  }
  static constexpr Elementwise kMaskedFill = {"masked_fill", STRIDA_MASKED_FILL};
  scope.Both(
      "masked_fill", [](H x, H mask, H value) { return Ternary(kMaskedFill, x, mask, value, nb::none()); }, "mask"_a,
      "value"_a);
  scope.type.def(
      "masked_fill_", [](H self, H mask, H value) { return Ternary(kMaskedFill, self, mask, value, self); }, "mask"_a,
      "value"_a);
  scope.native.def(
      "where",
      [](H condition, H a, H b, H into) {
        return Ternary({"where", STRIDA_WHERE}, condition, a, b, into);
      },
      "condition"_a, "input"_a.none(), "other"_a.none(), "out"_a.none());
}

void DefineSymbols(nb::class_<PyTensor>& type) {
  const auto define = [&type](const char* prefix, const Elementwise& row, Form form) {
    type.def((std::string(prefix) + row.name + "__").c_str(),
             [&row, form](nb::handle self, nb::handle other) { return Symbol(row, form, self, other); },
             nb::arg().none());
  };
  for (const Elementwise& row : kComparisonSymbols) define("__", row, Form::kPlain);
  for (const Elementwise& row : kArithmeticSymbols) {
    define("__", row, Form::kPlain);
    define("__r", row, Form::kReflected);
    define("__i", row, Form::kInPlace);
  }
  for (const Elementwise& row : kUnarySymbols) {
    type.def((std::string("__") + row.name + "__").c_str(),
             [&row](nb::handle self) { return Unary(row, self, nb::none()); });
  }
}

}  // namespace

void DefineElementwise(TensorScope& scope) {
  DefineRegular(scope);
  DefineIrregular(scope);
  DefineSymbols(scope.type);
}

}  // namespace strida
