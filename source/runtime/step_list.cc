#include "runtime/step_list.h"

#include <algorithm>
#include <set>

#include "core/log.h"
#include "plan/locator.h"
#include "program/work.h"

namespace strida {
namespace {

// A run can be stopped between batches.
constexpr int kMaxBatchSteps = 16;
constexpr int64_t kMaxShapeElements = 64;
// A step cannot be stopped, and one that reads a broadcast could last for years in no memory at all.
constexpr double kMaxStepWork = 0x1p38;
// What it takes to start a plan or a step, so that an endless loop of nothing is work too.
constexpr double kStartingWork = 256;

// Operands are numbered with the inputs first.
template <typename StepOrConstStep>
auto& OperandOf(StepOrConstStep& step, size_t i) {
  return i < step.inputs.size() ? step.inputs[i] : step.outputs[i - step.inputs.size()];
}

size_t OperandCount(const Step& step) { return step.inputs.size() + step.outputs.size(); }

// Which tasks are shape arithmetic: a few numbers that follow from sizes and constants alone.
std::vector<bool> FindShapeArithmetic(std::span<const Task> tasks, std::span<const Storage> storages) {
  std::vector<bool> from_data(storages.size());
  std::vector<bool> written(storages.size());
  const auto from_sizes = [&](const Place& place) {
    const Storage& storage = storages[place.storage];
    // Weights are data, and so is an element of a table that a symbol picks.
    if (storage.kind == Storage::kConstant || storage.kind == Storage::kFixed) {
      return ElementCount(storage.value.shape()) <= kMaxShapeElements && !place.view.varies();
    }
    return storage.kind == Storage::kLiteral || (written[place.storage] && !from_data[place.storage]);
  };
  std::vector<bool> found;
  for (const Task& task : tasks) {
    const int output = task.outputs[0].storage;
    found.push_back(storages[output].elements <= kMaxShapeElements &&
                    std::all_of(task.inputs.begin(), task.inputs.end(), from_sizes));
    written[output] = true;
    if (!found.back() || storages[output].kind == Storage::kInput) from_data[output] = true;
  }
  return found;
}

// The layouts were picked for the session's own backend.
bool MeetsNeeds(const Backend& backend, const Task& task) {
  const View& output = task.outputs[0].view;
  const UnitStrides needs = backend.Needs(task.primitive, output.rank());
  return HasUnitStride(output, needs.output) &&
         (task.inputs.empty() || HasUnitStride(task.inputs[0].view, needs.input));
}

// Such as "map of float32, float64 on [2, 3]".
std::string DescribeWork(const Step& step) {
  std::set<DType> types;
  for (size_t i = 0; i < OperandCount(step); ++i) types.insert(OperandOf(step, i).type);
  const auto* map = std::get_if<Map>(&step.primitive);
  if (const MapProgram* program = map != nullptr ? &map->program : EpilogueOf(step.primitive)) {
    for (const Instruction& instruction : program->code) types.insert(instruction.type);
  }
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const DType type : types) names.push_back(Format("{}", type));
  return Format("{} of {} on {}", PrimitiveName(step.primitive), Join(names), step.inputs[0].layout.sizes);
}

// A staged operand's copy starts at its first address.
void StageLayouts(const Step& step, Step& staged) {
  for (size_t i = 0; i < OperandCount(step); ++i) {
    Operand& operand = OperandOf(staged, i);
    operand.layout = OperandOf(step, i).layout;
    if (operand.constant) continue;
    operand.slot = static_cast<int>(i);
    operand.layout.offset -= operand.layout.begin();
  }
}

}  // namespace

StepList::StepList(Engine& engine, Kind kind) : engine_(engine), kind_(kind), home_(&engine.backend) {
  const auto& fallbacks = engine.options.fallbacks;
  if (kind == kPrologue && !home_->limits().host_memory && !fallbacks.empty()) home_ = fallbacks[0].get();
}

