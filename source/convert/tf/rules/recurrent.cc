// TFLite's fused recurrent layers. Their states are variables, which outlive a run.

#include <functional>

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

using Values = std::vector<ValueId>;

// One direction of a layer.
struct Cell {
  ValueId input_weights;    // [sums, inputs]. All steps are multiplied by them at once.
  ValueId bias;             // It may be absent.
  std::vector<int> states;  // Among the operator's inputs. The first is also the output.
  // From the input's share of the sums and the states, the next states. `bring` takes a value from around the loop.
  std::function<Values(const Emitter& emit, const std::function<ValueId(ValueId)>& bring, ValueId sums, const Values&)>
      step;
};

ValueId TimesTransposed(const Emitter& emit, ValueId x, ValueId weights) {
  return emit(Op::MatMul, {x, emit.Transpose(weights, {1, 0})});
}

ValueId Bounded(const Emitter& emit, ValueId x, float bound) {
  return bound > 0 ? emit(Op::Clip, {x, emit.Number(-bound, x), emit.Number(bound, x)}) : x;
}

// (weights, recurrent weights, bias, state), from the input `first` on.
Cell PlainCell(OpImport& op, int first) {
  const ValueId recurrent = op.Input(first + 1);
  const Activation activation = op.TakeActivation();
  return {op.Input(first),
          op.Input(first + 2),
          {first + 3},
          [=](const Emitter& emit, const auto& bring, ValueId sums, const Values& states) {
            return Values{
                Activate(emit, emit(Op::Add, {sums, TimesTransposed(emit, states[0], bring(recurrent))}), activation)};
          }};
}

// The gates are input, forget, cell and output. Without the first, it is one minus the second.
struct Lstm {
  enum Gate { kInput, kForget, kCell, kOutput, kGates };

  // From the input `first` on: four weights, four recurrent ones, three peepholes, four biases, the projection and its
  // bias. From `norms` on, if that is not negative, four gains.
  Lstm(OpImport& op, int first, int norms)
      : first_gate(op.HasInput(first) ? kInput : kForget),
        projection(op.OptionalInput(first + 15)),
        projection_bias(op.OptionalInput(first + 16)),
        activation(op.TakeActivation()),
        cell_clip(op.Float("cell_clip", 0)),
        projection_clip(op.Float("proj_clip", 0)) {
    for (int gate = first_gate; gate < kGates; ++gate) {
      input_weights.push_back(op.Input(first + gate));
      recurrent_weights.push_back(op.Input(first + 4 + gate));
      peepholes[gate] = gate == kCell ? kNoValue : op.OptionalInput(first + 8 + std::min<int>(gate, kCell));
      biases[gate] = op.Input(first + 11 + gate);
      gains[gate] = norms < 0 ? kNoValue : op.OptionalInput(norms + gate);
    }
  }

  bool is_normalized() const { return gains[kForget] != kNoValue; }

  Values Step(const Emitter& emit, const std::function<ValueId(ValueId)>& bring, ValueId sums,
              const Values& states) const {
    Values weights;
    for (const ValueId part : recurrent_weights) weights.push_back(bring(part));
    const Values parts =
        emit.Split(emit(Op::Add, {sums, TimesTransposed(emit, states[0], emit.Concat(weights))}), kGates - first_gate);
    const auto gate = [&](Gate which, ValueId cell) {
      ValueId x = parts[which - first_gate];
      if (peepholes[which] != kNoValue) x = emit(Op::Add, {x, emit(Op::Mul, {cell, bring(peepholes[which])})});
      if (is_normalized())
        x = emit(Op::LayerNormalization, {x, bring(gains[which]), bring(biases[which])},
                 {{"epsilon", std::vector{1e-8F}}});
      return which == kCell ? Activate(emit, x, activation) : emit(Op::Sigmoid, {x});
    };
    const ValueId forget = gate(kForget, states[1]);
    const ValueId input =
        first_gate == kInput ? gate(kInput, states[1]) : emit(Op::Sub, {emit.Number(1, forget), forget});
    const ValueId cell = Bounded(
        emit, emit(Op::Add, {emit(Op::Mul, {forget, states[1]}), emit(Op::Mul, {input, gate(kCell, kNoValue)})}),
        cell_clip);
    const ValueId output = emit(Op::Mul, {gate(kOutput, cell), Activate(emit, cell, activation)});
    if (projection == kNoValue) return {output, cell};
    return {Bounded(emit, emit.Plus(TimesTransposed(emit, output, bring(projection)), bring(projection_bias)),
                    projection_clip),
            cell};
  }

  int first_gate;
  Values input_weights;
  Values recurrent_weights;
  ValueId peepholes[kGates] = {};
  ValueId biases[kGates] = {};
  ValueId gains[kGates] = {};
  ValueId projection;
  ValueId projection_bias;
  Activation activation;
  float cell_clip;
  float projection_clip;
};

