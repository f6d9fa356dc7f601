// Gates are views of a product whose epilogue adds the input's part, and the rest of a step fuses into a map for each
// state.

#include "convert/onnx/recurrent_cell.h"

#include <algorithm>
#include <cctype>

#include "convert/onnx/node_import.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

Attribute FloatAttribute(std::string name, float value) { return {std::move(name), std::vector<float>{value}}; }

template <Op kOp>
ValueId Plain(const Emitter& emit, ValueId x, const Activation& /*self*/) {
  return emit(kOp, {x});
}

template <Op kOp>
ValueId WithAlpha(const Emitter& emit, ValueId x, const Activation& self) {
  return emit(kOp, {x}, {FloatAttribute("alpha", self.alpha)});
}

ValueId HardSigmoid(const Emitter& emit, ValueId x, const Activation& self) {
  return emit(Op::HardSigmoid, {x}, {FloatAttribute("alpha", self.alpha), FloatAttribute("beta", self.beta)});
}

ValueId Affine(const Emitter& emit, ValueId x, const Activation& self) {
  return emit(Op::Add, {emit(Op::Mul, {x, emit.Number(self.alpha, x)}), emit.Number(self.beta, x)});
}

ValueId ScaledTanh(const Emitter& emit, ValueId x, const Activation& self) {
  return emit(Op::Mul, {emit(Op::Tanh, {emit(Op::Mul, {x, emit.Number(self.beta, x)})}), emit.Number(self.alpha, x)});
}

ValueId ThresholdedRelu(const Emitter& emit, ValueId x, const Activation& self) {
  return emit(Op::Where, {emit(Op::Less, {x, emit.Number(self.alpha, x)}), emit.Number(0, x), x});
}

struct ActivationRow {
  std::string_view name;
  Activation activation;  // With its defaults.
  int parameters = 0;     // Alpha, or alpha and beta.
};

constexpr ActivationRow kActivations[] = {
    {"relu", {Plain<Op::Relu>}},
    {"tanh", {Plain<Op::Tanh>}},
    {"sigmoid", {Plain<Op::Sigmoid>}},
    {"softsign", {Plain<Op::Softsign>}},
    {"softplus", {Plain<Op::Softplus>}},
    {"leakyrelu", {WithAlpha<Op::LeakyRelu>, 0.01F}, 1},
    {"elu", {WithAlpha<Op::Elu>, 1}, 1},
    {"thresholdedrelu", {ThresholdedRelu, 1}, 1},
    {"hardsigmoid", {HardSigmoid, 0.2F, 0.5F}, 2},
    {"affine", {Affine, 1, 0}, 2},
    {"scaledtanh", {ScaledTanh, 1, 1}, 2},
};

const ActivationRow* FindActivation(std::string_view name) {
  for (const ActivationRow& row : kActivations) {
    if (std::equal(name.begin(), name.end(), row.name.begin(), row.name.end(),
                   [](unsigned char given, char known) { return std::tolower(given) == known; })) {
      return &row;
    }
  }
  return nullptr;
}

ValueId Activate(const Emitter& emit, const Activation& activation, ValueId x) {
  return activation.apply(emit, x, activation);
}

// Clips `x`, and applies the activation with that number.
ValueId Gate(const Emitter& emit, const Cell& cell, int activation, ValueId x) {
  if (cell.clip) x = emit(Op::Clip, {x, emit.Number(-*cell.clip, x), emit.Number(*cell.clip, x)});
  return Activate(emit, cell.activations[activation], x);
}

// a b + addend, which may be left out.
ValueId Product(const Emitter& emit, ValueId a, ValueId b, ValueId addend) {
  return emit.Plus(emit(Op::MatMul, {a, b}), addend);
}

// (1 - share) * fresh + share * old.
ValueId Blend(const Emitter& emit, ValueId fresh, ValueId old, ValueId share) {
  const ValueId rest = emit(Op::Sub, {emit.Number(1, share), share});
  return emit(Op::Add, {emit(Op::Mul, {rest, fresh}), emit(Op::Mul, {share, old})});
}

}  // namespace

