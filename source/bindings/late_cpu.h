#pragma once

#include "program/host_backend.h"

namespace strida {

// The CPU backend for work that may never come, or be small: a GPU's fallback, and tensors. Its threads start with the
// first step that is large enough to share.
class LateCpu final : public HostBackend {
 public:
  static Result<std::shared_ptr<LateCpu>> Make(int threads);
  LateCpu(std::shared_ptr<Backend> serial, int threads) : serial_(std::move(serial)), threads_(threads) {}

  std::string name() const override { return serial_->name(); }
  BackendLimits limits() const override { return serial_->limits(); }
  UnitStrides Needs(const Primitive& primitive, int rank) const override { return serial_->Needs(primitive, rank); }
  bool Accepts(const Step& step) const override { return serial_->Accepts(step); }
  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override;
  void Trim() override;
  void Forget() override;

  int threads() const;
  // These two need all that it has prepared to be gone.
  void SetThreads(int threads);
  // In the child of a fork, whose threads do not exist and so cannot be stopped.
  void AbandonThreads();

 private:
  std::shared_ptr<Backend> serial_;
  std::unique_ptr<std::shared_ptr<Backend>> threaded_;
  int threads_;
};

}  // namespace strida
