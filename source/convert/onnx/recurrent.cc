// RNN, GRU and LSTM. Each direction becomes one product of all steps with the input weights, and then a Loop.

#include <algorithm>
#include <array>

#include "convert/onnx/node_import.h"
#include "convert/onnx/recurrent_cell.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// ONNX's inputs, in order.
enum Operand { kX, kW, kR, kB, kLengths, kInitialH, kInitialC, kP, kOperandCount };
constexpr std::string_view kOperandNames[] = {"X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"};

// What tells the three operators apart.
struct Kind {
  std::vector<ValueId> (*step)(const Emitter&, const Cell&);
  std::vector<std::string_view> activations;  // The defaults.
  int gates = 1;
  int states = 1;
  bool hoists_recurrent_bias = true;
  bool input_forget = false;
};

class Layer {
 public:
  Layer(NodeImport& import, Kind kind) : import_(import), emit_(import.emitter()), kind_(std::move(kind)) {}

  Status Import() {
    STRIDA_TRY(TakeOperands());
    STRIDA_TRY(TakeAttributes());
    CheckShapes();
    PrepareOperands();
    std::vector<std::vector<ValueId>> parts(1 + kind_.states);  // By output, then by direction.
    for (int direction = 0; direction < directions_; ++direction) {
      const std::vector<ValueId> results = AddDirection(direction);
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
    }
    for (size_t i = 0; i < parts.size(); ++i) DefineOutput(i, parts[i]);
    return {};
  }

 private:
  bool Has(int operand) const { return operands_[operand] != kNoValue; }
  ValueId Zero() const { return emit_.Number(0, operands_[kR]); }
  Status TakeOperands() {
    const Node& node = import_.node();
    const size_t inputs = kind_.states == 2 ? kOperandCount : kInitialC;
    if (node.inputs.size() > inputs || std::ssize(node.outputs) > 1 + kind_.states) {
      return InvalidModel("it has {} inputs and {} outputs, but may have at most {} and {}", node.inputs.size(),
                          node.outputs.size(), inputs, 1 + kind_.states);
    }
    for (int i = 0; i < kOperandCount; ++i) {
      operands_[i] = import_.input(i);
      if (i <= kR && !Has(i)) return InvalidModel("it lacks its input {}", kOperandNames[i]);
    }
    return {};
  }

