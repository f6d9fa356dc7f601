#include "opencl/opencl_driver.h"

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "opencl/device.h"
#include "opencl/source.h"

namespace strida::opencl {
namespace {

// The embedded profile's. The API sets no limit on groups, so Vulkan's stands in.
constexpr gpu::DeviceLimits kGuaranteed = {
    .buffer_bytes = size_t{32} << 20, .groups = 65535, .lanes = 1, .local_bytes = 1024, .fast_local = false};

// So that a dispatch's work-items can be counted in 31 bits.
constexpr int kMaxGroups = INT32_MAX / gpu::kMaxLanes;

// Asks clGetPlatformIDs or clGetDeviceIDs. Both say that there is none by failing.
template <typename Id, typename Query, typename... Args>
std::vector<Id> QueryIds(Query query, Args... args) {
  cl_uint count = 0;
  if (query(args..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Id> ids(count);
  if (query(args..., count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

struct Candidate {
  const Api& cl;
  cl_platform_id platform;
  cl_device_id id;

  template <typename T>
  T Number(cl_device_info what) const {
    T number{};
    return cl.clGetDeviceInfo(id, what, sizeof(number), &number, nullptr) == CL_SUCCESS ? number : T{};
  }
  size_t Bytes(cl_device_info what) const { return std::min<cl_ulong>(Number<cl_ulong>(what), SIZE_MAX); }
  std::string Text(cl_device_info what) const { return QueryText(cl.clGetDeviceInfo, id, what); }
  std::string PlatformText(cl_platform_info what) const { return QueryText(cl.clGetPlatformInfo, platform, what); }

  std::pair<int, int> Version() const {
    std::pair<int, int> version;
    std::sscanf(Text(CL_DEVICE_VERSION).c_str(), "OpenCL %d.%d", &version.first, &version.second);
    return version;
  }

  // Empty if it can run the shaders.
  std::string_view Flaw() const {
    if (!Number<cl_bool>(CL_DEVICE_AVAILABLE)) return "is not available";
    if (Version() < std::pair(1, 2)) return "is older than OpenCL 1.2";
    if (!Number<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
    if (!Number<cl_bool>(CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";
    return {};
  }

  gpu::DeviceInfo::Kind Kind() const {
    if (Number<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) return gpu::DeviceInfo::kSoftware;
    return Number<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) ? gpu::DeviceInfo::kIntegrated : gpu::DeviceInfo::kDiscrete;
  }

  int Lanes() const {
    std::vector<size_t> sizes(std::max<cl_uint>(Number<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 1), 1);
    cl.clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof(size_t), sizes.data(), nullptr);
    return static_cast<int>(std::min({sizes[0], Number<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), size_t{INT32_MAX}}));
  }

  gpu::DeviceInfo Describe(int index) const {
    const std::string name = Text(CL_DEVICE_NAME);
    const std::string driver = Format("{} {}", PlatformText(CL_PLATFORM_NAME), Text(CL_DRIVER_VERSION));
    return {.index = index,
            .name = name,
            .vendor = Text(CL_DEVICE_VENDOR),
            .driver = driver,
            .api_version = Format("{}.{}", Version().first, Version().second),
            .identity = Format("opencl|{}|{}|{}|{}|{}", name, driver, Text(CL_DEVICE_VERSION),
                               PlatformText(CL_PLATFORM_VERSION), EmbeddedFiles().fingerprint),
            .kind = Kind(),
            .memory_bytes = Bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
            .has_halves = Text(CL_DEVICE_EXTENSIONS).find("cl_khr_fp16") != std::string::npos,
            .limits = {.buffer_bytes = Bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                       .groups = kMaxGroups,
                       .lanes = Lanes(),
                       .local_bytes = Bytes(CL_DEVICE_LOCAL_MEM_SIZE),
                       .fast_local = Number<cl_device_local_mem_type>(CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL},
            .guaranteed = kGuaranteed};
  }
};

class Driver final : public gpu::Driver {
 public:
  std::string_view name() const override { return "opencl"; }

  Result<std::vector<gpu::DeviceInfo>> Devices() override {
    STRIDA_TRY(Discover());
    return infos_;
  }

  Result<std::unique_ptr<gpu::Device>> Open(int index) override {
    STRIDA_TRY(Discover());
    if (index < 0 || index >= std::ssize(infos_)) return InvalidArgument("there is no OpenCL device {}", index);
    return Device::Open(cl_, usable_[index].platform, usable_[index].id, infos_[index]);
  }

 private:
  // Once it has succeeded, nothing changes.
  Status Discover() {
    const std::lock_guard lock(mutex_);
    if (!usable_.empty()) return {};
    STRIDA_ASSIGN(cl_, LoadApi());
    // A list is kept only once it is whole.
    std::vector<Candidate> usable;
    std::vector<gpu::DeviceInfo> infos;
    std::string flaws;
    for (cl_platform_id platform : QueryIds<cl_platform_id>(cl_.clGetPlatformIDs)) {
      for (cl_device_id id : QueryIds<cl_device_id>(cl_.clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        const Candidate candidate{cl_, platform, id};
        if (const std::string_view flaw = candidate.Flaw(); !flaw.empty()) {
          flaws += Format(" ('{}' {})", candidate.Text(CL_DEVICE_NAME), flaw);
          continue;
        }
        infos.push_back(candidate.Describe(static_cast<int>(infos.size())));
        usable.push_back(candidate);
      }
    }
    usable_ = std::move(usable);
    infos_ = std::move(infos);
    return usable_.empty() ? DeviceError("there is no OpenCL device to run on{}; {}", flaws, kInstallAdvice) : Status();
  }

  std::mutex mutex_;
  Api cl_;
  std::vector<Candidate> usable_;
  std::vector<gpu::DeviceInfo> infos_;
};

}  // namespace
}  // namespace strida::opencl

namespace strida {

gpu::Driver& OpenClDriver() {
  static auto& driver = *new opencl::Driver;  // Never destroyed: a session may be a static object too.
  return driver;
}

}  // namespace strida
