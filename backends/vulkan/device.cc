#include "vulkan/device.h"

#include "vulkan/command_list.h"
#include "vulkan/memory.h"
#include "vulkan/pipeline.h"

namespace strida::vulkan {
namespace {

class Device final : public gpu::Device {
 public:
  Device(const Api& api, const Physical& physical) : context_(api, physical), allocator_(context_) {}

  Status Open() { return context_.Open(); }

  const gpu::DeviceInfo& info() const override { return context_.physical().info; }
  bool lost() const override { return context_.lost(); }

  Result<std::unique_ptr<Buffer>> Allocate(size_t size_bytes) override {
    return allocator_.Allocate(size_bytes, Usage::kDevice);
  }
  Result<std::unique_ptr<Buffer>> AllocateStaging(size_t size_bytes) override {
    return allocator_.Allocate(size_bytes, Usage::kStaging);
  }
  Result<std::unique_ptr<gpu::Pipeline>> Compile(const gpu::Shader& shader,
                                                 std::span<const std::byte> binary) override {
    return Pipeline::Make(context_, shader, binary);
  }
  Result<std::unique_ptr<gpu::Queue>> NewQueue() override { return MakeQueue(context_, allocator_); }

 private:
  Context context_;
  Allocator allocator_;
};

}  // namespace

Result<std::unique_ptr<gpu::Device>> OpenDevice(const Api& api, const Physical& physical) {
  auto device = std::make_unique<Device>(api, physical);
  STRIDA_TRY(device->Open());
  return device;
}

}  // namespace strida::vulkan
