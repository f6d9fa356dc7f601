#pragma once

#include <string>

#include "gpu/embedded.h"
#include "gpu/shader.h"

namespace strida::opencl {

// The shaders, what they include, prelude.cl and entry.cl.
gpu::Embedded EmbeddedFiles();

// The whole program in OpenCL C. Its kernel is Entry.
Result<std::string> SourceOf(const gpu::Shader& shader);

}  // namespace strida::opencl
