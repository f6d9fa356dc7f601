#pragma once

#include <vector>

#include "gpu/encoder.h"
#include "gpu/recording.h"

namespace strida::gpu {

// Steps on a device. Each run encodes them, which is cheap, and replays the driver's lists if the commands are the
// same as before. Sizes and offsets are in the table, so that most changes to them need no new recording.
class GpuExecutable final : public Executable {
 public:
  GpuExecutable(Context& context, std::span<const Step> steps)
      : context_(context), steps_(steps), states_(steps.size()), recording_(context.stream()) {}

  // Compiles the pipelines and uploads the constants.
  Status Prepare();

  Status Run(std::span<const Binding> slots, std::span<double> seconds) override;
  std::string KernelName(int step) const override;
  int dispatches() const override { return static_cast<int>(script_.commands.size()); }

 private:
  Status Encode(std::span<const Binding> slots);
  Status TryToEncode(std::span<const Binding> slots);
  bool IsBetterStreamed(bool timed) const;

  Context& context_;
  std::span<const Step> steps_;
  std::vector<StepState> states_;
  int lanes_ = 0;  // Of the pipelines in the states.
  Script script_;
  Recording recording_;
  std::vector<Command> streamed_commands_;  // The last run's, unless it was replayed.
};

}  // namespace strida::gpu
