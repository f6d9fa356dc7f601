#include "runtime/step_list.h"

#include <algorithm>

namespace strida {
namespace {

// A run can be stopped between batches.
constexpr int kMaxBatchSteps = 16;

// Operands are numbered with the inputs first.
template <typename StepOrConstStep>
auto& OperandOf(StepOrConstStep& step, size_t i) {
  return i < step.inputs.size() ? step.inputs[i] : step.outputs[i - step.inputs.size()];
}

size_t OperandCount(const Step& step) { return step.inputs.size() + step.outputs.size(); }

}  // namespace

int64_t BytesCopied(const Step& step) {
  if (!std::holds_alternative<Raster>(step.primitive)) return 0;
  int64_t bytes = 0;
  for (const Operand& output : step.outputs) bytes += output.layout.count() * SizeOf(output.type);
  return bytes;
}

Status StepList::Prepare(const Graph& graph, std::span<const Task> tasks, std::span<const Storage> storages,
                         std::span<const std::shared_ptr<Buffer>> constants) {
  // Patches point into the steps, so nothing here may be reallocated.
  steps_.reserve(tasks.size());
  seconds_.resize(tasks.size());
  for (const Task& task : tasks) {
    Step& step = steps_.emplace_back();
    step.primitive = task.primitive;
    step.label = task.nodes[0] >= 0 ? ToString(graph.nodes[task.nodes[0]]) : "a copy";
    step.inputs.resize(task.inputs.size());
    step.outputs.resize(task.outputs.size());
    for (size_t i = 0; i < OperandCount(step); ++i) {
      const auto& [storage, view] = OperandOf(task, i);
      Operand& operand = OperandOf(step, i);
      operand = {storages[storage].value.type(), view.Now(), constants[storage] ? -1 : storage, constants[storage]};
      step.varies = step.varies || view.varies();
      if (view.offset.varies()) patches_.push_back({&operand.layout.offset, view.offset});
      for (int a = 0; a < view.rank(); ++a) {
        if (view.sizes[a].varies()) patches_.push_back({&operand.layout.sizes[a], view.sizes[a]});
      }
    }

    const bool fallback = !engine_.backend.Accepts(step);
    if (fallback || batches_.empty() || batches_.back().fallback || batches_.back().count == kMaxBatchSteps) {
      batches_.push_back({.first = static_cast<int>(steps_.size()) - 1, .fallback = fallback});
    }
    ++batches_.back().count;
  }
  for (Batch& batch : batches_) STRIDA_TRY(PrepareBatch(batch));
  return {};
}

Status StepList::PrepareBatch(Batch& batch) {
  std::span<const Step> steps = std::span(steps_).subspan(batch.first, batch.count);
  Backend* backend = &engine_.backend;
  if (batch.fallback) backend = engine_.options.fallbacks.empty() ? nullptr : engine_.options.fallbacks.back().get();
  if (backend == nullptr) {
    return Unsupported("{}: the {} backend cannot run this {}; use another backend", steps[0].label,
                       engine_.backend.name(), PrimitiveName(steps[0].primitive));
  }
  if (batch.fallback && !engine_.backend.limits().host_memory) {
    batch.staged = std::make_unique<Step>(steps[0]);
    batch.staged->varies = true;
    for (size_t i = 0; i < OperandCount(steps[0]); ++i) {
      Operand& operand = OperandOf(*batch.staged, i);
      if (!operand.constant) operand.slot = static_cast<int>(i);
    }
    steps = {batch.staged.get(), 1};
  }
  STRIDA_ASSIGN(batch.executable, backend->Prepare(steps));
  return {};
}

Status StepList::Run(std::span<const Binding> slots) {
  for (const Patch& patch : patches_) *patch.number = patch.extent.Now();
  for (const Batch& batch : batches_) {
    if (batch.first > 0) STRIDA_TRY(engine_.interrupt.Check());
    const auto times = engine_.profiling ? seconds().subspan(batch.first, batch.count) : std::span<double>();
    STRIDA_TRY(batch.staged ? RunStaged(batch, slots, times) : batch.executable->Run(slots, times));
  }
  engine_.counters.dispatches += std::ssize(steps_);
  for (const Step& step : steps_) engine_.counters.bytes_copied += BytesCopied(step);
  return {};
}

Status StepList::RunStaged(const Batch& batch, std::span<const Binding> slots, std::span<double> seconds) {
  const Step& step = steps_[batch.first];
  const size_t count = OperandCount(step);
  staging_.resize(std::max(staging_.size(), count));
  staged_slots_.resize(count);
  const auto on_device = [&](const Operand& operand) {
    const Binding& slot = slots[operand.slot];
    return Binding{slot.buffer, slot.offset_bytes + operand.layout.begin() * SizeOf(operand.type)};
  };
  const auto size_bytes = [](const Operand& operand) {
    return static_cast<size_t>(operand.layout.end() - operand.layout.begin()) * SizeOf(operand.type);
  };

  // Outputs are downloaded too, since the gaps in a layout can hold other tensors.
  for (size_t i = 0; i < count; ++i) {
    const Operand& operand = OperandOf(step, i);
    Layout& layout = OperandOf(*batch.staged, i).layout = operand.layout;
    if (operand.constant) continue;
    layout.offset -= layout.begin();
    if (!staging_[i] || staging_[i]->size() < size_bytes(operand)) {
      STRIDA_ASSIGN(staging_[i], AllocateHost(size_bytes(operand)));
    }
    staged_slots_[i] = {staging_[i].get(), 0};
    STRIDA_TRY(engine_.backend.Download(on_device(operand), {staging_[i]->host(), size_bytes(operand)}));
  }
  STRIDA_TRY(batch.executable->Run(staged_slots_, seconds));
  const Operand& output = step.outputs[0];
  return engine_.backend.Upload({staging_[step.inputs.size()]->host(), size_bytes(output)}, on_device(output));
}

const StepList::Batch& StepList::BatchOf(int step) const {
  return *std::partition_point(batches_.begin(), batches_.end(),
                               [&](const Batch& batch) { return batch.first + batch.count <= step; });
}

std::string StepList::KernelName(int step) const {
  const Batch& batch = BatchOf(step);
  return batch.executable->KernelName(step - batch.first);
}

}  // namespace strida
