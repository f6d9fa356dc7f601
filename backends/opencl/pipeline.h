#pragma once

#include "opencl/device.h"

namespace strida::opencl {

class Pipeline final : public gpu::Pipeline {
 public:
  static Result<std::unique_ptr<gpu::Pipeline>> Make(const Device& device, const gpu::Shader& shader,
                                                     std::span<const std::byte> binary);

  Result<std::vector<std::byte>> Binary() const override;
  bool from_binary() const override { return from_binary_; }

  cl_program program() const { return program_.get(); }
  size_t lanes() const { return lanes_; }
  // A kernel holds its arguments, so threads cannot share one.
  Result<Owned<cl_kernel>> NewKernel() const;

 private:
  Pipeline(const Device& device, const gpu::Shader& shader)
      : device_(device), name_(shader.name), lanes_(shader.lanes) {}

  Status Load(std::span<const std::byte> binary);
  Status Compile(const std::string& source);
  Status Build();

  const Device& device_;
  std::string name_;
  size_t lanes_;
  bool from_binary_ = false;
  Owned<cl_program> program_{nullptr, nullptr};
};

}  // namespace strida::opencl
