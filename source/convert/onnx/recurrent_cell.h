#pragma once

#include <optional>
#include <vector>

#include "convert/emitter.h"

// One step of RNN, GRU and LSTM.
namespace strida::onnx {

class NodeImport;

struct Activation {
  ValueId (*apply)(const Emitter& emit, ValueId x, const Activation& self);
  float alpha = 0;
  float beta = 0;
};

// Takes `activations` and their parameters: as many as `defaults` names for each direction.
Result<std::vector<Activation>> TakeActivations(NodeImport& import, std::span<const std::string_view> defaults,
                                                int directions);

// The attributes and operands of a step. The values are those of the loop's body.
struct Cell {
  std::span<const Activation> activations;
  std::optional<float> clip;
  bool input_forget = false;

  ValueId input;                 // [batch, gates * hidden]: the input's product, with the biases.
  ValueId weights;               // [hidden, gates * hidden]
  ValueId bias = kNoValue;       // The recurrent bias, where it is not part of `input`.
  ValueId peepholes = kNoValue;  // [3 * hidden]
  std::vector<ValueId> states;   // [batch, hidden]: the hidden state, and for LSTM the cell state.
};

// Each returns the next states.
std::vector<ValueId> StepRnn(const Emitter& emit, const Cell& cell);
std::vector<ValueId> StepGru(const Emitter& emit, const Cell& cell);
std::vector<ValueId> StepGruLinearBeforeReset(const Emitter& emit, const Cell& cell);
std::vector<ValueId> StepLstm(const Emitter& emit, const Cell& cell);

}  // namespace strida::onnx
