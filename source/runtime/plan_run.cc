// Running a Plan: binding its storages, and then its steps.

#include <chrono>

#include "core/on_exit.h"
#include "runtime/plan.h"

namespace strida {

Status Plan::Run() {
  ++runs_;
  last_run_number_ = engine_.run_number;
  // However it ends, since a block may be the caller's, and gone by the next run.
  const OnExit unbind([this] { Unbind(); });
  STRIDA_TRY(Bind());
  STRIDA_TRY(RunJoins());
  STRIDA_TRY(steps_.Run(slots_));
  scalars_.Mirror(blocks_);
  return Exit();
}

void Plan::Unbind() {
  for (const Scope::Feedback& written : scope_.written_into) {
    scope_.frame[scope_.graph.inputs[written.input]].tensor.block->mirrored = false;
  }
  for (Ref<Block>& block : blocks_) block = {};
  entry_.DropViews();
  for (Growth& growth : entry_.growths()) growth.grown.block = {};
  row_.block = {};
}

Status Plan::Bind() {
  STRIDA_TRY(engine_.memory.ReserveArenas(schedule_.arena_bytes));
  for (Growth& growth : entry_.growths()) STRIDA_TRY(growth.Realize(engine_, entry_.input(growth.input)));
  for (int i = 0; i < std::ssize(slots_); ++i) {
    const Storage& storage = schedule_.storages[i];
    if (storage.kind == Storage::kTemporary) {
      slots_[i] = {engine_.memory.arena(storage.arena), storage.offset_bytes};
    } else if (storage.kind == Storage::kInput) {
      blocks_[i] = entry_.input(storage.value->input).block;
    } else if (storage.kind == Storage::kKept) {
      STRIDA_ASSIGN(blocks_[i], engine_.memory.Allocate(storage.reach.Now() * SizeOf(storage.value.type())));
    } else if (storage.kind == Storage::kLiteral) {
      STRIDA_TRY(BindLiteral(i));
    }
    if (blocks_[i]) slots_[i] = blocks_[i]->binding;
  }
  for (const auto& [storage, block] : kept_constants_) blocks_[storage] = block;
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
  auto join = entry_.selections().begin();
  for (size_t i = 0; i < schedule_.joins.size(); ++i) {
    const Clock::time_point start = engine_.profiling ? Clock::now() : Clock::time_point();
    const Task& task = schedule_.joins[i];
    while (join->result != task.result) ++join;  // Those that nothing reads have no task.
    const RuntimeArray& array = *scope_.frame[join->indices.array].array;
    Layout to = task.outputs[0].view.Now();
    const int64_t stride = to.strides[join->place];
    if (join->new_axis) to.strides.Erase(join->place);

    engine_.copier.Begin(slots_[task.outputs[0].storage]);
    for (const int64_t index : join->positions) {
      to.sizes = array[index].layout.sizes;
      engine_.copier.Add(array[index], to);
      to.offset += join->new_axis ? stride : stride * to.sizes[join->place];
    }
    if (engine_.profiling) join_seconds_[i] += std::chrono::duration<double>(Clock::now() - start).count();
    STRIDA_TRY(engine_.copier.Run(std::span(join_seconds_).subspan(i, engine_.profiling ? 1 : 0)));
  }
  return {};
}

}  // namespace strida
