#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "convert/simplify/passes.h"

namespace strida {
namespace {

// Enough for shapes, axes and scalars. Weights are not worth reading to find twins.
constexpr size_t kMaxComparedBytes = 256;

bool IsLarge(const Attribute& attribute) {
  const auto* tensor = std::get_if<Tensor>(&attribute.value);
  return tensor != nullptr && tensor->size_bytes() > kMaxComparedBytes;
}

// Equal for equal things, and different otherwise: each part follows its length.
class Key {
 public:
  template <typename Items>
  void Add(const Items& items) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(items.data(), items.size()));
    text_ += Format("{}:", bytes.size());
    if (!bytes.empty()) text_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  void Add(const Tensor& tensor) {
    Add(ToString(tensor.type));
    Add(tensor.shape);
    Add(std::span(tensor.data(), tensor.size_bytes()));
  }
  void Add(const Node& node) {
    Add(OpName(node.op));
    Add(node.inputs);
    for (const Attribute& attribute : node.attributes) {
      Add(Format("{} {}", attribute.name, attribute.value.index()));
      std::visit([&](const auto& value) { Add(value); }, attribute.value);
    }
  }

  std::string Take() && { return std::move(text_); }

 private:
  std::string text_;
};

}  // namespace

void ShareDuplicates(Graph& graph) {
  std::vector<ValueId> twins(graph.values.size());
  std::iota(twins.begin(), twins.end(), 0);
  std::unordered_map<std::string, ValueId> first;
  const auto share = [&](ValueId id, const auto& definition) {
    Key key;
    key.Add(definition);
    twins[id] = first.try_emplace(std::move(key).Take(), id).first->second;
  };

  const std::vector<bool> constants = FindConstants(graph);
  for (ValueId id = 0; id < std::ssize(constants); ++id) {
    const std::optional<Tensor>& constant = graph.values[id].constant;
    if (constant && constants[id] && constant->size_bytes() <= kMaxComparedBytes) share(id, *constant);
  }
  for (Node& node : graph.nodes) {
    Renumber(node.inputs, twins);
    if (!IsPlainFunction(node) || std::ranges::any_of(node.attributes, IsLarge)) continue;
    if (node.outputs.size() == 1 && node.outputs[0] != kNoValue) share(node.outputs[0], node);
  }
}

}  // namespace strida
