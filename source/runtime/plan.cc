#include "runtime/plan.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "plan/planner.h"

namespace strida {
namespace {

// The array that a lowered one is an edit of, if any. All its spans are of that array, in order.
const ArraySpan* FirstSpan(const TensorArray& array) {
  for (const TensorArray::Piece& piece : array.pieces()) {
    if (const auto* span = std::get_if<ArraySpan>(&piece)) return span;
  }
  return nullptr;
}

void SetToNow(Dims& dims, const Shape& shape) {
  dims.resize(shape.size());
  for (int a = 0; a < shape.size(); ++a) dims[a] = shape[a].Now();
}

}  // namespace

Plan::Plan(Engine& engine, Scope& scope, int first, History& history)
    : engine_(engine),
      scope_(scope),
      first_(first),
      entry_(scope.graph, scope.frame, engine.memory, history, scope.in_loop, program_),
      steps_(engine) {}

Status Plan::Build() {
  Lowering lowering(scope_.graph, scope_.lifetimes, program_, entry_);
  const Result<int> end = lowering.LowerFrom(first_);
  STRIDA_TRY(entry_.status());
  STRIDA_ASSIGN(end_, end);
  program_.set_node(-1);
  const std::vector<Wanted> wanted = PlanExit(lowering);
  STRIDA_ASSIGN(schedule_, MakeSchedule(program_, wanted, engine_.backend, engine_.options.optimize));

  slots_.resize(schedule_.storages.size());
  blocks_.resize(schedule_.storages.size());
  join_seconds_.resize(schedule_.joins.size());
  std::vector<std::shared_ptr<Buffer>> constants;
  for (const Storage& storage : schedule_.storages) {
    constants.push_back(storage.kind == Storage::kConstant ? storage.value->constant : nullptr);
  }
  STRIDA_TRY(RunPrologue(constants));
  return steps_.Prepare(scope_.graph, schedule_.tasks, schedule_.storages, constants);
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
    const auto* value = std::get_if<Value>(&lowering.Get(graph.outputs[output]));
    if (value == nullptr) continue;
    dense_outputs_.push_back({output, *value, static_cast<int>(wanted.size())});
    wanted.push_back({*value, true});
  }
  for (const ValueId id : ListExports()) {
    const Item& item = lowering.Get(id);
    const auto* value = std::get_if<Value>(&item);
    if (value != nullptr && writes_outputs) continue;
    exports_.push_back({id, item, static_cast<int>(wanted.size())});
    if (value != nullptr) {
      wanted.push_back({*value});
      continue;
    }
    for (const TensorArray::Piece& piece : std::get<TensorArray>(item).pieces()) {
      if (const auto* element = std::get_if<Value>(&piece)) wanted.push_back({*element});
    }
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
    const ArraySpan* span = array != nullptr ? FirstSpan(*array) : nullptr;
    exported->takes_source = span != nullptr && dying.erase(span->array) > 0;
  }
  return wanted;
}

// Turns the fixed storages that later tasks read into constants.
Status Plan::RunPrologue(std::vector<std::shared_ptr<Buffer>>& constants) {
  if (schedule_.prologue.empty()) return {};
  std::vector<std::shared_ptr<Buffer>> buffers(slots_.size());
  for (const Task& task : schedule_.prologue) {
    const int storage = task.outputs[0].storage;
    STRIDA_ASSIGN(buffers[storage], engine_.backend.Allocate(schedule_.storages[storage].size_bytes()));
    slots_[storage] = {buffers[storage].get(), 0};
  }
  StepList prologue(engine_);
  STRIDA_TRY(prologue.Prepare(scope_.graph, schedule_.prologue, schedule_.storages, constants));
  const Counters counters = engine_.counters;
  STRIDA_TRY(prologue.Run(slots_));
  engine_.counters = counters;

  for (const Task& task : schedule_.tasks) {
    for (const auto& [storage, view] : task.inputs) {
      if (!buffers[storage] || constants[storage]) continue;
      const size_t size = schedule_.storages[storage].size_bytes();
      STRIDA_ASSIGN(constants[storage], AllocateHost(size));
      STRIDA_TRY(engine_.backend.Download(slots_[storage], {constants[storage]->host(), size}));
    }
  }
  std::fill(slots_.begin(), slots_.end(), Binding{});
  return {};
}

Status Plan::Run() {
  ++runs_;
  last_run_number_ = engine_.run_number;
  Status status = Bind();
  if (status.ok()) status = RunJoins();
  if (status.ok()) status = steps_.Run(slots_);
  if (status.ok()) Exit();
  for (Ref<Block>& block : blocks_) block = {};
  return status;
}

