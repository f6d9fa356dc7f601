// Building a Plan.

#include "runtime/plan.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "plan/planner.h"

namespace strida {

Plan::Plan(Engine& engine, Scope& scope, int first, History& history)
    : engine_(engine),
      scope_(scope),
      first_(first),
      entry_(scope, engine, history, program_),
      steps_(engine, StepList::kRun) {}

Status Plan::Build() {
  program_.set_integer_products(engine_.backend.limits().integer_products);
  Lowering lowering(scope_.graph, scope_.lifetimes, program_, entry_);
  const Result<int> end = lowering.LowerFrom(first_);
  STRIDA_TRY(entry_.status());
  STRIDA_ASSIGN(end_, end);
  program_.set_node(-1);
  const std::vector<Wanted> wanted = PlanExit(lowering);
  STRIDA_ASSIGN(schedule_, MakeSchedule(program_, wanted, engine_.backend, engine_.options.optimize));

  for (const Export& exported : exports_) {
    const auto* array = std::get_if<TensorArray>(&exported.item);
    if (zero_ || array == nullptr || !(array->element().IsComplete() || array->element().infers_unset)) continue;
    STRIDA_ASSIGN(zero_, engine_.memory.UploadZero());
  }

  slots_.resize(schedule_.storages.size());
  blocks_.resize(schedule_.storages.size());
  join_seconds_.resize(schedule_.joins.size());
  std::vector<std::shared_ptr<Buffer>> constants;
  for (const Storage& storage : schedule_.storages) {
    constants.push_back(storage.kind == Storage::kConstant ? storage.value->constant : nullptr);
  }
  STRIDA_TRY(RunPrologue(constants));
  STRIDA_TRY(UploadKeptConstants(constants));
  STRIDA_TRY(steps_.Prepare(scope_.graph, schedule_.tasks, schedule_.storages, constants));
  if (!engine_.backend.limits().host_memory) scalars_.Find(steps_.steps(), schedule_.storages);
  return {};
}

size_t Plan::arena_bytes() const {
  return std::accumulate(schedule_.arena_bytes.begin(), schedule_.arena_bytes.end(), size_t{0});
}

Status Plan::UploadKeptConstants(std::span<const std::shared_ptr<Buffer>> constants) {
  for (const auto& [storage, view] : schedule_.results) {
    if (storage < 0 || !constants[storage] || kept_constants_.contains(storage)) continue;
    STRIDA_ASSIGN(kept_constants_[storage],
                  engine_.memory.Upload({constants[storage]->host(), schedule_.storages[storage].size_bytes()}));
  }
  return {};
}

// What these nodes define for later ones, and the constants that the runtime itself reads next.
std::vector<ValueId> Plan::ListExports() const {
  const Graph& graph = scope_.graph;
  std::set<ValueId> ids;
  for (int node = first_; node < end_; ++node) {
    for (const ValueId id : graph.nodes[node].outputs) {
      if (id != kNoValue && scope_.lifetimes.last_read[id] >= end_) ids.insert(id);
    }
  }
  const bool at_end = end_ == std::ssize(graph.nodes);
  if (at_end || !graph.nodes[end_].graphs.empty()) {
    for (const ValueId id : at_end ? graph.outputs : graph.nodes[end_].inputs) {
      if (id != kNoValue && scope_.lifetimes.defined[id] == Lifetimes::kConstant) ids.insert(id);
    }
  }
  return {ids.begin(), ids.end()};
}

std::vector<Wanted> Plan::PlanExit(Lowering& lowering) {
  const Graph& graph = scope_.graph;
  const Lifetimes& lifetimes = scope_.lifetimes;
  std::vector<Wanted> wanted;
  const bool writes_outputs = scope_.sink != nullptr && end_ == std::ssize(graph.nodes);
  for (int output = 0; writes_outputs && output < std::ssize(graph.outputs); ++output) {
    if (scope_.state_outputs.contains(graph.outputs[output])) continue;
    const auto* value = std::get_if<Value>(&lowering.Get(graph.outputs[output]));
    if (value == nullptr) continue;
    dense_outputs_.push_back({output, *value, static_cast<int>(wanted.size())});
    wanted.push_back({*value, true});
  }
  std::set<ValueId> written;
  for (const auto [input, output] : scope_.written_into) {
    if (end_ < std::ssize(graph.nodes)) break;
    const Value place = std::get<Value>(lowering.Get(graph.inputs[input]));
    wanted.push_back({program_.AddAppend(place, std::get<Value>(lowering.Get(graph.outputs[output])))});
    written.insert(graph.outputs[output]);
  }
  for (const ValueId id : ListExports()) {
    if (written.contains(id)) continue;
    const Item& item = lowering.Get(id);
    const auto* value = std::get_if<Value>(&item);
    if (value != nullptr && writes_outputs && !scope_.state_outputs.contains(id)) continue;
    exports_.push_back({id, item, static_cast<int>(wanted.size())});
    if (value != nullptr) {
      wanted.push_back({*value});
      continue;
    }
    for (const Value tensor : std::get<TensorArray>(item).Tensors()) wanted.push_back({tensor});
  }

  std::set<ValueId> dying;
  for (int node = first_; node < end_; ++node) {
    for (const ValueId id : graph.nodes[node].inputs) {
      if (id != kNoValue && lifetimes.defined[id] < first_ && lifetimes.last_read[id] < end_) dying.insert(id);
    }
  }
  dying_.assign(dying.begin(), dying.end());
  for (auto exported = exports_.rbegin(); exported != exports_.rend(); ++exported) {
    const auto* array = std::get_if<TensorArray>(&exported->item);
    const ArraySpan* span = array != nullptr ? array->FirstSpan() : nullptr;
    exported->takes_source = span != nullptr && dying.erase(span->array) > 0;
  }
  return wanted;
}

// Turns the fixed storages that later tasks read, or that are results, into constants.
Status Plan::RunPrologue(std::vector<std::shared_ptr<Buffer>>& constants) {
  if (schedule_.prologue.empty()) return {};
  StepList prologue(engine_, StepList::kPrologue);
  std::vector<std::shared_ptr<Buffer>> buffers(slots_.size());
  for (const Task& task : schedule_.prologue) {
    const int storage = task.outputs[0].storage;
    STRIDA_ASSIGN(buffers[storage], prologue.home().Allocate(schedule_.storages[storage].size_bytes()));
    slots_[storage] = {buffers[storage].get(), 0};
  }
  STRIDA_TRY(prologue.Prepare(scope_.graph, schedule_.prologue, schedule_.storages, constants));
  const Counters counters = engine_.counters;
  STRIDA_TRY(prologue.Run(slots_));
  engine_.counters = counters;

  const auto keep = [&](std::span<const Place> places) -> Status {
    for (const Place& place : places) {
      if (place.storage < 0 || !buffers[place.storage] || constants[place.storage]) continue;
      const size_t size = schedule_.storages[place.storage].size_bytes();
      STRIDA_ASSIGN(std::shared_ptr<Buffer> constant, AllocateHost(size));
      STRIDA_TRY(prologue.home().Download(slots_[place.storage], {constant->host(), size}));
      constants[place.storage] = engine_.constants.Share(std::move(constant));
    }
    return {};
  };
  for (const Task& task : schedule_.tasks) STRIDA_TRY(keep(task.inputs));
  STRIDA_TRY(keep(schedule_.results));
  std::fill(slots_.begin(), slots_.end(), Binding{});
  return {};
}

}  // namespace strida
