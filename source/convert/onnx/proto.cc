#include "convert/onnx/proto.h"

#include <algorithm>

#include "convert/protobuf.h"
#include "graph/checked_graph.h"
#include "graph/foreign_file.h"

// The field numbers are those of onnx.proto.
namespace strida::onnx {
namespace {

using namespace protobuf;  // NOLINT(google-build-using-namespace): every line here reads fields.

constexpr char kTooDeep[] = "too deep";

std::string_view Domain(const Field& field) { return field.Bytes() == "ai.onnx" ? "" : Name(field); }

std::pair<std::string_view, std::string_view> ParseEntry(std::string_view message) {
  std::pair<std::string_view, std::string_view> entry;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) entry.first = Name(field);
    if (field.number == 2) entry.second = Name(field);
  });
  return entry;
}

TensorProto ParseTensor(std::string_view message) {
  TensorProto tensor{.message = message};
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) AppendInts(field, tensor.dims);
    if (field.number == 2) tensor.type = field.Int();
    if (field.number == 8) tensor.name = Name(field);
    if (field.number == 9) tensor.raw_data = field.Bytes();
    if (field.number == 13) tensor.external_data.push_back(ParseEntry(field.Bytes()));
    if (field.number == 14) tensor.is_external = field.Int() == 1;
  });
  return tensor;
}

SparseTensorProto ParseSparseTensor(std::string_view message) {
  SparseTensorProto tensor;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) tensor.values = ParseTensor(field.Bytes());
    if (field.number == 2) tensor.indices = ParseTensor(field.Bytes());
    if (field.number == 3) AppendInts(field, tensor.dims);
  });
  return tensor;
}

std::vector<DeclaredDim> ParseShape(std::string_view message) {
  std::vector<DeclaredDim> shape;
  ForEachField(message, [&](const Field& dim_field) {
    if (dim_field.number != 1) return;
    DeclaredDim& dim = shape.emplace_back();
    ForEachField(dim_field.Bytes(), [&](const Field& field) {
      if (field.number == 1) dim.size = std::max<int64_t>(field.Int(), -1);
      if (field.number == 2) dim.name = Name(field);
    });
  });
  return shape;
}

void ParseType(std::string_view message, ValueInfoProto& info) {
  const auto parse_content = [&](const Field& container) {
    ForEachField(container.Bytes(), [&](const Field& field) {
      if (field.number == 1) ParseType(field.Bytes(), info);
    });
  };
  ForEachField(message, [&](const Field& kind) {
    if (kind.number == 1) {
      ForEachField(kind.Bytes(), [&](const Field& field) {
        if (field.number == 1) info.element_type = field.Int();
        if (field.number == 2) info.shape = ParseShape(field.Bytes());
      });
    }
    if (kind.number == 4 && ++info.sequence_depth == 1) parse_content(kind);
    if (kind.number == 5) info.other_kind = "map";
    if (kind.number == 7) info.other_kind = "opaque";
    if (kind.number == 8) info.other_kind = "sparse tensor";
    if (kind.number == 9 && (info.is_optional || info.sequence_depth > 0)) {
      info.other_kind = "nested optional";
    } else if (kind.number == 9) {
      info.is_optional = true;
      parse_content(kind);
    }
  });
}

ValueInfoProto ParseValueInfo(std::string_view message) {
  ValueInfoProto info;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) info.name = Name(field);
    if (field.number == 2) ParseType(field.Bytes(), info);
  });
  return info;
}

void ParseGraph(std::string_view message, int depth, GraphProto& graph);

// Writers may leave out a value that is zero or empty, and old ones leave out the type.
void SetKind(int64_t type, AttributeProto& attribute) {
  using enum AttributeProto::Kind;
  enum { kUnset = 0, kFloatType = 1, kIntType = 2, kStringType = 3, kFloatsType = 6, kIntsType = 7, kStringsType = 8 };
  attribute.is_list = type == kFloatsType || type == kIntsType;
  if (type == kFloatType && attribute.floats.empty()) attribute.floats = {0};
  if (type == kIntType && attribute.ints.empty()) attribute.ints = {0};
  if (type == kFloatType || type == kFloatsType || (type == kUnset && !attribute.floats.empty())) {
    attribute.kind = kFloats;
  } else if (type == kIntType || type == kIntsType || (type == kUnset && !attribute.ints.empty())) {
    attribute.kind = kInts;
  } else if (type == kStringType || (type == kUnset && !attribute.string.empty())) {
    attribute.kind = kString;
  } else if (type == kStringsType || !attribute.strings.empty()) {
    attribute.kind = kStrings;
  } else if (attribute.tensors.size() == 1) {
    attribute.kind = kTensor;
  } else if (attribute.sparse_tensors.size() == 1) {
    attribute.kind = kSparseTensor;
  } else if (attribute.graphs.size() == 1) {
    attribute.kind = kGraph;
  }
}

AttributeProto ParseAttribute(std::string_view message, int depth) {
  AttributeProto attribute;
  int64_t type = 0;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) attribute.name = Name(field);
    if (field.number == 2 || field.number == 7) AppendFloats(field, attribute.floats);
    if (field.number == 3 || field.number == 8) AppendInts(field, attribute.ints);
    if (field.number == 4) attribute.string = field.Bytes();
    if (field.number == 5) attribute.tensors.push_back(ParseTensor(field.Bytes()));
    if (field.number == 6 || field.number == 11) ParseGraph(field.Bytes(), depth + 1, attribute.graphs.emplace_back());
    if (field.number == 9) attribute.strings.push_back(Name(field));
    if (field.number == 20) type = field.Int();
    if (field.number == 21) attribute.reference = Name(field);
    if (field.number == 22) attribute.sparse_tensors.push_back(ParseSparseTensor(field.Bytes()));
  });
  SetKind(type, attribute);
  return attribute;
}

