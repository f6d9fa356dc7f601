// A model in TensorFlow's terms, which are also TFLite's. The readers of the three formats make one, and one importer
// turns it into a Graph.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/graph.h"

namespace strida::tf {

// An index into Source::tensors.
using TensorId = int32_t;
inline constexpr TensorId kNoTensor = -1;  // An input that is left out, or an output that nothing reads.

// Limits, far above what real models need.
inline constexpr int kMaxCallDepth = 100;
inline constexpr int kMaxOutputs = 1 << 16;  // Of one operator.
inline constexpr int kMaxOptions = 256;      // Likewise.

struct Type {
  DType dtype = DType::kUnknown;
  std::string_view other;  // The name of one that Strida lacks, such as "string".
};

// Absent when even the rank is unknown, and with -1 for an unknown size.
using PartialShape = std::optional<std::vector<int64_t>>;

// An attribute. A single number is a list of one, and std::monostate is of a kind that no rule can read.
struct Option {
  std::string name;
  std::variant<std::monostate, std::vector<int64_t>, std::vector<float>, std::string, Type, PartialShape> value;
};

// real = scale * (stored - zero_point), with lists along `axis` or with scalars.
struct Quantization {
  Tensor scale;
  Tensor zero_point;
  int64_t axis = 0;
};

// Only TFLite declares all types and shapes.
struct SourceTensor {
  std::string name;
  Type type;
  PartialShape shape;
  std::optional<Tensor> constant;
  std::optional<Quantization> quantization;
  bool is_constant = false;  // Even if its type keeps it from being loaded.
  bool is_variable = false;  // Whether operators update it, starting from `constant`.
};

struct Block;

struct Operation {
  std::string name;
  std::string type;  // TensorFlow's are as in "AddV2", and TFLite's as in "ADD".
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<Option> options;
  std::vector<const Block*> blocks;  // A call's function; a loop's condition and body; the branches, true first.
};

// A function, a subgraph, or a part of a graph. The last may also read the tensors of the blocks around it.
struct Block {
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<Operation> operations;  // In the order in which they run.
};

struct Port {
  std::string name;
  TensorId tensor = kNoTensor;
  Type type;
  PartialShape shape;
  std::optional<Tensor> fallback;  // An input's default.
  bool is_guessed = false;         // An output only because nothing reads it. It goes unless it is a tensor of numbers.
};

struct Source {
  std::vector<SourceTensor> tensors;
  std::deque<Block> blocks;
  const Block* main = nullptr;
  std::vector<const Block*> initializers;  // They give variables their first values.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  TensorId Add(SourceTensor tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(tensors.size() - 1);
  }
};

}  // namespace strida::tf
