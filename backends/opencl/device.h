#pragma once

#include <atomic>

#include "gpu/driver.h"
#include "opencl/api.h"

namespace strida::opencl {

class Buffer final : public strida::Buffer {
 public:
  Buffer(Owned<cl_mem> memory, size_t size) : strida::Buffer(nullptr, size), memory_(std::move(memory)) {}

  cl_mem memory() const { return memory_.get(); }

 private:
  Owned<cl_mem> memory_;
};

class Device final : public gpu::Device {
 public:
  static Result<std::unique_ptr<gpu::Device>> Open(const Api& cl, cl_platform_id platform, cl_device_id id,
                                                   const gpu::DeviceInfo& info);

  const gpu::DeviceInfo& info() const override { return info_; }
  bool lost() const override { return lost_; }
  Result<std::unique_ptr<strida::Buffer>> Allocate(size_t size_bytes) override;
  Result<std::unique_ptr<strida::Buffer>> AllocateStaging(size_t size_bytes) override;
  Result<std::unique_ptr<gpu::Pipeline>> Compile(const gpu::Shader& shader, std::span<const std::byte> binary) override;
  Result<std::unique_ptr<gpu::Queue>> NewQueue() override;

  const Api& cl() const { return cl_; }
  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }
  Result<Owned<cl_command_queue>> NewCommandQueue(cl_command_queue_properties properties);

  // The error for what a call returned. `action` is such as "make a queue".
  Status Check(cl_int error, std::string_view action) const;
  // OpenCL has no word for a lost device, but after a command has failed, nothing in its context can be trusted.
  Status Lose(cl_int error);
  Status RequireAlive() const;

 private:
  Device(const Api& cl, cl_device_id id, gpu::DeviceInfo info) : cl_(cl), id_(id), info_(std::move(info)) {}

  const Api& cl_;
  cl_device_id id_;
  gpu::DeviceInfo info_;
  std::atomic<bool> lost_ = false;
  Owned<cl_context> context_{nullptr, nullptr};
  Owned<cl_command_queue> allocation_queue_{nullptr, nullptr};
};

}  // namespace strida::opencl
