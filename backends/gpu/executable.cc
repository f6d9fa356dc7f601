#include "gpu/executable.h"

#include "gpu/kernels.h"
#include "gpu/map.h"

namespace strida::gpu {

Status GpuExecutable::Prepare() {
  // Such an output could never be bound, and its commands alone might fill the host's memory.
  for (const Step& step : steps_) {
    for (const Operand& output : step.outputs) {
      const uint64_t size_bytes = output.layout.count() * SizeOf(output.type);
      if (size_bytes <= context_.limits().buffer_bytes) continue;
      return OutOfMemory(
          "{}: its result of {} bytes exceeds the device's largest buffer of {}; use smaller inputs or the cpu backend",
          step.label, size_bytes, context_.limits().buffer_bytes);
    }
  }
  return Encode({});
}

Status GpuExecutable::Encode(std::span<const Binding> slots) {
  Status status = TryToEncode(slots);
  while (!status.ok() && status.code() == ErrorCode::kUnsupported && context_.HalveLanes()) status = TryToEncode(slots);
  return status;
}

Status GpuExecutable::TryToEncode(std::span<const Binding> slots) {
  if (lanes_ != context_.limits().lanes) {
    for (StepState& state : states_) state.pipeline = nullptr;
    // Whether a plan has a raster, and of which kind, depends on shapes, and a new shape should compile nothing.
    for (const std::string_view shader : {"copy", "transpose"}) STRIDA_TRY(context_.FindPipeline(shader).status());
    lanes_ = context_.limits().lanes;
  }
  script_.Clear();
  for (int i = 0; i < std::ssize(steps_); ++i) {
    const Step& step = steps_[i];
    Encoder encoder(context_, slots, script_, i, states_[i]);
    std::visit([&](const auto& primitive) { gpu::Encode(encoder, step, primitive); }, step.primitive);
    EncodeEpiloguePass(encoder, step);
    if (!encoder.status().ok()) return step.label.empty() ? encoder.status() : encoder.status().In(step.label);
  }
  return {};
}

// The passes of a loop differ in their tables, and each would wait for the one before to leave the recording. They go
// into the stream instead, many to a submission. A run that is the same as the last one has settled, and is recorded.
bool GpuExecutable::IsBetterStreamed(bool timed) const {
  if (timed || !script_.checks.empty() || script_.work() > context_.stream().submission_work()) return false;
  if (recording_.Has(script_, timed)) return recording_.IsBusy();
  return recording_.IsBusy() || (!recording_.empty() && script_.commands != streamed_commands_);
}

Status GpuExecutable::Run(std::span<const Binding> slots, std::span<double> seconds) {
  STRIDA_TRY(Encode(slots));
  if (script_.commands.empty()) return {};
  const bool timed = !seconds.empty();
  if (IsBetterStreamed(timed)) {
    streamed_commands_ = script_.commands;
    return context_.stream().Append(script_);
  }
  streamed_commands_.clear();
  if (!recording_.Has(script_, timed)) {
    STRIDA_TRY(recording_.Record(script_, timed));
    ++context_.mutable_counters().recordings;
  }
  STRIDA_TRY(recording_.Replay(script_, steps_));
  return timed ? recording_.AddSeconds(script_, seconds) : Status();
}

std::string GpuExecutable::KernelName(int step) const {
  return Format("{} {}", context_.options().name, states_[step].kernel);
}

}  // namespace strida::gpu
