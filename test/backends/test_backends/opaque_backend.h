#pragma once

#include <memory>
#include <string>
#include <vector>

#include "program/backend.h"

namespace strida {

struct OpaqueOptions {
  size_t max_buffer_bytes = SIZE_MAX;
  int max_map_inputs = MapProgram::kMaxInputs;
  std::vector<std::string> declined;  // By PrimitiveName.
  bool attention = true;
};

// Stands in for a GPU: the host cannot address its memory, and its convolution needs channels last. It runs the
// reference kernels, and returns an error for whatever its caller does against the contract in program/backend.h.
class OpaqueBackend : public Backend {
 public:
  static constexpr size_t kAlignmentBytes = 256;
  static constexpr std::byte kPoison{0xFF};  // Fills fresh memory. It is NaN in each float type.

  explicit OpaqueBackend(OpaqueOptions options = {});

  std::string name() const override { return "opaque"; }
  BackendLimits limits() const override;
  Result<std::shared_ptr<Buffer>> Allocate(size_t size_bytes) override;
  Status Upload(std::span<const std::byte> from, Binding to) override;
  Status Download(Binding from, std::span<std::byte> to) override;
  Status Finish() override;
  DeviceCounters counters() const override { return counters_; }
  UnitStrides Needs(const Primitive& primitive, int rank) const override;
  bool Accepts(const Step& step) const override;
  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override;

  // How many transfers have been made.
  int uploads() const { return uploads_; }
  int downloads() const { return downloads_; }
  // How many slots the executable that ran last was given.
  size_t last_slot_count() const { return last_slot_count_; }
  // Makes the next Finish give an error, as a device does that fails while the host goes on.
  void FailLater(Status error) { late_error_ = std::move(error); }

 private:
  OpaqueOptions options_;
  std::shared_ptr<Backend> reference_;
  int uploads_ = 0;
  int downloads_ = 0;
  size_t last_slot_count_ = 0;
  DeviceCounters counters_;
  Status late_error_;
};

}  // namespace strida
