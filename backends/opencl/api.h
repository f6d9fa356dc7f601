#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>

#include "core/status.h"

// clang-format off
#define STRIDA_OPENCL_FUNCTIONS(X) \
  X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext) X(clCreateKernel) \
  X(clCreateProgramWithBinary) X(clCreateProgramWithSource) X(clEnqueueCopyBuffer) X(clEnqueueMapBuffer) \
  X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) \
  X(clFinish) X(clFlush) X(clGetDeviceIDs) X(clGetDeviceInfo) \
  X(clGetEventProfilingInfo) X(clGetKernelWorkGroupInfo) X(clGetPlatformIDs) X(clGetPlatformInfo) \
  X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseCommandQueue) X(clReleaseContext) X(clReleaseEvent) \
  X(clReleaseKernel) X(clReleaseMemObject) X(clReleaseProgram) X(clSetKernelArg) X(clWaitForEvents)
// clang-format on

namespace strida::opencl {

inline constexpr std::string_view kInstallAdvice =
    "install your GPU's OpenCL driver (on Debian or Ubuntu, ocl-icd-libopencl1 with pocl-opencl-icd needs no GPU), or "
    "use the cpu backend";

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define STRIDA_DECLARE(name) decltype(&::name) name = nullptr;
  STRIDA_OPENCL_FUNCTIONS(STRIDA_DECLARE)
#undef STRIDA_DECLARE
};

Result<Api> LoadApi();

std::string ErrorName(cl_int error);

// An object, and the function that releases it.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;

// Asks a clGet...Info function for a string, which is empty on failure.
template <typename Query, typename... Args>
std::string QueryText(Query query, Args... args) {
  size_t size = 0;
  if (query(args..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(args..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.erase(text.find_last_not_of(std::string_view("\0 \n", 3)) + 1);
  return text;
}

}  // namespace strida::opencl
