#include "lazy/plan_cache.h"

#include "core/on_exit.h"

namespace strida::lazy {
namespace {

constexpr size_t kMaxEntries = 256;
// A plan's memory grows with its graph, as its key does.
constexpr size_t kMaxKeyBytes = size_t{1} << 20;

void Append(std::string& key, int64_t number) { key.append(reinterpret_cast<const char*>(&number), sizeof(number)); }

template <typename List>
void AppendList(std::string& key, const List& list) {
  Append(key, std::ssize(list));
  key.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(*list.data()));
}

// Offsets are left out: the runtime makes symbols of those that change.
void AppendPlace(std::string& key, ValueId id, DType type, const Layout& layout) {
  Append(key, int64_t{id} << 8 | static_cast<int64_t>(type));
  AppendList(key, layout.sizes);
  AppendList(key, layout.strides);
}

void MakeKey(std::string& key, GraphWriter& writer, std::span<const Destination> destinations) {
  const Graph& graph = writer.graph();
  key.clear();
  Append(key, std::ssize(graph.nodes));
  for (const strida::Node& node : graph.nodes) {
    Append(key, std::ssize(node.attributes) << 16 | static_cast<int64_t>(node.op));
    AppendList(key, node.inputs);
    AppendList(key, node.outputs);
    for (const Attribute& attribute : node.attributes) {
      AppendList(key, attribute.name);
      AppendList(key, std::get<std::vector<int64_t>>(attribute.value));
    }
  }
  Append(key, std::ssize(writer.leaves()));
  const Layout of_number;
  for (const GraphWriter::Leaf& leaf : writer.leaves()) {
    AppendPlace(key, leaf.id, leaf.type, leaf.done != nullptr ? leaf.done->layout : of_number);
    key += leaf.may_fold ? 'f' : 'i';
  }
  Append(key, std::ssize(destinations));
  for (const auto& [value, place] : destinations) AppendPlace(key, value, place.type, place.layout);
  for (const GraphValue& value : graph.values) {
    if (value.constant) AppendList(key, value.constant->elements<int64_t>());
  }
}

}  // namespace

RuntimeTensor Locate(const Expr& done) {
  RuntimeTensor tensor{.type = done.type(), .layout = done.layout};
  if (done.layout.count() > 0) tensor.block = done.node->block;
  tensor.layout.offset += done.node->base;
  return tensor;
}

void PlanCache::Clear() {
  by_key_.clear();
  entries_.clear();
  key_bytes_ = 0;
}

PlanCache::Entry& PlanCache::Find(GraphWriter& writer, std::span<const Destination> destinations) {
  MakeKey(key_, writer, destinations);
  if (const auto found = by_key_.find(key_); found != by_key_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return entries_.front();
  }
  while (!entries_.empty() && (entries_.size() == kMaxEntries || key_bytes_ + key_.size() > kMaxKeyBytes)) {
    key_bytes_ -= entries_.back().key.size();
    by_key_.erase(entries_.back().key);
    entries_.pop_back();
  }
  Entry& entry = entries_.emplace_front();
  entry.key = key_;
  key_bytes_ += key_.size();
  for (const GraphWriter::Leaf& leaf : writer.leaves()) {
    entry.folded.push_back(leaf.may_fold ? std::optional(leaf.number) : std::nullopt);
  }
  by_key_.emplace(entry.key, entries_.begin());
  return entry;
}

Status PlanCache::Prepare(Entry& entry, GraphWriter& writer, std::span<const Destination> destinations) {
  Graph& graph = entry.graph = std::move(writer.graph());
  for (size_t i = 0; i < entry.folded.size(); ++i) {
    const GraphWriter::Leaf& leaf = writer.leaves()[i];
    if (entry.folded[i]) {
      STRIDA_ASSIGN(graph.values[leaf.id].constant, leaf.NumberAsTensor());
    } else {
      graph.inputs.push_back(leaf.id);
    }
  }
  const size_t first_place = graph.inputs.size();
  for (const Destination& destination : destinations) {
    graph.outputs.push_back(destination.value);
    graph.inputs.push_back(static_cast<ValueId>(graph.values.size()));
    graph.values.emplace_back();
  }
  auto runner = std::make_unique<GraphRunner>(engine_, graph, false, nullptr);
  for (size_t i = 0; i < destinations.size(); ++i) runner->WriteInto(first_place + i, i);
  entry.runner = std::move(runner);  // Only now, since one that lacked a destination would silently write nothing.
  return {};
}

Status PlanCache::Feed(const GraphWriter::Leaf& leaf, RuntimeTensor& input) {
  if (leaf.done == nullptr) return engine_.memory.UploadScalar(leaf.type, leaf.number, input);
  input = Locate(*leaf.done);
  return {};
}

Status PlanCache::Run(GraphWriter& writer, std::span<const Destination> destinations) {
  Entry& entry = Find(writer, destinations);
  const std::vector<GraphWriter::Leaf>& leaves = writer.leaves();
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!entry.folded[i] || *entry.folded[i] == leaves[i].number) continue;
    entry.folded[i].reset();
    entry.runner.reset();
  }
  if (!entry.runner) STRIDA_TRY(Prepare(entry, writer, destinations));

  GraphRunner& runner = *entry.runner;
  const OnExit release([&] { runner.Release(); });
  size_t input = 0;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!entry.folded[i]) STRIDA_TRY(Feed(leaves[i], runner.input(input++).tensor));
  }
  for (const Destination& destination : destinations) runner.input(input++).tensor = destination.place;
  const int64_t plans_before = engine_.counters.plans_built;
  STRIDA_TRY(engine_.Finish(runner.Run()));
  if (engine_.counters.plans_built == plans_before) return {};
  std::vector<std::string> names;
  runner.ForEachStage("", [&](const std::string&, const Stage& stage) { stage.ListFallbacks(names); });
  fallbacks_.insert(names.begin(), names.end());
  return {};
}

}  // namespace strida::lazy
