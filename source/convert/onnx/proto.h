#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

// The parts of ONNX's messages that the importer needs. Their strings point into the file.
namespace strida::onnx {

struct TensorProto {
  std::string_view name;
  int64_t type = 0;
  std::vector<int64_t> dims;
  std::optional<std::string_view> raw_data;
  bool is_external = false;
  std::vector<std::pair<std::string_view, std::string_view>> external_data;
  std::string_view message;  // For ParseTypedData.
};

struct SparseTensorProto {
  TensorProto values;
  TensorProto indices;
  std::vector<int64_t> dims;
};

struct ValueInfoProto {
  std::string_view name;
  bool is_optional = false;
  int sequence_depth = 0;
  std::string_view other_kind;  // Such as "map", if the type is not made of tensors, sequences and optionals.
  int64_t element_type = 0;
  std::optional<std::vector<DeclaredDim>> shape;
};

struct GraphProto;

// A single value is a list of one.
struct AttributeProto {
  enum class Kind { kOther, kFloats, kInts, kString, kStrings, kTensor, kSparseTensor, kGraph };

  std::string_view name;
  std::string_view reference;  // In a function, the caller's attribute that gives the value.
  Kind kind = Kind::kOther;
  bool is_list = false;  // Whether numbers are declared as a list.
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::string_view string;
  std::vector<std::string_view> strings;
  std::vector<TensorProto> tensors;
  std::vector<SparseTensorProto> sparse_tensors;
  std::vector<GraphProto> graphs;
};

struct NodeProto {
  std::string_view name;
  std::string_view domain;  // Empty for ONNX's own.
  std::string_view op_type;
  std::string_view overload;
  std::optional<int64_t> opset;  // That of the function which it came from, in place of the model's.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

// Its own name, or else that of its first output.
std::string_view NameOf(const NodeProto& node);
// Its operator, such as "Conv" or "com.microsoft.Gelu".
std::string FullName(const NodeProto& node);

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<SparseTensorProto> sparse_initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> value_info;  // Of other values. It may lack any of them.
};

struct FunctionProto {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  std::optional<int64_t> opset;  // Of ONNX's own domain.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> defaults;
  std::vector<NodeProto> nodes;
};

struct ModelProto {
  int64_t ir_version = 0;
  int64_t opset = 0;  // Of ONNX's own domain; 0 if the model imports only others.
  GraphProto graph;
  std::vector<FunctionProto> functions;
};

// The error says what the file is instead, where that can be told.
Result<ModelProto> ParseModel(std::span<const std::byte> file);

// Fills a tensor from float_data, int32_data or whichever list its type uses.
Status ParseTypedData(const TensorProto& proto, const Tensor& tensor);

}  // namespace strida::onnx