NodeProto ParseNode(std::string_view message, int depth) {
  NodeProto node;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) node.inputs.push_back(Name(field));
    if (field.number == 2) node.outputs.push_back(Name(field));
    if (field.number == 3) node.name = Name(field);
    if (field.number == 4) node.op_type = Name(field);
    if (field.number == 5) node.attributes.push_back(ParseAttribute(field.Bytes(), depth));
    if (field.number == 7) node.domain = Domain(field);
    if (field.number == 8) node.overload = Name(field);
  });
  return node;
}

void ParseGraph(std::string_view message, int depth, GraphProto& graph) {
  if (depth > kMaxGraphDepth) throw Malformed(kTooDeep);
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) graph.nodes.push_back(ParseNode(field.Bytes(), depth));
    if (field.number == 5) graph.initializers.push_back(ParseTensor(field.Bytes()));
    if (field.number == 11) graph.inputs.push_back(ParseValueInfo(field.Bytes()));
    if (field.number == 12) graph.outputs.push_back(ParseValueInfo(field.Bytes()));
    if (field.number == 13) graph.value_info.push_back(ParseValueInfo(field.Bytes()));
    if (field.number == 15) graph.sparse_initializers.push_back(ParseSparseTensor(field.Bytes()));
  });
}

// Sets `opset` if the entry is that of ONNX's own domain.
template <typename Number>
void ParseOpset(std::string_view message, Number& opset) {
  std::string_view domain;
  int64_t version = 0;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) domain = Domain(field);
    if (field.number == 2) version = field.Int();
  });
  if (domain.empty()) opset = version;
}

FunctionProto ParseFunction(std::string_view message) {
  FunctionProto function;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) function.name = Name(field);
    if (field.number == 4) function.inputs.push_back(Name(field));
    if (field.number == 5) function.outputs.push_back(Name(field));
    if (field.number == 7) function.nodes.push_back(ParseNode(field.Bytes(), 0));
    if (field.number == 9) ParseOpset(field.Bytes(), function.opset);
    if (field.number == 10) function.domain = Domain(field);
    if (field.number == 11) function.defaults.push_back(ParseAttribute(field.Bytes(), 0));
    if (field.number == 13) function.overload = Name(field);
  });
  return function;
}

void ParseModelFields(std::string_view message, ModelProto& model) {
  bool has_graph = false;
  bool has_opsets = false;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) model.ir_version = field.Int();
    if (field.number == 7) ParseGraph(field.Bytes(), 0, model.graph);
    if (field.number == 8) ParseOpset(field.Bytes(), model.opset);
    if (field.number == 25) model.functions.push_back(ParseFunction(field.Bytes()));
    has_graph |= field.number == 7;
    has_opsets |= field.number == 8;
  });
  if (!has_graph) throw Malformed("it has no graph, so it may be cut short (truncated)");
  if (!has_opsets) throw Malformed("it names no opset, so it may be cut short (truncated)");
}

NumberList ListOf(DType type) {
  if (type == DType::kFloat32) return {4, pbf_wire_type::fixed32};
  if (type == DType::kFloat64) return {10, pbf_wire_type::fixed64};
  if (type == DType::kInt64) return {7, pbf_wire_type::varint};
  if (type == DType::kUint32 || type == DType::kUint64) return {11, pbf_wire_type::varint};
  return {5, pbf_wire_type::varint};
}

}  // namespace

std::string FullName(const NodeProto& node) {
  return Format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

std::string_view NameOf(const NodeProto& node) {
  if (!node.name.empty()) return node.name;
  const auto output = std::find_if(node.outputs.begin(), node.outputs.end(), [](auto name) { return !name.empty(); });
  return output != node.outputs.end() ? *output : node.op_type;
}

Result<ModelProto> ParseModel(std::span<const std::byte> file) {
  ModelProto model;
  const Status status = Parse([&] { ParseModelFields(AsText(file), model); });
  if (status.ok()) return model;
  if (status.message() == kTooDeep) return InvalidModel("graphs are nested more than {} deep", kMaxGraphDepth);
  STRIDA_TRY(RefuseForeignFile(file));
  // An ONNX file starts with its IR version, a small number.
  if (file[0] != std::byte{0x08} || model.ir_version < 0 || model.ir_version > 100) {
    return InvalidModel(
        "the file is not a model in a format that Strida reads: ONNX, TFLite, GraphDef, SavedModel or .strida");
  }
  return InvalidModel("the ONNX file is damaged: {}; download or export it again", status.message());
}

Status ParseTypedData(const TensorProto& proto, const Tensor& tensor) {
  const int64_t needed = tensor.count();
  STRIDA_ASSIGN(const int64_t count, ReadElements(proto.message, ListOf(tensor.type), tensor));
  if (count != needed) return InvalidModel("shape {} needs {} elements but has {}", tensor.shape, needed, count);
  return {};
}

}  // namespace strida::onnx
