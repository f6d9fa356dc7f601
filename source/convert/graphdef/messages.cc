#include "convert/graphdef/messages.h"

#include <algorithm>

#include "convert/protobuf.h"

// The field numbers are those of the .proto files in tensorflow/core/framework and tensorflow/core/protobuf.
namespace strida::tf {
namespace {

using protobuf::Field;
using protobuf::ForEachField;
using protobuf::Name;
using protobuf::pbf_wire_type;

template <typename T, typename Read>
Result<T> Parsed(Read read) {
  T value;
  STRIDA_TRY(protobuf::Parse([&] { read(value); }));
  return value;
}

// Of a map whose values are messages or text.
std::pair<std::string_view, std::string_view> ParseEntry(const Field& entry) {
  std::pair<std::string_view, std::string_view> pair;
  ForEachField(entry.Bytes(), [&](const Field& field) {
    if (field.number == 1) pair.first = Name(field);
    if (field.number == 2) pair.second = field.Bytes();
  });
  return pair;
}

std::string_view FirstName(std::string_view message) {
  std::string_view name;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) name = Name(field);
  });
  return name;
}

NodeDef ParseNode(std::string_view message) {
  NodeDef node;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) node.name = Name(field);
    if (field.number == 2) node.op = Name(field);
    if (field.number == 3) node.inputs.push_back(Name(field));
    if (field.number == 5) node.attributes.insert(ParseEntry(field));
  });
  if (node.op.empty()) throw protobuf::Malformed("a node has no operator");
  return node;
}

FunctionDef::Argument ParseArgument(std::string_view message) {
  FunctionDef::Argument argument;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) argument.name = Name(field);
    if (field.number == 3) argument.type = TypeFromNumber(field.Int());
  });
  return argument;
}

void AddOutputName(OutputNames& names, std::string_view name) { names.emplace(name, static_cast<int>(names.size())); }

void ParseFunction(std::string_view message, GraphDef& graph) {
  std::string_view name;
  FunctionDef function;
  const auto signature = [&](const Field& field) {
    if (field.number == 1) name = Name(field);
    if (field.number == 2) function.inputs.push_back(ParseArgument(field.Bytes()));
    if (field.number == 3) function.outputs.push_back(ParseArgument(field.Bytes()));
  };
  const auto names = [](const Field& field) {
    const auto entry = ParseEntry(field);
    if (!IsName(entry.second)) throw protobuf::Malformed("a name is not valid UTF-8");
    return entry;
  };
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) ForEachField(field.Bytes(), signature);
    if (field.number == 3) function.nodes.push_back(ParseNode(field.Bytes()));
    if (field.number == 4) function.results.insert(names(field));
    if (field.number == 6) function.effects.push_back(names(field).second);
  });
  for (const FunctionDef::Argument& output : function.outputs) AddOutputName(graph.output_names[name], output.name);
  graph.functions[name] = std::move(function);
}

void ParseGraph(std::string_view message, GraphDef& graph) {
  const auto library = [&](const Field& field) {
    if (field.number == 1) ParseFunction(field.Bytes(), graph);
  };
  const auto versions = [&](const Field& field) {
    if (field.number == 1) graph.producer = field.Int();
  };
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) graph.nodes.push_back(ParseNode(field.Bytes()));
    if (field.number == 2) ForEachField(field.Bytes(), library);
    if (field.number == 4) ForEachField(field.Bytes(), versions);
  });
}

Signature ParseSignature(std::string_view message) {
  Signature signature;
  ForEachField(message, [&](const Field& outer) {
    if (outer.number == 4) signature.defaults.insert(ParseEntry(outer));
    if (outer.number != 1 && outer.number != 2) return;
    const auto [name, info] = ParseEntry(outer);
    Signature::Entry& entry = (outer.number == 1 ? signature.inputs : signature.outputs)[name];
    ForEachField(info, [&](const Field& field) {
      if (field.number == 1) entry.tensor = Name(field);
      if (field.number == 2) entry.type = TypeFromNumber(field.Int());
      if (field.number == 3) entry.shape = ParseShape(field.Bytes());
    });
  });
  return signature;
}

