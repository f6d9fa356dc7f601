#include "graph_mutator.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "program/scalar.h"
#include "schema/op_generated.h"

namespace strida::fuzz {
namespace {

constexpr int64_t kMaxConstantElements = 1024;

// The last use of an operator that was seen, with its operands.
struct Example {
  Node node;
  std::vector<std::optional<GraphValue>> operands;
  std::map<std::string, std::vector<AttributeValue>> attributes;  // From all its uses.
};

std::map<Op, Example>& Examples() {
  static auto* const examples = new std::map<Op, Example>;
  return *examples;
}

class Mutator {
 public:
  Mutator(Graph& graph, bool is_main, std::minstd_rand& random) : graph_(graph), is_main_(is_main), random_(random) {}

  void Change() {
    if (graph_.nodes.empty()) return Graft();
    const size_t index = Below(graph_.nodes.size());
    Node& node = graph_.nodes[index];
    Learn(node);
    if (!node.graphs.empty() && Below(4) != 0) return Mutator(Any(node.graphs), false, random_).Change();
    if (is_main_ && graph_.outputs.size() > 2 && Below(2) == 0) return KeepOneOutput();
    const size_t kind = Below(20);
    if (kind < 5) return ChangeAttribute(node);
    if (kind < 13) return ChangeOperand(node);
    if (kind < 16) return Rewire(index);
    if (kind < 19) return Graft();
    if (Below(2) == 0) return AddOutput(node);
    node.op = static_cast<Op>(Below(static_cast<size_t>(Op::MAX) + 1));
  }

 private:
  size_t Below(size_t count) { return random_() % count; }
  template <typename List>
  auto Any(List& list) -> decltype(*std::begin(list)) {
    return *std::next(std::begin(list), static_cast<ptrdiff_t>(Below(std::size(list))));
  }

  int64_t Integer() {
    if (Below(4) != 0) return static_cast<int64_t>(Below(12)) - 3;
    if (Below(4) == 0) return Below(2) == 0 ? INT64_MAX : INT64_MIN;
    const int64_t near_power = (int64_t{1} << Below(63)) + static_cast<int64_t>(Below(3)) - 1;
    return Below(4) == 0 ? -near_power : near_power;
  }
  double Real() {
    static constexpr double kOdd[] = {NAN, INFINITY, -INFINITY, 1e-40, 1e-9, 0.5, 1.5, 3e38, -3e38};
    return Below(2) == 0 ? Any(kOdd) : static_cast<double>(Integer());
  }
  DType Type() {
    static constexpr DType kUsual[] = {DType::kFloat32, DType::kInt64, DType::kInt32, DType::kUint8, DType::kBool};
    const DType type = DTypeFromNumber(static_cast<int64_t>(Below(64)));
    return type == DType::kUnknown ? Any(kUsual) : type;
  }
  Scalar Element(DType type) {
    return IsFloat(type) ? Scalar::Of(type, Real()) : Cast(DType::kInt64, type, {Integer()});
  }

  // Replaces, adds or drops an item.
  template <typename T, typename Make>
  void Edit(std::vector<T>& list, const Make& make) {
    if (list.empty() || Below(8) == 0) {
      list.insert(list.begin() + Below(list.size() + 1), make());
    } else if (Below(8) == 0) {
      list.erase(list.begin() + Below(list.size()));
    } else {
      Any(list) = make();
    }
  }

  void Learn(const Node& node) {
    constexpr size_t kMaxValues = 16;
    if (node.op > Op::MAX) return;
    Example& example = Examples()[node.op];
    example.node = node;
    example.operands.clear();
    for (const ValueId id : node.inputs)
      example.operands.push_back(id == kNoValue ? std::nullopt : std::optional(graph_.values[id]));
    for (const Attribute& attribute : node.attributes) {
      std::vector<AttributeValue>& values = example.attributes[attribute.name];
      (values.size() < kMaxValues ? values.emplace_back() : Any(values)) = attribute.value;
    }
  }

  void ChangeAttribute(Node& node) {
    auto& seen = Examples()[node.op].attributes;
    if (!seen.empty() && Below(3) == 0) {
      auto& known = Any(seen);
      std::erase_if(node.attributes, [&](const Attribute& attribute) { return attribute.name == known.first; });
      if (Below(4) != 0) node.attributes.push_back({known.first, Any(known.second)});
      return;
    }
    if (node.attributes.empty()) return ChangeOperand(node);
    AttributeValue& value = Any(node.attributes).value;
    if (auto* integers = std::get_if<std::vector<int64_t>>(&value)) Edit(*integers, [&] { return Integer(); });
    if (auto* reals = std::get_if<std::vector<float>>(&value)) Edit(*reals, [&] { return static_cast<float>(Real()); });
    if (auto* tensor = std::get_if<Tensor>(&value)) *tensor = Changed(*tensor);
    if (auto* text = std::get_if<std::string>(&value)) {
      std::vector<char> letters(text->begin(), text->end());
      Edit(letters, [&] { return Any("ijk,.->A"); });
      text->assign(letters.begin(), letters.end());
    }
  }

