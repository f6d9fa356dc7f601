#include "convert/constant_part.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "schema/op_generated.h"

namespace strida {
namespace {

// Of lowering and planning one node.
constexpr int64_t kNodeWork = 512;
// Kernels do about so many products in the time that moving an element takes.
constexpr double kProductsPerUnit = 16;
// Nothing tells how much a failure or a measurement has computed, so either counts for at most this much. A
// measurement may do no more.
constexpr int64_t kUnknownWork = int64_t{1} << 24;

}  // namespace

bool IsPlainFunction(const Node& node) {
  return node.graphs.empty() && node.op != Op::RandomUniform && node.op != Op::RandomNormal && node.op != Op::Custom;
}

bool YieldsArray(const Node& node, const std::vector<bool>& is_array) {
  switch (node.op) {
    case Op::TensorArrayCreate:
    case Op::TensorArrayInsert:
    case Op::TensorArrayErase:
    case Op::TensorArraySplit:
    case Op::TensorArrayWrite:
    case Op::TensorArrayScatter:
      return true;
    case Op::Identity:
    case Op::Optional:
    case Op::OptionalGetElement:
      return !node.inputs.empty() && node.inputs[0] != kNoValue && is_array[node.inputs[0]];
    default:
      return false;
  }
}

int64_t WorkOf(const Node& node, const ElementCounts& counts) {
  using enum Op;
  const auto count = [&](ValueId id) { return counts.contains(id) ? static_cast<double>(counts.at(id)) : 0; };
  double written = 0;
  for (const ValueId id : node.outputs) written += count(id);
  double read = 0;
  for (const ValueId id : node.inputs) read += count(id);
  const auto operand = [&](size_t i) { return i < node.inputs.size() ? count(node.inputs[i]) : read; };

  double products = 0;
  if (IsAmong(node.op, {MatMul, Gemm, Einsum, MatMulInteger, GroupedMatMul, Det})) {
    products = std::sqrt(operand(0) * operand(1) * (node.op == Det ? read : written));  // m k * k n * m n = (m k n)^2.
  } else if (IsAmong(node.op, {Conv, ConvTranspose, ConvInteger, MaxPool, AveragePool, LpPool, LRN})) {
    products = written * std::min(operand(0), operand(1));
  } else if (IsAmong(node.op, {QLinearMatMul, QLinearConv, DeformConv, DFT, STFT, NonMaxSuppression, Attention,
                               MultiHeadAttention, GroupQueryAttention})) {
    products = read * std::max(read, written);
  }
  const bool reads_little = IsAmong(node.op, {Shape, Size, CastLike, Slice, Gather, GatherElements, GatherND});
  const double work = written + (reads_little ? 0 : read) + products / kProductsPerUnit;
  return static_cast<int64_t>(std::min(work, static_cast<double>(kMaxElements)));
}

ConstantPart::ConstantPart(const Graph& graph, std::span<const int> makers, std::span<const ValueId> wanted,
                           const std::unordered_map<ValueId, Tensor>& known)
    : graph_(graph) {
  std::unordered_map<ValueId, ValueId> new_ids = {{kNoValue, kNoValue}};
  std::set<int> needed;
  for (std::vector<ValueId> waiting(wanted.begin(), wanted.end()); !waiting.empty();) {
    const ValueId id = waiting.back();
    waiting.pop_back();
    if (!new_ids.emplace(id, static_cast<ValueId>(sources_.size())).second) continue;
    sources_.push_back(id);
    part_.values.push_back({.constant = known.contains(id) ? known.at(id) : graph.values[id].constant});
    if (part_.values.back().constant || makers[id] < 0 || !needed.insert(makers[id]).second) continue;
    const std::vector<ValueId>& inputs = graph.nodes[makers[id]].inputs;
    waiting.insert(waiting.end(), inputs.begin(), inputs.end());
  }
  nodes_.assign(needed.begin(), needed.end());
  for (const int number : nodes_) {
    Node& node = part_.nodes.emplace_back(graph.nodes[number]);
    for (ValueId& id : node.inputs) id = new_ids[id];
    for (ValueId& id : node.outputs) {
      const auto found = new_ids.find(id);
      id = id == kNoValue || found == new_ids.end() || part_.values[found->second].constant ? kNoValue : found->second;
    }
  }
  for (const ValueId id : wanted) wanted_.push_back(new_ids[id]);
}

int64_t ConstantPart::Work(const ElementCounts& counts) const {
  int64_t work = 0;
  for (const int number : nodes_) work = std::min(work + WorkOf(graph_.nodes[number], counts), kMaxElements);
  return work;
}

std::optional<std::vector<Tensor>> ConstantPart::Run(Op op, const std::vector<ValueId>& ids, double max_work,
                                                     const Evaluator& evaluate, Allowance& allowance) const {
  uint64_t work = 0;
  for (const Node& node : part_.nodes) work += kNodeWork + node.inputs.size() + node.outputs.size();
  if (!allowance.TakeWork(work)) return std::nullopt;
  Graph graph = part_;
  for (const ValueId id : ids) {
    const auto output = static_cast<ValueId>(graph.values.size());
    graph.values.push_back({.name = std::to_string(output)});
    graph.nodes.push_back({.op = op, .inputs = {id}, .outputs = {output}});
    graph.outputs.push_back(output);
  }
  const Result<CheckedGraph> checked = CheckedGraph::Check(std::move(graph));
  Result<std::vector<Tensor>> results =
      checked.ok() ? evaluate(*checked, max_work + static_cast<double>(work)) : checked.status();
  for (const GraphValue& value : part_.values) {
    if (value.constant) value.constant->buffer->Evict(0, value.constant->size_bytes());
  }
  if (results.ok()) return *std::move(results);
  allowance.TakeWork(kUnknownWork);
  return std::nullopt;
}

std::optional<ElementCounts> ConstantPart::Measure(const Evaluator& evaluate, Allowance& allowance) const {
  std::vector<bool> is_array(sources_.size());
  for (const Node& node : part_.nodes) {
    if (node.outputs[0] != kNoValue) is_array[node.outputs[0]] = YieldsArray(node, is_array);
  }
  ElementCounts counts;
  std::vector<ValueId> asked;
  for (ValueId id = 0; id < std::ssize(sources_); ++id) {
    const std::optional<Tensor>& constant = part_.values[id].constant;
    counts[sources_[id]] = constant ? constant->count() : 0;
    if (!constant && !is_array[id]) asked.push_back(id);
  }
  const std::optional<std::vector<Tensor>> results = Run(Op::Size, asked, kUnknownWork, evaluate, allowance);
  if (!results) return std::nullopt;
  for (size_t i = 0; i < asked.size(); ++i) counts[sources_[asked[i]]] = (*results)[i].elements<int64_t>()[0];
  allowance.TakeWork(std::min(Work(counts), kUnknownWork));
  return counts;
}

std::optional<std::vector<Tensor>> ConstantPart::Compute(const ElementCounts& counts, const Evaluator& evaluate,
                                                         Allowance& allowance) const {
  return allowance.TakeWork(Work(counts)) ? Run(Op::Identity, wanted_, HUGE_VAL, evaluate, allowance) : std::nullopt;
}

}  // namespace strida