MetaGraph ParseMetaGraph(std::string_view message) {
  MetaGraph meta;
  const auto definition = [&](const Field& outer) {
    OutputNames& names = meta.graph.output_names[FirstName(outer.Bytes())];
    ForEachField(outer.Bytes(), [&](const Field& field) {
      if (field.number == 3) AddOutputName(names, FirstName(field.Bytes()));
    });
  };
  const auto info = [&](const Field& field) {
    if (field.number == 2) ForEachField(field.Bytes(), definition);
    if (field.number == 4) meta.tags.push_back(Name(field));
  };
  const auto saver = [&](const Field& field) {
    if (field.number == 3) meta.restore_op = Name(field);
  };
  const auto objects = [&](const Field& outer) {
    if (outer.number != 2) return;
    const auto [name, function] = ParseEntry(outer);
    std::vector<int64_t>& captures = meta.captures[name];
    ForEachField(function, [&](const Field& field) {
      if (field.number == 2) protobuf::AppendInts(field, captures);
    });
  };
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) ForEachField(field.Bytes(), info);
    if (field.number == 7) ForEachField(field.Bytes(), objects);
    if (field.number == 4) {
      const auto [key, collection] = ParseEntry(field);
      if (key == "saved_model_main_op" || key == "legacy_init_op")
        ForEachField(collection, [&](const Field& list) { meta.init_op = FirstName(list.Bytes()); });
    }
    if (field.number == 2) ParseGraph(field.Bytes(), meta.graph);
    if (field.number == 3) ForEachField(field.Bytes(), saver);
    if (field.number != 5) return;
    const auto [key, signature] = ParseEntry(field);
    Signature parsed = ParseSignature(signature);
    if (key == "__saved_model_init_op" && !parsed.outputs.empty()) meta.init_op = parsed.outputs.begin()->second.tensor;
    if (!key.starts_with("__")) meta.signatures[key] = std::move(parsed);
  });
  return meta;
}

// Lists of types and of shapes only describe operands, and so become one type.
void ParseList(std::string_view message, Option& option, std::vector<std::string_view>& functions) {
  std::vector<int64_t> ints;
  std::vector<float> floats;
  bool describes = false;
  bool is_other = false;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 3 || field.number == 5) protobuf::AppendInts(field, ints);
    if (field.number == 4) protobuf::AppendFloats(field, floats);
    if (field.number == 9) functions.push_back(FirstName(field.Bytes()));
    describes = describes || field.number == 6 || field.number == 7 || field.number == 9;
    is_other = is_other || field.number == 2 || field.number == 8;
  });
  if (describes || (message.empty() && (option.name.starts_with('T') || option.name == "output_shapes"))) {
    option.value = Type();
  } else if (!floats.empty()) {
    option.value = std::move(floats);
  } else if (!is_other) {
    option.value = std::move(ints);
  }
}

void ParseAttribute(std::string_view name, std::string_view message, Attributes& attributes) {
  Option option{.name = std::string(name)};
  bool is_option = true;
  ForEachField(message, [&](const Field& field) {
    if (field.number == 1) ParseList(field.Bytes(), option, attributes.functions);
    if (field.number == 2) option.value = std::string(field.Bytes());
    if (field.number == 3 || field.number == 5) option.value = std::vector{field.Int()};
    if (field.number == 4) protobuf::AppendFloats(field, option.value.emplace<std::vector<float>>());
    if (field.number == 6) option.value = TypeFromNumber(field.Int());
    if (field.number == 7) option.value = ParseShape(field.Bytes());
    if (field.number == 8 && name == "value") attributes.tensor = field.Bytes();
    if (field.number == 10) attributes.functions.push_back(FirstName(field.Bytes()));
    is_option = is_option && field.number != 10 && (field.number != 8 || name != "value");
  });
  if (is_option) attributes.options.push_back(std::move(option));
}

protobuf::NumberList ListOf(DType type) {
  if (type == DType::kFloat32) return {5, pbf_wire_type::fixed32};
  if (type == DType::kFloat64) return {6, pbf_wire_type::fixed64};
  if (type == DType::kInt64) return {10, pbf_wire_type::varint};
  if (type == DType::kBool) return {11, pbf_wire_type::varint};
  if (type == DType::kUint32) return {16, pbf_wire_type::varint};
  if (type == DType::kUint64) return {17, pbf_wire_type::varint};
  return {IsFloat(type) ? 13U : 7U, pbf_wire_type::varint};
}

// The list may be short. Its last value then repeats, and an empty one means zeros.
Result<Tensor> FromList(std::string_view message, DType type, const Dims& shape, Allowance& allowance) {
  STRIDA_ASSIGN(const Tensor tensor, Zeros(type, shape, allowance));
  STRIDA_ASSIGN(const int64_t count, protobuf::ReadElements(message, ListOf(type), tensor));
  if (count > tensor.count())
    return InvalidModel("shape {} needs {} elements but has {}", shape, tensor.count(), count);
  if (count > 0) RepeatFrom(tensor, count - 1);
  return tensor;
}

}  // namespace

