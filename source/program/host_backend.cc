#include "program/host_backend.h"

#include <algorithm>
#include <chrono>

namespace strida {

Status HostBackend::Upload(std::span<const std::byte> from, Binding to) {
  std::copy(from.begin(), from.end(), to.buffer->host() + to.offset_bytes);
  return {};
}

Status HostBackend::Download(Binding from, std::span<std::byte> to) {
  std::copy_n(from.buffer->host() + from.offset_bytes, to.size(), to.begin());
  return {};
}

Status HostExecutable::Run(std::span<const Binding> slots, std::span<double> seconds) {
  for (int i = 0; i < std::ssize(steps_); ++i) STRIDA_TRY(RunAndTime(i, slots, seconds));
  return {};
}

Status HostExecutable::RunAndTime(int step, std::span<const Binding> slots, std::span<double> seconds) {
  using Clock = std::chrono::steady_clock;
  const bool timed = !seconds.empty();
  const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
  const Status status = RunStep(step, slots);
  if (!status.ok()) return steps_[step].label.empty() ? status : status.In(steps_[step].label);
  if (timed) seconds[step] += std::chrono::duration<double>(Clock::now() - start).count();
  return {};
}

}  // namespace strida