Status StepList::Prepare(const Graph& graph, std::span<const Task> tasks, std::span<const Storage> storages,
                         std::span<const std::shared_ptr<Buffer>> constants) {
  // Patches point into the steps, so nothing here may be reallocated.
  steps_.reserve(tasks.size());
  seconds_.resize(tasks.size());
  const std::vector<bool> on_shapes = FindShapeArithmetic(tasks, storages);
  const bool on_device = !home_->limits().host_memory;
  for (const Task& task : tasks) {
    const auto number = static_cast<int>(steps_.size());
    Step& step = steps_.emplace_back();
    step.primitive = task.primitive;
    step.piped = task.piped;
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

    const double work = Work(step);
    if (work > kMaxStepWork) {
      return Unsupported(
          "{}: this {} is beyond the limit for one step, of 2^38 elements or 2^46 operations; use smaller inputs",
          step.label, DescribeWork(step));
    }
    work_ += work + kStartingWork;

    const bool host_may_run = kind_ == kPrologue || on_shapes[number];
    STRIDA_ASSIGN(Backend* const backend, Choose(task, step, engine_.options.strict && !host_may_run));
    if (backend != home_ || batches_.empty() || batches_.back().backend != home_ ||
        (batches_.back().count >= kMaxBatchSteps && !tasks[number - 1].piped)) {
      batches_.push_back({.first = number, .backend = backend, .fallback = backend != home_ && !host_may_run});
    }
    if (backend != home_ && on_device) batches_.back().staged = std::make_unique<Step>(step);
    ++batches_.back().count;
  }
  for (Batch& batch : batches_) STRIDA_TRY(PrepareBatch(batch));
  return {};
}

Result<Backend*> StepList::Choose(const Task& task, const Step& step, bool strict) const {
  if (home_->Accepts(step) && (home_ == &engine_.backend || MeetsNeeds(*home_, task))) return home_;
  if (strict) {
    return Unsupported(
        "{}: the {} backend cannot run this {}, for its type or its size, and the session is strict; turn strict off "
        "to let it fall back, or see docs/gpu.md for what a device can run",
        step.label, engine_.backend.name(), DescribeWork(step));
  }
  for (const std::shared_ptr<Backend>& fallback : engine_.options.fallbacks) {
    if (!fallback->Accepts(step) || !MeetsNeeds(*fallback, task)) continue;
    if (kind_ != kPrologue) {
      Log(LogLevel::kWarning, "{}: the {} backend cannot run this {}, so the {} backend does", step.label,
          engine_.backend.name(), DescribeWork(step), fallback->name());
    }
    return fallback.get();
  }
  return Unsupported("{}: the {} backend cannot run this {}; use another backend", step.label, engine_.backend.name(),
                     DescribeWork(step));
}

Status StepList::PrepareBatch(Batch& batch) {
  std::span<const Step> steps = std::span(steps_).subspan(batch.first, batch.count);
  if (batch.staged) {
    StageLayouts(steps[0], *batch.staged);
    steps = {batch.staged.get(), 1};
  }
  STRIDA_ASSIGN(batch.executable, batch.backend->Prepare(steps));
  return {};
}

Status StepList::Run(std::span<const Binding> slots) {
  STRIDA_TRY(engine_.interrupt.Spend(work_ + kStartingWork));
  for (const Patch& patch : patches_) *patch.number = patch.extent.Now();
  for (const Batch& batch : batches_) {
    if (batch.first > 0) STRIDA_TRY(engine_.interrupt.Check());
    const auto times = engine_.profiling ? seconds().subspan(batch.first, batch.count) : std::span<double>();
    STRIDA_TRY(batch.staged ? RunStaged(batch, slots, times) : batch.executable->Run(slots, times));
    engine_.counters.dispatches += batch.executable->dispatches();
  }
  for (const Step& step : steps_) {
    engine_.counters.bytes_copied += BytesCopied(step);
    engine_.counters.bytes_filled += BytesFilled(step);
  }
  return {};
}

Status StepList::RunStaged(const Batch& batch, std::span<const Binding> slots, std::span<double> seconds) {
  const Step& step = steps_[batch.first];
  const size_t count = OperandCount(step);
  staging_.resize(std::max(staging_.size(), count));
  staged_slots_.resize(count);
  const auto on_device = [&](const Operand& operand) {
    const Binding& slot = slots[operand.slot];
    return Binding{slot.buffer, slot.offset_bytes + static_cast<size_t>(operand.layout.begin()) * SizeOf(operand.type)};
  };
  const auto size_bytes = [](const Operand& operand) {
    return static_cast<size_t>(operand.layout.end() - operand.layout.begin()) * SizeOf(operand.type);
  };

  if (step.varies) StageLayouts(step, *batch.staged);
  for (size_t i = 0; i < count; ++i) {
    const Operand& operand = OperandOf(step, i);
    if (operand.constant) continue;
    if (!staging_[i] || staging_[i]->size() < size_bytes(operand)) {
      STRIDA_ASSIGN(staging_[i], AllocateHost(size_bytes(operand)));
    }
    staged_slots_[i] = {staging_[i].get(), 0};
    // An output with gaps is downloaded too, since they can hold other tensors.
    const Layout& layout = operand.layout;
    if (i >= step.inputs.size() && layout.end() - layout.begin() == layout.count()) continue;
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