Cell LstmCell(OpImport& op, int first, int states, int norms) {
  const Lstm lstm(op, first, norms);
  const ValueId bias =
      lstm.is_normalized() ? kNoValue : op.Concat({lstm.biases + lstm.first_gate, lstm.biases + Lstm::kGates});
  return {op.Concat(lstm.input_weights), bias, {states, states + 1}, std::bind_front(&Lstm::Step, lstm)};
}

// A state may be stored flat.
Values ReadStates(OpImport& op, const Cell& cell, ValueId batch) {
  Values states;
  for (const int input : cell.states) states.push_back(op.Reshape(op.Input(input), op.List({batch, op.Integer(-1)})));
  return states;
}

ValueId InputSums(OpImport& op, const Cell& cell) {
  return op.Plus(TimesTransposed(op, op.Input(0), cell.input_weights), cell.bias);
}

void RunOnce(OpImport& op, const Cell& cell) {
  const Values next =
      cell.step(op, std::identity(), InputSums(op, cell), ReadStates(op, cell, op.Length(op.Input(0), 0)));
  for (size_t i = 0; i < next.size(); ++i) op.Assign(cell.states[i], next[i]);
  op.Yield(next[0]);
}

ValueId RunSequence(OpImport& op, const Cell& cell, bool backward) {
  const int64_t time = op.Flag("time_major") ? 0 : 1;
  const ValueId sums = InputSums(op, cell);
  const Values initial = ReadStates(op, cell, op.Length(sums, 1 - time));
  const ValueId outputs = op.builder().AddValue(op.name());
  CountedLoop loop(op, op.Length(sums, time));
  Values states;
  for (const ValueId state : initial) states.push_back(loop.Carry(state));
  const auto bring = [&](ValueId id) { return id == kNoValue ? id : loop.Capture(id); };
  const Values next = cell.step(loop.body(), bring, loop.Scan(sums, time, backward), states);
  Values last;
  for (const ValueId state : next) loop.Yield(state, last.emplace_back(op.builder().AddValue(op.name())));
  loop.Stack({.element = next[0],
              .declared = {.type = DType::kFloat32, .shape = std::vector<DeclaredDim>(2)},
              .result = outputs,
              .axis = time,
              .reversed = backward});
  std::move(loop).Finish();
  for (size_t i = 0; i < last.size(); ++i) op.Assign(cell.states[i], last[i]);
  return outputs;
}

void RunBothWays(OpImport& op, const Cell& forward, const Cell& backward, int auxiliary) {
  if (op.HasInput(auxiliary)) op.Refuse("with an auxiliary input");
  const Values outputs = {RunSequence(op, forward, false), RunSequence(op, backward, true)};
  op.Yield(op.Flag("merge_outputs") ? Values{op.Concat(outputs, -1)} : outputs);
}

void RnnStep(OpImport& op) { RunOnce(op, PlainCell(op, 1)); }
void RnnSequence(OpImport& op) { op.Yield(RunSequence(op, PlainCell(op, 1), false)); }
void RnnBothWays(OpImport& op) { RunBothWays(op, PlainCell(op, 1), PlainCell(op, 5), 9); }
void LstmStep(OpImport& op) { RunOnce(op, LstmCell(op, 1, 18, 20)); }
void LstmSequence(OpImport& op) { op.Yield(RunSequence(op, LstmCell(op, 1, 18, 20), false)); }
void LstmBothWays(OpImport& op) { RunBothWays(op, LstmCell(op, 1, 35, -1), LstmCell(op, 18, 37, -1), 39); }

// (x, feature weights, time weights, bias?, state). Each filter remembers its latest features, and `rank` filters add
// up to a unit.
void Svdf(OpImport& op) {
  const ValueId x = op.Input(0);
  const ValueId time_weights = op.Input(2);
  const ValueId batch = op.Length(x, 0);
  const ValueId past = op.Reshape(op.Input(4), op.Concat({op.List({batch}), op(Op::Shape, {time_weights})}));
  const ValueId memory = op.Concat({op.Slice(past, 2, 1), op.Unsqueeze(TimesTransposed(op, x, op.Input(1)), 2)}, 2);
  op.Assign(4, op.Reshape(memory, op.List({batch, op.Integer(-1)})));
  const ValueId width = op(Op::Mul, {op.Integer(op.Int("rank")), op.Length(time_weights, 1)});
  const ValueId terms = op.Reshape(op(Op::Mul, {memory, time_weights}), op.List({batch, op.Integer(-1), width}));
  op.Yield(op.Plus(op(Op::ReduceSum, {terms, op.Integers({2})}, {IntAttribute("keepdims", 0)}), op.OptionalInput(3)));
}

constexpr Rule kRules[] = {
    {"RNN", RnnStep},   {"UNIDIRECTIONAL_SEQUENCE_RNN", RnnSequence},   {"BIDIRECTIONAL_SEQUENCE_RNN", RnnBothWays},
    {"LSTM", LstmStep}, {"UNIDIRECTIONAL_SEQUENCE_LSTM", LstmSequence}, {"BIDIRECTIONAL_SEQUENCE_LSTM", LstmBothWays},
    {"SVDF", Svdf},
};

}  // namespace

std::span<const Rule> RecurrentRules() { return kRules; }

}  // namespace strida::tf