Result<std::vector<Activation>> TakeActivations(NodeImport& import, std::span<const std::string_view> defaults,
                                                int directions) {
  const size_t count = defaults.size() * directions;
  std::vector<std::string_view> names = import.TakeStrings("activations");
  for (int i = names.empty() ? 0 : directions; i < directions; ++i) {
    names.insert(names.end(), defaults.begin(), defaults.end());
  }
  // RNN's own default has two entries, whatever the direction.
  if (count == 1 && names.size() == 2) names.pop_back();
  if (names.size() != count) return InvalidModel("it has {} activations but needs {}", names.size(), count);

  const std::vector<float> alphas = import.TakeFloats("activation_alpha").value_or(std::vector<float>());
  const std::vector<float> betas = import.TakeFloats("activation_beta").value_or(std::vector<float>());
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string_view name : names) {
    const ActivationRow* row = FindActivation(name);
    if (row == nullptr) return Unsupported("with activation '{}'", name);
    Activation& activation = activations.emplace_back(row->activation);
    if (row->parameters >= 1 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (row->parameters == 2 && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

std::vector<ValueId> StepRnn(const Emitter& emit, const Cell& cell) {
  return {Gate(emit, cell, 0, Product(emit, cell.states[0], cell.weights, cell.input))};
}

// The candidate's product reads the reset state, so a step has two products.
std::vector<ValueId> StepGru(const Emitter& emit, const Cell& cell) {
  const ValueId hidden = cell.states[0];
  const ValueId lengths = emit(Op::Mul, {emit.Length(cell.weights, 0), emit.Integers({2, 1})});
  const std::vector<ValueId> weights = emit.Split(cell.weights, 2, lengths);
  const std::vector<ValueId> inputs = emit.Split(cell.input, 2, lengths);
  const std::vector<ValueId> gates = emit.Split(Product(emit, hidden, weights[0], inputs[0]), 2);
  const ValueId reset = emit(Op::Mul, {Gate(emit, cell, 0, gates[1]), hidden});
  const ValueId update = Gate(emit, cell, 0, gates[0]);
  return {Blend(emit, Gate(emit, cell, 1, Product(emit, reset, weights[1], inputs[1])), hidden, update)};
}

std::vector<ValueId> StepGruLinearBeforeReset(const Emitter& emit, const Cell& cell) {
  const ValueId hidden = cell.states[0];
  const std::vector<ValueId> inputs = emit.Split(cell.input, 3);
  const std::vector<ValueId> products = emit.Split(Product(emit, hidden, cell.weights, cell.bias), 3);
  const ValueId update = Gate(emit, cell, 0, emit(Op::Add, {inputs[0], products[0]}));
  const ValueId reset = Gate(emit, cell, 0, emit(Op::Add, {inputs[1], products[1]}));
  const ValueId candidate = Gate(emit, cell, 1, emit(Op::Add, {inputs[2], emit(Op::Mul, {reset, products[2]})}));
  return {Blend(emit, candidate, hidden, update)};
}

std::vector<ValueId> StepLstm(const Emitter& emit, const Cell& cell) {
  enum { kInput, kOutput, kForget, kCandidate };
  const std::vector<ValueId> gates = emit.Split(Product(emit, cell.states[0], cell.weights, cell.input), 4);
  std::vector<ValueId> peepholes;
  if (cell.peepholes != kNoValue) peepholes = emit.Split(cell.peepholes, 3);
  const auto gate = [&](int which, ValueId seen) {
    if (peepholes.empty()) return Gate(emit, cell, 0, gates[which]);
    return Gate(emit, cell, 0, emit(Op::Add, {gates[which], emit(Op::Mul, {peepholes[which], seen})}));
  };

  const ValueId old = cell.states[1];
  const ValueId input = gate(kInput, old);
  const ValueId forget = cell.input_forget ? emit(Op::Sub, {emit.Number(1, input), input}) : gate(kForget, old);
  const ValueId candidate = Gate(emit, cell, 1, gates[kCandidate]);
  const ValueId state = emit(Op::Add, {emit(Op::Mul, {forget, old}), emit(Op::Mul, {input, candidate})});
  return {emit(Op::Mul, {gate(kOutput, state), Activate(emit, cell.activations[2], state)}), state};
}

}  // namespace strida::onnx