  // Its elements repeat to fill the new shape.
  Tensor Remade(const Tensor& old, DType type, const std::vector<int64_t>& sizes) {
    const Dims shape(sizes.begin(), sizes.end());
    if (!CheckShape(shape).ok() || ElementCount(shape) > std::max(kMaxConstantElements, old.count())) return old;
    Tensor made = *Tensor::Allocate(type, shape);
    for (int64_t i = 0; i < made.count(); ++i) {
      const Scalar element = old.buffer && old.count() > 0
                                 ? Cast(old.type, type, Load(old.type, old.data() + i % old.count() * SizeOf(old.type)))
                                 : Element(type);
      Store(type, made.data() + i * SizeOf(type), element);
    }
    return made;
  }

  Tensor Changed(const Tensor& old) {
    std::vector<int64_t> sizes(old.shape.begin(), old.shape.end());
    if (Below(4) == 0) Edit(sizes, [&] { return Integer(); });
    Tensor made = Remade(old, Below(8) == 0 ? Type() : old.type, sizes);
    if (made.buffer != old.buffer && made.count() > 0)
      Store(made.type, made.data() + Below(made.count()) * SizeOf(made.type), Element(made.type));
    return made;
  }

  bool IsInput(ValueId id) const { return std::ranges::find(graph_.inputs, id) != graph_.inputs.end(); }

  void ChangeOperand(const Node& node) {
    const ValueId id = node.inputs.empty() ? kNoValue : Any(node.inputs);
    if (id == kNoValue) return;
    GraphValue& value = graph_.values[id];
    if (value.constant) {
      value.constant = Changed(*value.constant);
      value.declared = {.type = value.constant->type};
      // As a default, its elements are known only when it runs.
      if (is_main_ && !IsInput(id) && Below(8) == 0) graph_.inputs.push_back(id);
    } else if (Below(6) == 0) {
      value.declared.type = Type();
    } else if (value.declared.shape) {
      Edit(*value.declared.shape, [&] { return DeclaredDim{std::max<int64_t>(Integer(), -1)}; });
    }
  }

  ValueId AddValue(GraphValue value) {
    value.name = Format("v{}", graph_.values.size());
    graph_.values.push_back(std::move(value));
    return static_cast<ValueId>(graph_.values.size()) - 1;
  }

  ValueId NewConstant() {
    return AddValue({.constant = Remade({}, Below(2) == 0 ? DType::kInt64 : Type(),
                                        std::vector<int64_t>(Below(2), static_cast<int64_t>(Below(5))))});
  }

  // One that exists before that node.
  ValueId EarlierValue(size_t index) {
    const std::vector<ValueId>& ids =
        index > 0 && Below(4) != 0 ? graph_.nodes[Below(2) == 0 ? index - 1 : Below(index)].outputs : graph_.inputs;
    return ids.empty() ? NewConstant() : Any(ids);
  }

  void Rewire(size_t index) {
    Edit(graph_.nodes[index].inputs, [&] {
      return Below(8) == 0 ? kNoValue : Below(2) == 0 ? NewConstant() : EarlierValue(index);
    });
  }

  void AddOutput(Node& node) {
    node.outputs.push_back(AddValue({}));
    if (is_main_) graph_.outputs.push_back(node.outputs.back());
  }

  // The new node's result takes the place of a later node's operand, or is an output.
  void Graft() {
    if (Examples().empty()) return;
    const Example& example = Any(Examples()).second;
    const size_t index = Below(graph_.nodes.size() + 1);
    Node node = example.node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<GraphValue>& operand = example.operands[i];
      if (!operand) continue;
      const bool is_declared = is_main_ && operand->declared.type != DType::kUnknown;
      const bool keeps = Below(i == 0 ? 2 : 8) != 0 && (operand->constant || is_declared);
      node.inputs[i] = keeps ? AddValue(*operand) : EarlierValue(index);
      if (keeps && !operand->constant) graph_.inputs.push_back(node.inputs[i]);
    }
    for (ValueId& id : node.outputs) id = AddValue({});
    if (node.outputs.empty()) return;
    if (index < graph_.nodes.size() && !graph_.nodes[index].inputs.empty() && Below(2) == 0) {
      graph_.nodes[index].inputs[0] = node.outputs[0];
    } else if (is_main_) {
      graph_.outputs.push_back(node.outputs[0]);
    }
    graph_.nodes.insert(graph_.nodes.begin() + static_cast<ptrdiff_t>(index), std::move(node));
  }

  // A small graph runs sooner, and no other node's fault ends it.
  void KeepOneOutput() {
    graph_.outputs = {Any(graph_.outputs)};
    std::vector<bool> needed(graph_.values.size());
    needed[graph_.outputs[0]] = true;
    const auto is_needed = [&](ValueId id) { return id != kNoValue && needed[id]; };
    for (size_t i = graph_.nodes.size(); i-- > 0;) {
      if (std::ranges::none_of(graph_.nodes[i].outputs, is_needed)) {
        graph_.nodes.erase(graph_.nodes.begin() + static_cast<ptrdiff_t>(i));
        continue;
      }
      for (const ValueId id : graph_.nodes[i].inputs) {
        if (id != kNoValue) needed[id] = true;
      }
    }
    std::erase_if(graph_.inputs, std::not_fn(is_needed));
    for (size_t id = 0; id < needed.size(); ++id) {
      if (!needed[id]) graph_.values[id] = {};
    }
  }

  Graph& graph_;
  bool is_main_;
  std::minstd_rand& random_;
};

}  // namespace

void Mutate(Graph& graph, uint32_t seed) {
  std::minstd_rand random(seed);
  do {
    Mutator(graph, true, random).Change();
  } while (random() % 2 == 0);
}

}  // namespace strida::fuzz
