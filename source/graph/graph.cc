#include "graph/graph.h"

#include "schema/op_generated.h"

namespace strida {

std::string_view OpName(Op op) { return schema::EnumNameOp(op); }

std::string ToString(const DeclaredType& type) {
  std::string text =
      Format("{}{}{}", type.is_optional ? "optional " : "", type.is_array ? "sequence of " : "", type.type);
  if (!type.shape) return text;
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : *type.shape) {
    if (dim.size >= 0) {
      dims.push_back(std::to_string(dim.size));
    } else {
      dims.push_back(dim.name.empty() ? "?" : dim.name);
    }
  }
  return Format("{}[{}]", text, Join(dims));
}

bool DeclaredType::Admits(const Dims& sizes) const {
  if (!shape) return true;
  return std::equal(shape->begin(), shape->end(), sizes.begin(), sizes.end(),
                    [](const DeclaredDim& dim, int64_t size) { return dim.size < 0 || dim.size == size; });
}

const AttributeValue* Node::Find(std::string_view attribute) const {
  for (const Attribute& candidate : attributes) {
    if (candidate.name == attribute) return &candidate.value;
  }
  return nullptr;
}

const std::string* CustomName(const Node& node) {
  return node.op == Op::Custom ? std::get_if<std::string>(node.Find(kCustomName)) : nullptr;
}

std::string ToString(const Node& node) {
  return node.name.empty() ? std::string(OpName(node.op)) : Format("{} '{}'", OpName(node.op), node.name);
}

}  // namespace strida
