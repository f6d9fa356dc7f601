// What a Plan tells about itself. docs/reports.md describes the fields.

#include <algorithm>
#include <numeric>

#include "program/work.h"
#include "runtime/plan.h"

namespace strida {
namespace {

constexpr size_t kMaxRegionsShown = 16;

// The most that the temporaries hold during any one step, at the sizes of the last run. No arena can be smaller.
int64_t LiveBytes(const Schedule& schedule, std::span<const Step> steps) {
  struct Life {
    size_t first = SIZE_MAX;
    size_t last = 0;
    int64_t bytes = 0;
  };
  std::vector<Life> lives(schedule.storages.size());
  for (const Task& join : schedule.joins) {
    for (const Place& place : join.outputs) lives[place.storage].first = 0;
  }
  const auto touch = [&](const Operand& operand, size_t time) {
    if (operand.slot < 0 || schedule.storages[operand.slot].kind != Storage::kTemporary) return;
    Life& life = lives[operand.slot];
    life = {std::min(life.first, time), time,
            std::max<int64_t>(life.bytes, operand.layout.end() * SizeOf(operand.type))};
  };
  size_t now = 0;  // The steps of a chain run at the same time.
  for (const Step& step : steps) {
    for (const Operand& input : step.inputs) touch(input, now);
    for (const Operand& output : step.outputs) touch(output, now);
    if (!step.piped) ++now;
  }
  std::vector<int64_t> changes(steps.size() + 2);
  for (const Life& life : lives) {
    if (life.first > life.last) continue;
    changes[life.first] += life.bytes;
    changes[life.last + 1] -= life.bytes;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return *std::max_element(changes.begin(), changes.end());
}

// Works out what became of each node from the values that it made.
class Fates {
 public:
  // Of the nodes [first, end).
  Fates(const Program& program, const Schedule& schedule, int first, int end)
      : program_(program),
        first_(first),
        became_(end - first, "folded"),
        regions_(end - first),
        seen_(program.value_count()) {
    for (int id = 0; id < program.value_count(); ++id) {
      const Value value = program.value(id);
      if (value->node < first || value->node >= end) continue;
      regions_[value->node - first_] += value->regions.size();
      if (schedule.used[id] && !value->fixed && value->origin == Origin::kVirtual) Mark({value->node}, "view");
    }
    for (const Value value : schedule.placed) Mark(Chain(value), "placed");
    for (const Task& task : schedule.joins) Mark(task.nodes, "regions");
    for (const Task& task : schedule.tasks) {
      const bool raster = std::holds_alternative<Raster>(task.primitive);
      task_nodes_.push_back(raster ? Chain(task.result) : task.nodes);
      if (raster) Mark(task_nodes_.back(), "regions");
    }
    for (const Task& task : schedule.tasks) {
      if (!std::holds_alternative<Raster>(task.primitive)) Mark(task.nodes, PrimitiveName(task.primitive));
    }
  }

  std::string_view became(int node) const { return became_[node - first_]; }
  size_t regions(int node) const { return regions_[node - first_]; }
  const std::vector<int>& task_nodes(size_t task) const { return task_nodes_[task]; }

 private:
  void Mark(const std::vector<int>& nodes, std::string_view fate) {
    for (const int node : nodes) {
      if (node >= first_ && node - first_ < std::ssize(became_)) became_[node - first_] = fate;
    }
  }

  // The nodes whose regions a raster of this value composes, last first.
  std::vector<int> Chain(Value result) {
    std::vector<int> nodes;
    std::vector<Value> pending{result};
    ++search_;
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (value->origin != Origin::kVirtual || value->fixed || seen_[value.id()] >= search_) continue;
      seen_[value.id()] = search_;
      nodes.push_back(value->node);
      for (const Region& region : value->regions) pending.push_back(program_.value(region.source));
    }
    seen_[result.id()] = INT_MAX;
    std::sort(nodes.rbegin(), nodes.rend());
    return nodes;
  }

  const Program& program_;
  int first_;
  std::vector<std::string_view> became_;
  std::vector<size_t> regions_;
  std::vector<int> seen_;  // By value: the last search that met it, or INT_MAX if an earlier raster holds it.
  int search_ = 0;
  std::vector<std::vector<int>> task_nodes_;
};

void WriteNames(const Graph& graph, std::vector<int> nodes, JsonWriter& json) {
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  json.BeginArray("operators");
  for (const int node : nodes) json.String({}, graph.nodes[node].name);
  json.EndArray();
}

void WriteRegions(const Step& step, JsonWriter& json) {
  json.BeginArray("regions");
  for (size_t i = 0; i < std::min(step.inputs.size(), kMaxRegionsShown); ++i) {
    const Layout& to = step.outputs[i].layout;
    const Layout& from = step.inputs[i].layout;
    const std::string source = from.end() - from.begin() == 1 ? Format("{} fill", from.sizes) : ToString(from);
    json.String({}, Format("{} -> at {} by {}", source, to.offset, to.strides));
  }
  json.EndArray();
}

// Where each temporary lies, and between which of the report's steps it is in use.
void WriteTenants(const Schedule& schedule, JsonWriter& json) {
  std::vector<std::pair<int, int>> lives(schedule.storages.size(), {-1, -1});
  const auto touch = [&](const std::vector<Place>& places, int first, int last) {
    for (const Place& place : places) {
      std::pair<int, int>& life = lives[place.storage];
      life = {life.first < 0 ? first : life.first, last};
    }
  };
  const auto joins = static_cast<int>(schedule.joins.size());
  for (int i = 0; i < joins; ++i) touch(schedule.joins[i].outputs, i, i);
  // The steps of a chain run at the same time.
  for (int first = 0, last = 0; first < std::ssize(schedule.tasks); first = ++last) {
    while (schedule.tasks[last].piped) ++last;
    for (int i = first; i <= last; ++i) {
      touch(schedule.tasks[i].inputs, joins + first, joins + last);
      touch(schedule.tasks[i].outputs, joins + first, joins + last);
    }
  }
  json.BeginArray("tensors");
  for (size_t i = 0; i < lives.size(); ++i) {
    const Storage& storage = schedule.storages[i];
    if (storage.kind != Storage::kTemporary || lives[i].first < 0) continue;
    const auto arenas = schedule.arena_bytes.begin();
    json.BeginObject();
    json.String("tensor", ToString(storage.value));
    json.Number("offset_bytes", std::accumulate(arenas, arenas + storage.arena, storage.offset_bytes));
    json.Number("size_bytes", storage.size_bytes());
    json.Number("first_step", lives[i].first);
    json.Number("last_step", lives[i].second);
    json.EndObject();
  }
  json.EndArray();
}

}  // namespace

void Plan::ResetProfile() {
  runs_ = 0;
  std::fill(join_seconds_.begin(), join_seconds_.end(), 0);
  std::fill(steps_.seconds().begin(), steps_.seconds().end(), 0);
}

void Stage::ListFallback(const Node& node, std::vector<std::string>& names) {
  const std::string name(node.name.empty() ? OpName(node.op) : node.name);
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

void Plan::ListFallbacks(std::vector<std::string>& names) const {
  if (last_run_number_ != engine_.run_number) return;
  for (int i = 0; i < std::ssize(schedule_.tasks); ++i) {
    if (steps_.falls_back(i)) ListFallback(scope_.graph.nodes[schedule_.tasks[i].nodes[0]], names);
  }
}

void Plan::Report(std::string_view graph_path, JsonWriter& json) const {
  if (first_ == end_ && schedule_.tasks.empty()) return;
  const Graph& graph = scope_.graph;
  const Fates fates(program_, schedule_, first_, end_);
  json.BeginObject();
  json.String("graph", graph_path);
  json.Number("runs", runs_);
  json.Number("arena_bytes", arena_bytes());
  json.Number("live_bytes", LiveBytes(schedule_, steps_.steps()));
  json.BeginArray("guards");
  for (const std::string& guard : entry_.symbols().DescribeGuards()) json.String({}, guard);
  json.EndArray();
  WriteTenants(schedule_, json);

  json.BeginArray("operators");
  for (int node = first_; node < end_; ++node) {
    const std::string_view type = OpName(graph.nodes[node].op);
    const bool edit = type.starts_with("TensorArray") && fates.became(node) == "folded" && type != "TensorArraySize";
    json.BeginObject();
    json.String("name", graph.nodes[node].name);
    json.String("type", type);
    json.String("became", edit ? "list edit" : fates.became(node));
    json.Number("regions", fates.regions(node));
    json.EndObject();
  }
  json.EndArray();

  const auto begin_step = [&](const Task& task, const Backend& backend, std::string_view kernel,
                              const std::vector<int>& nodes, double seconds) {
    json.BeginObject();
    json.String("primitive", PrimitiveName(task.primitive));
    json.String("backend", backend.name());
    json.String("kernel", kernel);
    WriteNames(graph, nodes, json);
    json.String("output", ToString(task.result));
    json.Number("seconds", seconds);
  };
  json.BeginArray("steps");
  for (size_t i = 0; i < schedule_.joins.size(); ++i) {
    const Task& task = schedule_.joins[i];
    begin_step(task, engine_.backend, "raster", task.nodes, join_seconds_[i]);
    json.Number("flops", 0);
    const int64_t bytes = ElementCount(Now(task.result.shape())) * SizeOf(task.result.type());
    json.Number("bytes_copied", bytes);
    json.Number("bytes_accessed", 2 * bytes);
    json.String("reason", "it joins the elements of a sequence, whose regions are filled at run time");
    json.BeginArray("regions");
    json.EndArray();
    json.EndObject();
  }
  for (int i = 0; i < std::ssize(schedule_.tasks); ++i) {
    const Task& task = schedule_.tasks[i];
    const Step& step = steps_.steps()[i];
    begin_step(task, steps_.backend(i), steps_.KernelName(i), fates.task_nodes(i), steps_.seconds()[i]);
    json.Number("flops", Flops(step));
    json.Number("bytes_copied", BytesCopied(step));
    json.Number("bytes_accessed", BytesAccessed(step));
    if (std::holds_alternative<Raster>(task.primitive)) {
      json.String("reason", task.reason);
      WriteRegions(step, json);
    }
    json.EndObject();
  }
  json.EndArray();
  json.EndObject();
}

}  // namespace strida