Status Plan::Bind() {
  STRIDA_TRY(engine_.memory.ReserveArenas(schedule_.arena_bytes));
  for (int i = 0; i < std::ssize(slots_); ++i) {
    const Storage& storage = schedule_.storages[i];
    if (storage.kind == Storage::kTemporary) {
      slots_[i] = {engine_.memory.arena(storage.arena), storage.offset_bytes};
    } else if (storage.kind == Storage::kInput) {
      blocks_[i] = entry_.input(storage.value->input).block;
    } else if (storage.kind == Storage::kKept) {
      STRIDA_ASSIGN(blocks_[i], engine_.memory.Allocate(storage.size_bytes()));
    } else if (storage.kind == Storage::kLiteral) {
      STRIDA_TRY(BindLiteral(i));
    }
    if (blocks_[i]) slots_[i] = blocks_[i]->binding;
  }
  for (DenseOutput& dense : dense_outputs_) {
    SetToNow(dense.shape, dense.value.shape());
    STRIDA_ASSIGN(const Binding binding, scope_.sink->Open(dense.output, dense.value.type(), dense.shape));
    if (const int storage = schedule_.results[dense.result].storage; storage >= 0) slots_[storage] = binding;
  }
  return {};
}

Status Plan::BindLiteral(int storage) {
  const Value value = schedule_.storages[storage].value;
  const size_t size = SizeOf(value.type());
  literal_.resize(value->literal.size() * size);
  for (size_t i = 0; i < value->literal.size(); ++i)
    Store(value.type(), &literal_[i * size], {value->literal[i].Now()});
  STRIDA_ASSIGN(blocks_[storage], engine_.memory.Upload(literal_));
  return {};
}

Status Plan::RunJoins() {
  using Clock = std::chrono::steady_clock;
  auto join = entry_.joins().begin();
  for (size_t i = 0; i < schedule_.joins.size(); ++i) {
    const Clock::time_point start = engine_.profiling ? Clock::now() : Clock::time_point();
    const Task& task = schedule_.joins[i];
    while (join->result != task.result) ++join;  // Those that nothing reads have no task.
    const RuntimeArray& array = *scope_.frame[join->span.array].array;
    Layout to = task.outputs[0].view.Now();
    const int64_t stride = to.strides[join->axis];
    if (join->new_axis) to.strides.Erase(join->axis);

    engine_.copier.Begin(slots_[task.outputs[0].storage]);
    for (int64_t index = join->span.begin.Now(), end = join->span.end.Now(); index < end; ++index) {
      to.sizes = array[index].layout.sizes;
      engine_.copier.Add(array[index], to);
      to.offset += join->new_axis ? stride : stride * to.sizes[join->axis];
    }
    STRIDA_TRY(engine_.copier.Run());
    if (engine_.profiling) join_seconds_[i] += std::chrono::duration<double>(Clock::now() - start).count();
  }
  return {};
}

void Plan::ExportTensor(int result, DType type, RuntimeTensor& tensor) const {
  const auto& [storage, view] = schedule_.results[result];
  tensor.block = storage >= 0 ? blocks_[storage] : Ref<Block>();
  tensor.type = type;
  tensor.layout.offset = view.offset.Now();
  tensor.layout.strides = view.strides;
  SetToNow(tensor.layout.sizes, view.sizes);
}

Ref<RuntimeArray> Plan::ExportArray(const Export& exported) {
  const auto& lowered = std::get<TensorArray>(exported.item);
  const auto pieces = std::ssize(lowered.pieces());
  Ref<RuntimeArray> array;
  if (const ArraySpan* span = FirstSpan(lowered)) {
    Ref<RuntimeArray>& source = scope_.frame[span->array].array;
    array = exported.takes_source ? std::move(source) : source;
    if (pieces == 1 && lowered.size().Now() == array->size()) return array;
    array = engine_.arrays.Editable(std::move(array), pieces - 1);
    array->element.type = lowered.element().type;
  } else {
    array = engine_.arrays.New(lowered.element(), pieces);
  }

  // The first `position` elements are final, and the next was number `original` in the source.
  int64_t position = 0;
  int64_t original = 0;
  int result = exported.first_result;
  for (const TensorArray::Piece& piece : lowered.pieces()) {
    if (const auto* span = std::get_if<ArraySpan>(&piece)) {
      for (const int64_t begin = span->begin.Now(); original < begin; ++original) array->Erase(position);
      position += span->end.Now() - original;
      original = span->end.Now();
    } else {
      ExportTensor(result++, std::get<Value>(piece).type(), array->Insert(position++));
    }
  }
  while (array->size() > position) array->Erase(array->size() - 1);
  return array;
}

void Plan::Exit() {
  for (const Export& exported : exports_) {
    RuntimeValue& target = scope_.frame[exported.id];
    if (const auto* value = std::get_if<Value>(&exported.item)) {
      ExportTensor(exported.first_result, value->type(), target.tensor);
    } else {
      target.array = ExportArray(exported);
    }
  }
  for (const ValueId id : dying_) scope_.frame[id].Release();
}

}  // namespace strida
