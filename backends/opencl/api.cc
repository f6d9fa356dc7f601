#include "opencl/api.h"

#include "gpu/library.h"

namespace strida::opencl {
namespace {

constexpr const char* kLibraries[] = {
#if defined(__ANDROID__)
#if defined(__LP64__)
#define STRIDA_LIB "lib64"
#else
#define STRIDA_LIB "lib"
#endif
    "libOpenCL.so",
    "libOpenCL-pixel.so",
    "libOpenCL-car.so",
    "libGLES_mali.so",
    "libmali.so",
    "libPVROCL.so",
    "/system/vendor/" STRIDA_LIB "/libOpenCL.so",
    "/system/" STRIDA_LIB "/libOpenCL.so",
    "/system/vendor/" STRIDA_LIB "/egl/libGLES_mali.so",
    "/system/" STRIDA_LIB "/egl/libGLES_mali.so",
#elif defined(__APPLE__)
    "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#else
    "libOpenCL.so.1",
    "libOpenCL.so",
#endif
};

// The libraries of Pixel phones and of cars have to be switched on, and hand out their functions themselves.
gpu::SymbolFinder Unwrap(const gpu::SymbolFinder& find) {
  const auto enable = reinterpret_cast<void (*)()>(find("enableOpenCL"));
  const auto load = reinterpret_cast<void* (*)(const char*)>(find("loadOpenCLPointer"));
  if (enable == nullptr || load == nullptr) return find;
  enable();
  return load;
}

Status Bind(const gpu::SymbolFinder& find, Api& api) {
#define STRIDA_BIND(name) STRIDA_TRY(gpu::BindSymbol(find, #name, api.name));
  STRIDA_OPENCL_FUNCTIONS(STRIDA_BIND)
#undef STRIDA_BIND
  return {};
}

}  // namespace

Result<Api> LoadApi() {
  Api api;
  STRIDA_TRY(gpu::LoadLibrary(
      {.api = "OpenCL", .variable = "STRIDA_OPENCL_LIBRARY", .names = kLibraries, .advice = kInstallAdvice},
      [&](const gpu::SymbolFinder& find) { return Bind(Unwrap(find), api); }));
  return api;
}

std::string ErrorName(cl_int error) {
  switch (error) {
#define STRIDA_NAME(name) \
  case name:              \
    return #name
    STRIDA_NAME(CL_BUILD_PROGRAM_FAILURE);
    STRIDA_NAME(CL_DEVICE_NOT_AVAILABLE);
    STRIDA_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    STRIDA_NAME(CL_INVALID_BUFFER_SIZE);
    STRIDA_NAME(CL_INVALID_COMMAND_QUEUE);
    STRIDA_NAME(CL_INVALID_CONTEXT);
    STRIDA_NAME(CL_INVALID_WORK_GROUP_SIZE);
    STRIDA_NAME(CL_MAP_FAILURE);
    STRIDA_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    STRIDA_NAME(CL_OUT_OF_HOST_MEMORY);
    STRIDA_NAME(CL_OUT_OF_RESOURCES);
#undef STRIDA_NAME
    default:
      return Format("OpenCL error {}", error);
  }
}

}  // namespace strida::opencl
