#include "vulkan/pipeline.h"

#include <cstring>

namespace strida::vulkan {
namespace {

Result<std::vector<uint32_t>> SpirvOf(const gpu::Shader& shader, FloatControls controls) {
  STRIDA_ASSIGN(const std::vector<uint32_t> words, EmbeddedFiles().ReadWords(Format("{}.spv", shader.name)));
  Result<std::vector<uint32_t>> linked = Link(words, shader.program, controls);
  if (!linked.ok()) return linked.status().In(Format("the shader '{}'", shader.name));
  return linked;
}

// A driver would ignore another's data without a word.
bool IsCacheOf(const VkPhysicalDeviceProperties& device, std::span<const std::byte> binary) {
  VkPipelineCacheHeaderVersionOne header{};
  if (binary.size() < sizeof(header)) return false;
  std::memcpy(&header, binary.data(), sizeof(header));
  return header.vendorID == device.vendorID && header.deviceID == device.deviceID &&
         std::memcmp(header.pipelineCacheUUID, device.pipelineCacheUUID, VK_UUID_SIZE) == 0;
}

}  // namespace

Result<std::unique_ptr<gpu::Pipeline>> Pipeline::Make(Context& context, const gpu::Shader& shader,
                                                      std::span<const std::byte> binary) {
  STRIDA_TRY(context.RequireAlive());
  STRIDA_ASSIGN(const std::vector<uint32_t> spirv, SpirvOf(shader, context.physical().float_controls));
  const std::string action = Format("compile the shader '{}'", shader.name);
  STRIDA_ASSIGN(const Owned<VkShaderModule> module,
                context.Create(context.vk().vkCreateShaderModule, context.vk().vkDestroyShaderModule,
                               {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                .codeSize = spirv.size() * sizeof(uint32_t),
                                .pCode = spirv.data()},
                               action));

  std::unique_ptr<Pipeline> pipeline(new Pipeline(context));
  pipeline->from_binary_ =
      IsCacheOf(context.physical().properties, binary) && pipeline->Build(*module, binary, action).ok();
  if (!pipeline->from_binary_) STRIDA_TRY(pipeline->Build(*module, {}, action));
  return pipeline;
}

Status Pipeline::Build(VkShaderModule module, std::span<const std::byte> binary, std::string_view action) {
  const Api& vk = context_.vk();
  STRIDA_ASSIGN(cache_, context_.Create(vk.vkCreatePipelineCache, vk.vkDestroyPipelineCache,
                                        {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                         .initialDataSize = binary.size(),
                                         .pInitialData = binary.data()},
                                        action));
  const int32_t params_mask = context_.physical().leaks_inlined_uniforms ? INT32_MIN : 0;
  const VkSpecializationMapEntry entry{.constantID = 0, .size = sizeof(params_mask)};
  const VkSpecializationInfo constants{
      .mapEntryCount = 1, .pMapEntries = &entry, .dataSize = sizeof(params_mask), .pData = &params_mask};
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                   .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                   .module = module,
                                                   .pName = "main",
                                                   .pSpecializationInfo = &constants},
                                         .layout = context_.pipeline_layout()};
  VkPipeline handle = VK_NULL_HANDLE;
  const VkResult result = vk.vkCreateComputePipelines(context_.device(), *cache_, 1, &info, nullptr, &handle);
  pipeline_ = {context_.device(), handle, vk.vkDestroyPipeline};
  return context_.Check(result, action);
}

Result<std::vector<std::byte>> Pipeline::Binary() const {
  const auto read = [&](size_t& size, void* data) {
    return context_.Check(context_.vk().vkGetPipelineCacheData(context_.device(), *cache_, &size, data),
                          "give a compiled program");
  };
  size_t size = 0;
  STRIDA_TRY(read(size, nullptr));
  std::vector<std::byte> binary(size);
  STRIDA_TRY(read(size, binary.data()));
  binary.resize(size);
  return binary;
}

}  // namespace strida::vulkan
