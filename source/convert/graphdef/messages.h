// The parts of TensorFlow's protobuf messages that Strida reads. Their text points into the file.
#pragma once

#include <map>
#include <memory>

#include "convert/stored_tensor.h"
#include "convert/tf/source.h"

namespace strida::tf {

struct NodeDef {
  std::string_view name;
  std::string_view op;
  std::vector<std::string_view> inputs;
  std::map<std::string_view, std::string_view> attributes;  // Each an AttrValue, which is parsed only if it is needed.
};

struct FunctionDef {
  struct Argument {
    std::string_view name;
    Type type;
  };

  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<NodeDef> nodes;
  std::map<std::string_view, std::string_view> results;  // The tensor for each output's name.
  std::vector<std::string_view> effects;                 // The nodes that run even if nothing reads them.
};

// The position of each output of an operator, by its name.
using OutputNames = std::map<std::string_view, int>;

struct GraphDef {
  std::vector<NodeDef> nodes;
  std::map<std::string_view, FunctionDef> functions;
  int64_t producer = 0;
  // The names of each operator's outputs. Only a SavedModel has them, but for functions.
  std::map<std::string_view, OutputNames> output_names;
};

struct Signature {
  struct Entry {
    std::string_view tensor;  // Empty for a sparse or ragged one.
    Type type;
    PartialShape shape;
  };

  std::map<std::string_view, Entry> inputs;
  std::map<std::string_view, Entry> outputs;
  std::map<std::string_view, std::string_view> defaults;  // Each a TensorProto.
};

struct MetaGraph {
  std::vector<std::string_view> tags;
  GraphDef graph;
  std::string_view restore_op;
  std::string_view init_op;  // It runs after that.
  // Since version 2: for each function, the objects that are its last arguments, by their numbers in the checkpoint.
  std::map<std::string_view, std::vector<int64_t>> captures;
  std::map<std::string_view, Signature> signatures;
};

struct Attributes {
  std::vector<Option> options;
  std::vector<std::string_view> functions;  // In the order of Operation::blocks.
  std::string_view tensor;                  // The TensorProto of a Const.
};

// The messages of these errors are causes, to follow "the file is damaged".
Result<GraphDef> ParseGraphDef(std::string_view message);
Result<std::vector<MetaGraph>> ParseSavedModel(std::string_view message);
Result<NodeDef> ParseNodeDef(std::string_view message);
Result<Attributes> ParseAttributes(const NodeDef& node);
// A constant from a TensorProto, which lies in `file`. It has no name yet.
Result<SourceTensor> ParseTensor(std::string_view message, const std::shared_ptr<Buffer>& file, Allowance& allowance);
Result<std::vector<std::string_view>> ParseStrings(std::string_view message);

// How many outputs a node has, if an attribute says so.
std::optional<int64_t> DeclaredOutputs(const NodeDef& node);

// For other messages that hold these. The second throws as protobuf.h does.
Type TypeFromNumber(int64_t number);
PartialShape ParseShape(std::string_view message);

}  // namespace strida::tf
