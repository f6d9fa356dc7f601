#include "opencl/device.h"

#include "gpu/driver_errors.h"
#include "opencl/command_list.h"
#include "opencl/pipeline.h"

namespace strida::opencl {
namespace {

// The driver's own host memory, kept mapped. A device reaches it directly, where other memory takes a further copy.
class StagingBuffer final : public strida::Buffer {
 public:
  StagingBuffer(const Api& cl, cl_command_queue queue, Owned<cl_mem> memory, size_t size)
      : Buffer(nullptr, size), cl_(cl), queue_(queue), memory_(std::move(memory)) {}
  ~StagingBuffer() override {
    if (host_ == nullptr) return;
    cl_.clEnqueueUnmapMemObject(queue_, memory_.get(), host_, 0, nullptr, nullptr);
    cl_.clFinish(queue_);
  }

  cl_int Map() {
    cl_int error = CL_SUCCESS;
    host_ = static_cast<std::byte*>(cl_.clEnqueueMapBuffer(queue_, memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                                           0, size_, 0, nullptr, nullptr, &error));
    return error;
  }

 private:
  const Api& cl_;
  cl_command_queue queue_;
  Owned<cl_mem> memory_;
};

}  // namespace

Result<std::unique_ptr<gpu::Device>> Device::Open(const Api& cl, cl_platform_id platform, cl_device_id id,
                                                  const gpu::DeviceInfo& info) {
  std::unique_ptr<Device> device(new Device(cl, id, info));
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
                                              0};
  cl_int error = CL_SUCCESS;
  device->context_ = {cl.clCreateContext(properties, 1, &id, nullptr, nullptr, &error), cl.clReleaseContext};
  STRIDA_TRY(device->Check(error, "be opened"));
  STRIDA_ASSIGN(device->allocation_queue_, device->NewCommandQueue(0));
  return device;
}

Result<std::unique_ptr<strida::Buffer>> Device::Allocate(size_t size_bytes) {
  STRIDA_TRY(RequireAlive());
  STRIDA_TRY(gpu::CheckBufferSize(info_, size_bytes));
  cl_int error = CL_SUCCESS;
  Owned<cl_mem> memory(cl_.clCreateBuffer(context(), CL_MEM_READ_WRITE, size_bytes, nullptr, &error),
                       cl_.clReleaseMemObject);
  if (error == CL_SUCCESS) {
    // Many drivers allocate at the first use, which would fail in the middle of a run.
    const std::byte zero{};
    error = cl_.clEnqueueWriteBuffer(allocation_queue_.get(), memory.get(), CL_TRUE, size_bytes - 1, 1, &zero, 0,
                                     nullptr, nullptr);
  }
  // Even a blocking write may still be on its way, and would then land on what another queue puts there.
  if (error == CL_SUCCESS) error = cl_.clFinish(allocation_queue_.get());
  if (error != CL_SUCCESS) return Check(error, Format("allocate {} bytes", size_bytes));
  return std::make_unique<Buffer>(std::move(memory), size_bytes);
}

Result<std::unique_ptr<strida::Buffer>> Device::AllocateStaging(size_t size_bytes) {
  STRIDA_TRY(RequireAlive());
  cl_int error = CL_SUCCESS;
  Owned<cl_mem> memory(cl_.clCreateBuffer(context(), CL_MEM_ALLOC_HOST_PTR, size_bytes, nullptr, &error),
                       cl_.clReleaseMemObject);
  auto buffer = std::make_unique<StagingBuffer>(cl_, allocation_queue_.get(), std::move(memory), size_bytes);
  if (error == CL_SUCCESS) error = buffer->Map();
  if (error != CL_SUCCESS) return Check(error, Format("allocate {} bytes", size_bytes));
  return buffer;
}

Result<std::unique_ptr<gpu::Pipeline>> Device::Compile(const gpu::Shader& shader, std::span<const std::byte> binary) {
  STRIDA_TRY(RequireAlive());
  return Pipeline::Make(*this, shader, binary);
}

Result<std::unique_ptr<gpu::Queue>> Device::NewQueue() {
  STRIDA_TRY(RequireAlive());
  return MakeQueue(*this);
}

Result<Owned<cl_command_queue>> Device::NewCommandQueue(cl_command_queue_properties properties) {
  cl_int error = CL_SUCCESS;
  Owned<cl_command_queue> queue(cl_.clCreateCommandQueue(context(), id_, properties, &error),
                                cl_.clReleaseCommandQueue);
  STRIDA_TRY(Check(error, "make a queue"));
  return queue;
}

Status Device::Check(cl_int error, std::string_view action) const {
  switch (error) {
    case CL_SUCCESS:
      return {};
    case CL_INVALID_BUFFER_SIZE:
    case CL_MAP_FAILURE:
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_OUT_OF_RESOURCES:
      return gpu::DeviceOutOfMemory(info_, action, ErrorName(error));
    default:
      return gpu::DeviceFailed(info_, action, ErrorName(error));
  }
}

Status Device::Lose(cl_int error) {
  lost_ = true;
  return gpu::DeviceLost(info_, ErrorName(error));
}

Status Device::RequireAlive() const { return lost_ ? gpu::DeviceLost(info_, "in an earlier call") : Status(); }

}  // namespace strida::opencl
