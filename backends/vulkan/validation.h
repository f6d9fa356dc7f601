#pragma once

#include "gpu/library.h"
#include "vulkan/api.h"

// With STRIDA_VULKAN_VALIDATE=1, the Khronos layer checks every call and all synchronisation. A warning or an error is
// printed and fails the next call of the driver. Since there may be no such call, it also fails the process at its
// exit.
namespace strida::vulkan {

bool WantsValidation();

void AddValidation(VkInstanceCreateInfo& info, std::vector<const char*>& extensions);
Status ListenToValidation(VkInstance instance, const gpu::SymbolFinder& find);

// The first message since the last call, as an error.
Status TakeValidationMessage();

}  // namespace strida::vulkan