  Status TakeAttributes() {
    import_.Drop("output_sequence");  // Before opset 7, it says whether Y may be left out.
    const std::string direction = import_.TakeString("direction").value_or("forward");
    if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
      return InvalidModel("its direction is '{}', but must be forward, reverse or bidirectional", direction);
    }
    directions_ = direction == "bidirectional" ? 2 : 1;
    reverse_ = direction == "reverse";
    const int64_t layout = import_.TakeInt("layout").value_or(0);
    if (layout != 0 && layout != 1) return InvalidModel("its layout is {}, but must be 0 or 1", layout);
    batch_first_ = layout == 1;
    clip_ = import_.TakeFloat("clip");
    if (clip_ && !(*clip_ > 0)) return InvalidModel("its clip is {}, but must be positive", *clip_);
    const std::optional<int64_t> hidden = import_.TakeInt("hidden_size");
    hidden_ = hidden ? emit_.Integer(*hidden) : emit_.Length(operands_[kR], -1);
    STRIDA_ASSIGN(activations_, TakeActivations(import_, kind_.activations, directions_));
    return {};
  }

  // The checks lead up to the number of steps, so they stay when the weights are folded.
  void CheckShapes() {
    const ValueId x = operands_[kX];
    const ValueId shape = emit_(Op::Shape, {x});
    const ValueId sizes = emit_.RequireEqual(shape, "the rank of X", emit_(Op::Size, {shape}), emit_.Integer(3));
    steps_ = emit_.Select(sizes, batch_first_ ? 1 : 0);
    batch_ = emit_.Select(sizes, batch_first_ ? 0 : 1);
    const auto require = [&](Operand operand, std::initializer_list<ValueId> expected) {
      if (!Has(operand)) return;
      const ValueId actual = emit_(Op::Shape, {operands_[operand]});
      steps_ =
          emit_.RequireEqual(steps_, Format("the shape of {}", kOperandNames[operand]), actual, emit_.List(expected));
    };
    const auto hidden_times = [&](int factor) { return emit_(Op::Mul, {hidden_, emit_.Integer(factor)}); };
    const ValueId directions = emit_.Integer(directions_);
    require(kR, {directions, hidden_times(kind_.gates), hidden_});
    require(kW, {directions, hidden_times(kind_.gates), emit_.Select(sizes, 2)});
    require(kB, {directions, hidden_times(2 * kind_.gates)});
    require(kP, {directions, hidden_times(3)});
    require(kLengths, {batch_});
    for (const Operand state : {kInitialH, kInitialC}) {
      require(state, {batch_first_ ? batch_ : directions, batch_first_ ? directions : batch_, hidden_});
    }
    if (Has(kLengths)) {
      steps_ = emit_.RequireBetween(steps_, "a length in sequence_lens", operands_[kLengths], emit_.Integer(0), steps_);
    }
  }

  // Puts the batch second, and widens float16, whose rounding would build up from step to step.
  void PrepareOperands() {
    for (const Operand operand : {kX, kW, kR, kB, kInitialH, kInitialC, kP}) {
      if (Has(operand)) operands_[operand] = emit_(Op::Widen, {operands_[operand]});
    }
    for (const Operand operand : {kX, kInitialH, kInitialC}) {
      if (batch_first_ && Has(operand)) operands_[operand] = emit_.Transpose(operands_[operand], {1, 0, 2});
    }
    if (!Has(kLengths)) return;
    const ValueId lengths = emit_(Op::Unsqueeze, {operands_[kLengths], emit_.Integers({1})});
    const ValueId times = emit_(Op::Range, {emit_.Integer(0), steps_, emit_.Integer(1)});
    operands_[kLengths] = emit_(Op::CastLike, {lengths, times});
    active_ = emit_(Op::Less, {emit_(Op::Unsqueeze, {times, emit_.Integers({1, 2})}), operands_[kLengths]});
  }

  ValueId Weights(Operand operand, int direction) const {
    return emit_.Transpose(emit_.Select(operands_[operand], direction), {1, 0});
  }

  ValueId InitialState(int state, int direction) const {
    if (Has(kInitialH + state)) return emit_.Select(operands_[kInitialH + state], direction);
    return emit_(Op::Expand, {Zero(), emit_.List({batch_, hidden_})});
  }

  // Does what it can ahead of the loop.
  Cell PrepareCell(CountedLoop& loop, int direction, bool backward) const {
    const size_t count = kind_.activations.size();
    Cell cell{.activations = std::span(activations_).subspan(direction * count, count),
              .clip = clip_,
              .input_forget = kind_.input_forget,
              .weights = loop.Capture(Weights(kR, direction))};
    ValueId inputs = emit_(Op::MatMul, {operands_[kX], Weights(kW, direction)});
    if (Has(kB)) {
      const std::vector<ValueId> biases = emit_.Split(emit_.Select(operands_[kB], direction), 2);
      inputs = emit_(Op::Add, {inputs, kind_.hoists_recurrent_bias ? emit_(Op::Add, biases) : biases[0]});
      if (!kind_.hoists_recurrent_bias) cell.bias = loop.Capture(biases[1]);
    }
    cell.input = loop.Scan(inputs, 0, backward);
    if (Has(kP)) cell.peepholes = loop.Capture(emit_.Select(operands_[kP], direction));
    for (int i = 0; i < kind_.states; ++i) cell.states.push_back(loop.Carry(InitialState(i, direction)));
    return cell;
  }

  // Returns the stack of hidden states, and then each last state.
  std::vector<ValueId> AddDirection(int direction) const {
    const bool backward = reverse_ || direction == 1;
    CountedLoop loop(emit_, steps_);
    const Emitter& body = loop.body();
    const Cell cell = PrepareCell(loop, direction, backward);
    std::vector<ValueId> next = kind_.step(body, cell);
    // Beyond an item's length its states stand still, so going backward it starts at its own end.
    if (Has(kLengths)) {
      const ValueId active = loop.Scan(active_, 0, backward);
      for (int i = 0; i < kind_.states; ++i) next[i] = body(Op::Where, {active, next[i], cell.states[i]});
    }
    std::vector<ValueId> results(1 + kind_.states);
    for (ValueId& result : results) result = emit_.builder().AddValue(emit_.name());
    loop.Stack({.element = next[0], .result = results[0], .reversed = backward});
    for (int i = 0; i < kind_.states; ++i) loop.Yield(next[i], results[1 + i]);
    std::move(loop).Finish();

    // A stack of no steps lacks the other sizes and the type.
    const ValueId stack = emit_(Op::CastLike, {results[0], operands_[kR]});
    results[0] = emit_.Reshape(stack, emit_.List({steps_, batch_, hidden_}));
    return results;
  }

  void DefineOutput(size_t index, std::vector<ValueId> parts) const {
    const bool is_stack = index == 0;
    const int64_t axis = (is_stack ? 1 : 0) + (batch_first_ ? 1 : 0);
    for (ValueId& part : parts) {
      if (Has(kLengths)) {
        const ValueId kept = is_stack ? active_ : emit_(Op::Greater, {operands_[kLengths], emit_.Integer(0)});
        part = emit_(Op::Where, {kept, part, Zero()});
      }
      if (is_stack && batch_first_) part = emit_.Transpose(part, {1, 0, 2});
      part = emit_(Op::Unsqueeze, {emit_(Op::CastLike, {part, import_.input(kX)}), emit_.Integers({axis})});
    }
    emit_.Define(import_.output(index), emit_(Op::Concat, std::move(parts), {IntAttribute("axis", axis)}));
  }

  NodeImport& import_;
  Emitter emit_;
  Kind kind_;
  std::array<ValueId, kOperandCount> operands_{};

  int directions_ = 1;
  bool reverse_ = false;
  bool batch_first_ = false;
  std::optional<float> clip_;
  std::vector<Activation> activations_;

  ValueId steps_ = kNoValue;
  ValueId batch_ = kNoValue;
  ValueId hidden_ = kNoValue;
  ValueId active_ = kNoValue;  // [steps, batch, 1]: whether a step is within its item's length.
};

}  // namespace

Status ImportRnn(NodeImport& import) { return Layer(import, {.step = StepRnn, .activations = {"Tanh"}}).Import(); }

Status ImportGru(NodeImport& import) {
  const bool linear = import.TakeInt("linear_before_reset").value_or(0) != 0;
  Kind kind{.step = linear ? StepGruLinearBeforeReset : StepGru,
            .activations = {"Sigmoid", "Tanh"},
            .gates = 3,
            .hoists_recurrent_bias = !linear};
  return Layer(import, std::move(kind)).Import();
}

Status ImportLstm(NodeImport& import) {
  Kind kind{.step = StepLstm,
            .activations = {"Sigmoid", "Tanh", "Tanh"},
            .gates = 4,
            .states = 2,
            .input_forget = import.TakeInt("input_forget").value_or(0) != 0};
  return Layer(import, std::move(kind)).Import();
}

}  // namespace strida::onnx
