#pragma once

#include "program/backend.h"

// What the backends that compute on the host share.
namespace strida {

// Where address 0 of the operand's layout is in this run. The layout's offset is not applied.
inline std::byte* HostBase(const Operand& operand, std::span<const Binding> slots) {
  if (operand.constant) return operand.constant->host();
  const Binding& binding = slots[operand.slot];
  return binding.buffer->host() + binding.offset_bytes;
}

// A backend whose buffers are host buffers.
class HostBackend : public Backend {
 public:
  BackendLimits limits() const override { return {}; }
  Result<std::shared_ptr<Buffer>> Allocate(size_t size_bytes) final { return AllocateHost(size_bytes); }
  Status Upload(std::span<const std::byte> from, Binding to) final;
  Status Download(Binding from, std::span<std::byte> to) final;
};

// Runs steps one after another, times them, and puts a step's label in front of its error.
class HostExecutable : public Executable {
 public:
  explicit HostExecutable(std::span<const Step> steps) : steps_(steps) {}

  Status Run(std::span<const Binding> slots, std::span<double> seconds) override;
  int dispatches() const final { return static_cast<int>(steps_.size()); }

 protected:
  std::span<const Step> steps() const { return steps_; }
  Status RunAndTime(int step, std::span<const Binding> slots, std::span<double> seconds);

 private:
  virtual Status RunStep(int step, std::span<const Binding> slots) = 0;

  std::span<const Step> steps_;
};

}  // namespace strida
