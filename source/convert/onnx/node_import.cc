#include "convert/onnx/node_import.h"

#include <algorithm>

#include "schema/op_generated.h"

namespace strida::onnx {

Status NodeImport::Run(const NodeProto& proto, const OperatorRow& row) {
  for (const AttributeProto& attribute : proto.attributes) STRIDA_TRY(LoadAttribute(attribute));
  // Before opset 7: a hint about memory, a switch for what is now the only broadcasting, and one for inference.
  if (opset() < 7) {
    for (const std::string_view name : {"consumed_inputs", "broadcast", "is_test"}) Drop(name);
  }
  if (row.op) node_.op = *row.op;
  if (row.rewrite != nullptr) STRIDA_TRY(row.rewrite(*this));
  STRIDA_TRY(RefuseUnknownAttributes(row.attributes));
  if (!row.op) return {};
  while (!node_.inputs.empty() && node_.inputs.back() == kNoValue) node_.inputs.pop_back();
  builder_.AddNode(std::move(node_));
  return {};
}

Status NodeImport::RunCustom(const NodeProto& proto, std::string name) {
  using enum AttributeProto::Kind;
  for (const AttributeProto& attribute : proto.attributes) {
    STRIDA_TRY(LoadAttribute(attribute));
    if (!others_.empty()) return Unsupported("with attribute '{}', which is not numbers or a string", attribute.name);
    if (attribute.kind != kInts && attribute.kind != kFloats) continue;
    Tensor numbers = attribute.kind == kInts ? IntegerList(attribute.ints) : FloatList(attribute.floats);
    if (!attribute.is_list && numbers.count() == 1) numbers.shape = {};
    node_.attributes.back().value = std::move(numbers);
  }
  node_.op = Op::Custom;
  Set({std::string(kCustomName), std::move(name)});
  builder_.AddNode(std::move(node_));
  return {};
}

Status NodeImport::LoadAttribute(const AttributeProto& attribute) {
  using enum AttributeProto::Kind;
  AttributeValue value;
  switch (attribute.kind) {
    case kFloats:
      value = attribute.floats;
      break;
    case kInts:
      value = attribute.ints;
      break;
    case kString:
      value = std::string(attribute.string);
      break;
    case kTensor:
    case kSparseTensor: {
      TensorLoader& tensors = importer_.tensors();
      STRIDA_ASSIGN(value, attribute.kind == kTensor ? tensors.Load(attribute.tensors[0])
                                                     : tensors.Load(attribute.sparse_tensors[0]));
      break;
    }
    case kStrings:
    case kGraph:
    case kOther:
      others_.push_back(&attribute);
      return {};
  }
  Set({std::string(attribute.name), std::move(value)});
  return {};
}

Status NodeImport::RefuseUnknownAttributes(std::string_view known) const {
  std::vector<std::string_view> unknown;
  for (const Attribute& attribute : node_.attributes) {
    const bool is_word = !attribute.name.empty() && attribute.name.find(' ') == std::string::npos;
    if (!is_word || Format(" {} ", known).find(Format(" {} ", attribute.name)) == std::string::npos) {
      unknown.push_back(attribute.name);
    }
  }
  for (const AttributeProto* attribute : others_) unknown.push_back(attribute->name);
  return unknown.empty() ? Status() : Unsupported("with attribute '{}'", Join(unknown, "' and '"));
}

void NodeImport::SetInput(size_t i, ValueId id) {
  if (node_.inputs.size() <= i) node_.inputs.resize(i + 1, kNoValue);
  node_.inputs[i] = id;
}

ValueId NodeImport::Apply(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes) {
  return builder_.Apply(op, node_.name, std::move(inputs), std::move(attributes));
}

template <typename T>
std::optional<T> NodeImport::Take(std::string_view name) {
  const T* found = std::get_if<T>(node_.Find(name));
  if (found == nullptr) return std::nullopt;
  T value = *found;
  Drop(name);
  return value;
}

template <typename T>
std::optional<T> NodeImport::TakeOne(std::string_view name) {
  const auto* found = std::get_if<std::vector<T>>(node_.Find(name));
  if (found == nullptr || found->size() != 1) return std::nullopt;
  const T value = found->front();
  Drop(name);
  return value;
}

std::optional<std::vector<int64_t>> NodeImport::TakeInts(std::string_view name) {
  return Take<std::vector<int64_t>>(name);
}
std::optional<std::vector<float>> NodeImport::TakeFloats(std::string_view name) {
  return Take<std::vector<float>>(name);
}
std::optional<int64_t> NodeImport::TakeInt(std::string_view name) { return TakeOne<int64_t>(name); }
std::optional<float> NodeImport::TakeFloat(std::string_view name) { return TakeOne<float>(name); }
std::optional<std::string> NodeImport::TakeString(std::string_view name) { return Take<std::string>(name); }
std::optional<Tensor> NodeImport::TakeTensor(std::string_view name) { return Take<Tensor>(name); }

const AttributeProto* NodeImport::TakeOther(std::string_view name, AttributeProto::Kind kind) {
  const auto found = std::find_if(others_.begin(), others_.end(), [&](const AttributeProto* attribute) {
    return attribute->name == name && attribute->kind == kind;
  });
  if (found == others_.end()) return nullptr;
  const AttributeProto* attribute = *found;
  others_.erase(found);
  return attribute;
}

std::vector<std::string_view> NodeImport::TakeStrings(std::string_view name) {
  const AttributeProto* attribute = TakeOther(name, AttributeProto::Kind::kStrings);
  return attribute != nullptr ? attribute->strings : std::vector<std::string_view>();
}

Result<const GraphProto*> NodeImport::TakeGraph(std::string_view name) {
  const AttributeProto* attribute = TakeOther(name, AttributeProto::Kind::kGraph);
  if (attribute == nullptr) return InvalidModel("it has no graph '{}'", name);
  has_taken_graphs_ = true;
  return attribute->graphs.data();
}

std::vector<Attribute> NodeImport::TakeNamed(std::initializer_list<const char*> names) {
  std::vector<Attribute> attributes;
  for (const char* name : names) {
    const AttributeValue* value = node_.Find(name);
    if (value == nullptr) continue;
    attributes.push_back({name, *value});
    Drop(name);
  }
  return attributes;
}

void NodeImport::Drop(std::string_view name) {
  std::erase_if(node_.attributes, [&](const Attribute& attribute) { return attribute.name == name; });
  std::erase_if(others_, [&](const AttributeProto* attribute) { return attribute->name == name; });
}

}  // namespace strida::onnx
