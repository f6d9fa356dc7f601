#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/buffer.h"
#include "gpu/shader.h"

// All that the GPU backend asks of OpenCL or Vulkan. It stays within what both guarantee, but for float16.
namespace strida::gpu {

inline constexpr int kBindings = 4;
// A dispatch's parameters start at a multiple of the first number, and the table goes on for at least the second.
inline constexpr size_t kParamsAlignment = 256;
inline constexpr size_t kParamsBytes = 8192;

struct DeviceLimits {
  size_t buffer_bytes = 0;  // The largest buffer that can be allocated, and bound whole.
  int groups = 0;           // Workgroups in one dispatch.
  int lanes = 0;            // In one workgroup.
  size_t local_bytes = 0;
  bool fast_local = false;  // Whether local memory is quicker than the cache of global memory.
};

struct DeviceInfo {
  enum Kind { kDiscrete, kIntegrated, kSoftware };  // In order of preference.

  int index = 0;  // Its place in Driver::Devices.
  std::string name;
  std::string vendor;
  std::string driver;       // Name and version, for people.
  std::string api_version;  // Such as "1.3".
  std::string identity;     // It differs wherever compiled programs could.
  Kind kind = kSoftware;
  size_t memory_bytes = 0;
  bool has_halves = false;  // Whether shaders can compute in float16.
  DeviceLimits limits;
  DeviceLimits guaranteed;  // The least that the API's specification allows.
};

// A compiled shader. Threads may share it.
class Pipeline {
 public:
  virtual ~Pipeline() = default;

  // What Device::Compile takes in place of compiling. It can be slow to make.
  virtual Result<std::vector<std::byte>> Binary() const = 0;
  virtual bool from_binary() const = 0;
};

// Workgroups [first_group, first_group + groups) of a shader, along one axis.
struct Dispatch {
  const Pipeline* pipeline = nullptr;
  std::array<const Buffer*, kBindings> buffers{};  // Each is bound whole, and they may repeat. Null is the table.
  size_t params_offset = 0;                        // In the table, in bytes.
  int first_group = 0;
  int groups = 0;

  friend bool operator==(const Dispatch&, const Dispatch&) = default;
};

// At most one side is staging memory. The ranges need no alignment, are not empty and do not overlap.
struct Copy {
  const Buffer* from = nullptr;
  size_t from_offset = 0;
  const Buffer* to = nullptr;
  size_t to_offset = 0;
  size_t size_bytes = 0;

  friend bool operator==(const Copy&, const Copy&) = default;
};

using Command = std::variant<Dispatch, Copy>;

// Commands that are recorded once and submitted any number of times. Each sees all that was done by the commands before
// it, in this list and in those submitted earlier to its queue. Between Submit and Wait, the list takes no other call,
// and neither it nor anything that it uses is destroyed.
class CommandList {
 public:
  virtual ~CommandList() = default;

  // Replaces the commands. `table` is a device buffer, and may be null if no dispatch is among them.
  virtual Status Record(std::span<const Command> commands, const Buffer* table, bool timed) = 0;
  // Starts the work, and does not wait for it.
  virtual Status Submit() = 0;
  // Afterwards the host sees what was copied to staging memory. Even on failure, the device has let go of the list.
  virtual Status Wait() = 0;
  // After the Wait of a timed list: the device's time for each command.
  virtual Status ReadSeconds(std::span<double> seconds) = 0;
};

// The work of one backend, in order. It takes one thread at a time, and outlives its lists.
class Queue {
 public:
  virtual ~Queue() = default;
  virtual Result<std::unique_ptr<CommandList>> NewList() = 0;
};

// Threads may share it. It outlives all that it makes.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  // Whether a call has found it lost. It never recovers, but can be opened again.
  virtual bool lost() const = 0;

  // Both have exactly this size, which is not zero. Only staging memory has a host address, and only copies use it.
  virtual Result<std::unique_ptr<Buffer>> Allocate(size_t size_bytes) = 0;
  virtual Result<std::unique_ptr<Buffer>> AllocateStaging(size_t size_bytes) = 0;

  // `binary` is empty, or is what this shader gave on a device of this identity. If it fails, the shader is compiled.
  // The error is Unsupported if, and only if, the device needs fewer lanes for this shader.
  virtual Result<std::unique_ptr<Pipeline>> Compile(const Shader& shader, std::span<const std::byte> binary) = 0;
  virtual Result<std::unique_ptr<Queue>> NewQueue() = 0;
};

// An API, whose library is loaded by the first call. Threads may share it.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::string_view name() const = 0;  // The backend's: "opencl" or "vulkan".
  // Those that can run the shaders. If there is none, the error says why and what to install.
  virtual Result<std::vector<DeviceInfo>> Devices() = 0;
  virtual Result<std::unique_ptr<Device>> Open(int index) = 0;
};

}  // namespace strida::gpu
