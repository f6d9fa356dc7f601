#include "opencl/pipeline.h"

#include "gpu/driver_errors.h"
#include "opencl/source.h"

namespace strida::opencl {
namespace {

// Literals are floats, as in GLSL. Without -w, some drivers count their warnings on stderr.
constexpr const char* kBuildOptions = "-cl-std=CL1.2 -cl-single-precision-constant -w";

}  // namespace

Result<std::unique_ptr<gpu::Pipeline>> Pipeline::Make(const Device& device, const gpu::Shader& shader,
                                                      std::span<const std::byte> binary) {
  std::unique_ptr<Pipeline> pipeline(new Pipeline(device, shader));
  pipeline->from_binary_ = !binary.empty() && pipeline->Load(binary).ok();
  if (!pipeline->from_binary_) {
    STRIDA_ASSIGN(const std::string source, SourceOf(shader));
    STRIDA_TRY(pipeline->Compile(source));
  }
  return pipeline;
}

Status Pipeline::Load(std::span<const std::byte> binary) {
  const Api& cl = device_.cl();
  cl_device_id id = device_.id();
  const size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int error = CL_SUCCESS;
  program_ = {cl.clCreateProgramWithBinary(device_.context(), 1, &id, &size, &data, nullptr, &error),
              cl.clReleaseProgram};
  STRIDA_TRY(device_.Check(error, "load a program"));
  return Build();
}

Status Pipeline::Compile(const std::string& source) {
  const Api& cl = device_.cl();
  const char* text = source.c_str();
  cl_int error = CL_SUCCESS;
  program_ = {cl.clCreateProgramWithSource(device_.context(), 1, &text, nullptr, &error), cl.clReleaseProgram};
  STRIDA_TRY(device_.Check(error, "make a program"));
  return Build();
}

Status Pipeline::Build() {
  const Api& cl = device_.cl();
  cl_device_id id = device_.id();
  const std::string action = Format("compile the shader '{}'", name_);
  const cl_int error = cl.clBuildProgram(program(), 1, &id, kBuildOptions, nullptr, nullptr);
  if (error == CL_BUILD_PROGRAM_FAILURE) {
    return gpu::DeviceFailed(device_.info(), action,
                             QueryText(cl.clGetProgramBuildInfo, program(), id, CL_PROGRAM_BUILD_LOG));
  }
  STRIDA_TRY(device_.Check(error, action));

  STRIDA_ASSIGN(const Owned<cl_kernel> kernel, NewKernel());
  size_t most = 0;
  STRIDA_TRY(device_.Check(
      cl.clGetKernelWorkGroupInfo(kernel.get(), id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(most), &most, nullptr), action));
  if (most >= lanes_) return {};
  return Unsupported("the device '{}' runs the shader '{}' with at most {} lanes, not {}; use another device",
                     device_.info().name, name_, most, lanes_);
}

Result<Owned<cl_kernel>> Pipeline::NewKernel() const {
  cl_int error = CL_SUCCESS;
  Owned<cl_kernel> kernel(device_.cl().clCreateKernel(program(), "Entry", &error), device_.cl().clReleaseKernel);
  STRIDA_TRY(device_.Check(error, "make a kernel"));
  return kernel;
}

Result<std::vector<std::byte>> Pipeline::Binary() const {
  const Api& cl = device_.cl();
  constexpr std::string_view kAction = "give a compiled program";
  size_t size = 0;
  STRIDA_TRY(
      device_.Check(cl.clGetProgramInfo(program(), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr), kAction));
  std::vector<std::byte> binary(size);
  std::byte* data = binary.data();
  STRIDA_TRY(device_.Check(cl.clGetProgramInfo(program(), CL_PROGRAM_BINARIES, sizeof(data), &data, nullptr), kAction));
  return binary;
}

}  // namespace strida::opencl
