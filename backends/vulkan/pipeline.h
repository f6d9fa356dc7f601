#pragma once

#include "gpu/embedded.h"
#include "vulkan/context.h"

namespace strida::vulkan {

// NAME.spv for each shader.
gpu::Embedded EmbeddedFiles();

// Its binary is the data of a VkPipelineCache that holds nothing else.
class Pipeline final : public gpu::Pipeline {
 public:
  static Result<std::unique_ptr<gpu::Pipeline>> Make(Context& context, const gpu::Shader& shader,
                                                     std::span<const std::byte> binary);

  Result<std::vector<std::byte>> Binary() const override;
  // Whether the driver took the binary. Vulkan 1.1 does not tell how much work that saved it.
  bool from_binary() const override { return from_binary_; }

  VkPipeline handle() const { return *pipeline_; }

 private:
  explicit Pipeline(Context& context) : context_(context) {}

  Status Build(VkShaderModule module, std::span<const std::byte> binary, std::string_view action);

  Context& context_;
  Owned<VkPipelineCache> cache_;
  Owned<VkPipeline> pipeline_;
  bool from_binary_ = false;
};

}  // namespace strida::vulkan