Type TypeFromNumber(int64_t number) {
  using enum DType;
  constexpr Type kTypes[] = {{.other = "an invalid type"},
                             {kFloat32},
                             {kFloat64},
                             {kInt32},
                             {kUint8},
                             {kInt16},
                             {kInt8},
                             {.other = "string"},
                             {.other = "complex64"},
                             {kInt64},
                             {kBool},
                             {.other = "qint8"},
                             {.other = "quint8"},
                             {.other = "qint32"},
                             {kBFloat16},
                             {.other = "qint16"},
                             {.other = "quint16"},
                             {kUint16},
                             {.other = "complex128"},
                             {kFloat16},
                             {.other = "resource"},
                             {.other = "variant"},
                             {kUint32},
                             {kUint64}};
  constexpr int64_t kReference = 100;  // It is added for a variable of version 1.
  if (number > kReference) number -= kReference;
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number] : Type{.other = "a newer type"};
}

PartialShape ParseShape(std::string_view message) {
  std::vector<int64_t> sizes;
  bool has_rank = true;
  const auto dim = [&](const Field& field) {
    if (field.number == 1) sizes.back() = field.Int();
  };
  ForEachField(message, [&](const Field& field) {
    if (field.number == 3) has_rank = field.Int() == 0;
    if (field.number != 2) return;
    sizes.push_back(0);
    ForEachField(field.Bytes(), dim);
  });
  return has_rank ? PartialShape(std::move(sizes)) : std::nullopt;
}

Result<GraphDef> ParseGraphDef(std::string_view message) {
  return Parsed<GraphDef>([&](GraphDef& graph) { ParseGraph(message, graph); });
}

Result<std::vector<MetaGraph>> ParseSavedModel(std::string_view message) {
  return Parsed<std::vector<MetaGraph>>([&](std::vector<MetaGraph>& graphs) {
    ForEachField(message, [&](const Field& field) {
      if (field.number == 2) graphs.push_back(ParseMetaGraph(field.Bytes()));
    });
  });
}

Result<NodeDef> ParseNodeDef(std::string_view message) {
  return Parsed<NodeDef>([&](NodeDef& node) { node = ParseNode(message); });
}

// Names that start with an underscore are notes for TensorFlow's own passes.
Result<Attributes> ParseAttributes(const NodeDef& node) {
  return Parsed<Attributes>([&](Attributes& attributes) {
    for (const auto& [name, message] : node.attributes) {
      if (!name.starts_with('_')) ParseAttribute(name, message, attributes);
    }
    // By name, "body" comes before "cond" and "else_branch" before "then_branch".
    if (!node.attributes.contains("branches")) std::ranges::reverse(attributes.functions);
  });
}

std::optional<int64_t> DeclaredOutputs(const NodeDef& node) {
  std::optional<int64_t> count;
  const auto read = [&](const Field& field) {
    if (field.number == 3) count = field.Int();
    if (field.number != 1) return;
    std::vector<int64_t> types;
    ForEachField(field.Bytes(), [&](const Field& list) { protobuf::AppendInts(list, types); });
    count = std::ssize(types);
  };
  for (const std::string_view name : {"num_split", "num", "Tout"}) {
    const auto found = node.attributes.find(name);
    if (found != node.attributes.end() && !protobuf::Parse([&] { ForEachField(found->second, read); }).ok()) break;
  }
  return count;
}

Result<SourceTensor> ParseTensor(std::string_view message, const std::shared_ptr<Buffer>& file, Allowance& allowance) {
  SourceTensor tensor{.type = TypeFromNumber(0), .shape = std::vector<int64_t>(), .is_constant = true};
  std::string_view content;
  STRIDA_TRY(protobuf::Parse([&] {
    ForEachField(message, [&](const Field& field) {
      if (field.number == 1) tensor.type = TypeFromNumber(field.Int());
      if (field.number == 2) tensor.shape = ParseShape(field.Bytes());
      if (field.number == 4) content = field.Bytes();
    });
  }));
  if (!tensor.type.other.empty()) return tensor;
  STRIDA_ASSIGN(const Dims shape, ToDims(tensor.shape));
  STRIDA_ASSIGN(tensor.constant, content.empty()
                                     ? FromList(message, tensor.type.dtype, shape, allowance)
                                     : StoredTensor(tensor.type.dtype, shape, PartOf(file, content), allowance));
  return tensor;
}

Result<std::vector<std::string_view>> ParseStrings(std::string_view message) {
  return Parsed<std::vector<std::string_view>>([&](std::vector<std::string_view>& strings) {
    ForEachField(message, [&](const Field& field) {
      if (field.number == 8) strings.push_back(Name(field));
    });
  });
}

}  // namespace strida::tf
