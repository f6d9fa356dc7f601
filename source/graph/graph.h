#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.h"

namespace strida {

namespace schema {
enum class Op : uint16_t;  // Its members are in schema/op_generated.h.
}
using schema::Op;

std::string_view OpName(Op op);

// An index into Graph::values.
using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;  // An optional input or output that is left out.

// A declared size: a number, or any size, which may have a name such as "batch".
struct DeclaredDim {
  int64_t size = -1;
  std::string name;
};

// What a model declares about a value. For an array, it describes the elements.
struct DeclaredType {
  bool is_array = false;
  bool is_optional = false;  // Whether there may be no value at all.
  DType type = DType::kUnknown;
  std::optional<std::vector<DeclaredDim>> shape;  // Absent when even the rank is unknown.

  // Whether a tensor may have this shape.
  bool Admits(const Dims& sizes) const;
};

// Such as "float32[batch, 3, ?]" or "optional sequence of int64".
std::string ToString(const DeclaredType& type);

// A value is defined once: as an input, by a node or by `constant`. An input of the main graph may have a constant
// too, which is its default.
struct GraphValue {
  std::string name;
  DeclaredType declared;  // Kept for the inputs and outputs of graphs.
  std::optional<Tensor> constant;
};

// A single number is a list of one.
using AttributeValue = std::variant<std::vector<int64_t>, std::vector<float>, std::string, Tensor>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

struct Graph;

struct Node {
  Op op{};
  std::string name;  // From the source model, for messages and reports.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Attribute> attributes;
  std::vector<Graph> graphs;  // Of Loop and If.

  // Null if the node has no such attribute.
  const AttributeValue* Find(std::string_view attribute) const;
};

// The attribute of a Custom node that says which operator it is. No source format allows such a name.
inline constexpr std::string_view kCustomName = "@operator";
// Null unless it is a Custom node.
const std::string* CustomName(const Node& node);

// Such as "Conv 'stem'".
std::string ToString(const Node& node);

// A pure dataflow graph. Nodes come after those that they read. A nested graph is closed: what it needs from outside
// arrives through its inputs.
struct Graph {
  std::vector<GraphValue> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;  // Any values, repeats allowed. Those of the main graph have distinct names.
};

}  // namespace strida
