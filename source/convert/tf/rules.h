// A rule imports an operator. TensorFlow's and TFLite's mostly mean the same, and then share one.
#pragma once

#include <span>
#include <string_view>

namespace strida::tf {

class OpImport;

struct Rule {
  std::string_view types;  // The operators that it serves, with spaces between.
  void (*import)(OpImport&);
  std::string_view ignored;  // The attributes that cannot change a result.
  // Whether it only moves the elements of its first input, and so serves quantised and complex tensors as they are.
  bool moves = false;
  // What TensorFlow's functions call the outputs, if there are several kinds.
  std::string_view outputs;
};

constexpr Rule Moving(std::string_view types, void (*import)(OpImport&), std::string_view ignored = "") {
  return {.types = types, .import = import, .ignored = ignored, .moves = true};
}

// Null if the operator is not supported.
const Rule* FindRule(std::string_view type);

// For an operator that the application defines.
extern const Rule kCustomRule;

// Each is in the file of that name, in rules/.
std::span<const Rule> ArithmeticRules();
std::span<const Rule> ControlFlowRules();
std::span<const Rule> DetectionRules();
std::span<const Rule> IndexingRules();
std::span<const Rule> LayerRules();
std::span<const Rule> ListRules();
std::span<const Rule> MovementRules();
std::span<const Rule> RecurrentRules();
std::span<const Rule> ResamplingRules();
std::span<const Rule> SignalRules();
std::span<const Rule> SlicingRules();
std::span<const Rule> VariableRules();

}  // namespace strida::tf
