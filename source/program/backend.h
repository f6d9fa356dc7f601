#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "program/primitive.h"

namespace strida {

// Where a slot's bytes are in one run.
struct Binding {
  Buffer* buffer = nullptr;
  size_t offset_bytes = 0;
};

// A strided tensor that a step reads or writes. The layout starts at the slot's binding, or at the constant's start.
// Memory may be the caller's: it is aligned only to the element size, and nothing beyond the layout may be touched.
struct Operand {
  DType type = DType::kUnknown;
  Layout layout;
  int slot = -1;
  // In place of a slot: host memory that never changes, which the backend packs, uploads or reads as it likes.
  std::shared_ptr<Buffer> constant;
};

struct Step {
  Primitive primitive;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  // Whether the runtime rewrites offsets and sizes between runs. Ranks and strides stay, except in a raster, whose
  // whole list of pairs may be replaced. Constants with a layout that varies must be read in place. The sizes of a
  // convolution's weights stay.
  bool varies = false;
  // Whether its output has no memory, because only the next step reads it, as its first input. See Backend::Chains.
  bool piped = false;
  std::string label;  // The source operator, which an error from this step starts with.
};

// Consecutive steps, ready to run.
class Executable {
 public:
  virtual ~Executable() = default;

  // Runs the steps in order, and allocates nothing once it has seen their sizes, or on a device once they have settled.
  // Unless `seconds` is empty, it adds each step's time to it. A device may still be at work when this returns, unless
  // a step can give an error.
  virtual Status Run(std::span<const Binding> slots, std::span<double> seconds) = 0;

  // Which kernel runs a step, for reports.
  virtual std::string KernelName(int step) const = 0;
  // How many kernels the last run launched.
  virtual int dispatches() const = 0;
};

struct BackendLimits {
  size_t alignment_bytes = kHostAlignment;  // Of the bindings that the runtime makes within a buffer.
  size_t max_buffer_bytes = SIZE_MAX;
  int max_map_inputs = MapProgram::kMaxInputs;  // Fusion keeps the inputs of a step within this.
  bool host_memory = true;                      // Whether any host buffer can be bound, and its own are host buffers.
  bool attention = false;                       // Whether fusion should make Attention steps.
  bool widening_reduce = false;                 // Whether fusion should let a Reduce widen its input to int64.
  bool integer_products = false;                // Whether lowering should make products of Coding::kIntegers.
  size_t min_slab_bytes = 0;  // Of the buffers that small tensors share. A step on a device binds few buffers.
};

// What a backend has asked of its device since it was made.
struct DeviceCounters {
  int64_t programs_compiled = 0;  // With no help from a cache.
  int64_t recordings = 0;         // Lists of commands that were recorded for an executable to replay.
  int64_t submissions = 0;
  int64_t bytes_uploaded = 0;  // By Upload and Download, so without weights.
  int64_t bytes_downloaded = 0;
  int64_t half_steps = 0;  // Steps that multiplied in float16.
};

// The most that a backend's hardware can do. Zero where it is unknown.
struct Peaks {
  double flops_per_second = 0;  // Of float32.
  double bytes_per_second = 0;  // Read from beyond the caches.
};

inline constexpr int kAnyAxis = -1;

// The axis along which a kernel needs stride 1 (unless its size is 1), in its first input and in its output.
struct UnitStrides {
  int input = kAnyAxis;
  int output = kAnyAxis;
};

// Memory and kernels for the primitives. It serves one Session, on one thread at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  // Empty for the host.
  virtual std::string device_name() const { return {}; }
  virtual BackendLimits limits() const = 0;

  virtual Result<std::shared_ptr<Buffer>> Allocate(size_t size_bytes) = 0;
  // Both take effect in order with the steps that are run. Only Download waits for a device.
  virtual Status Upload(std::span<const std::byte> from, Binding to) = 0;
  virtual Status Download(Binding from, std::span<std::byte> to) = 0;
  // Ends a run of the session: it waits for the device, and gives any error that is left.
  virtual Status Finish() { return {}; }

  // The planner meets this by its choice of layouts, or with a raster. All other strides can be anything.
  virtual UnitStrides Needs(const Primitive& primitive, int rank) const = 0;

  // A step that is declined runs on a fallback backend, on the host. Rasters are never declined.
  virtual bool Accepts(const Step& step) const = 0;

  // Whether it would run these steps together, a few lines of an image at a time, with all but the last piped. They are
  // float32 and do not vary: 2-D convolutions with constant weights and pools other than kArgMax, perhaps after a map.
  // Their operands have only types and layouts so far. It has already agreed to all but the last step.
  virtual bool Chains(std::span<const Step> /*steps*/) const { return false; }

  // Picks kernels and packs weights. The steps and the backend outlive the result. Packed weights are shared among
  // executables, and a few forms of each constant outlive them.
  virtual Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) = 0;

  // Memory that the backend holds beside the buffers that it handed out.
  virtual size_t packed_weight_bytes() const { return 0; }
  virtual size_t scratch_bytes() const { return 0; }
  // Gives the pages of its scratch memory back to the system, between runs.
  virtual void Trim() {}
  // Frees what it can of both. None of its executables may be left.
  virtual void Forget() {}
  virtual DeviceCounters counters() const { return {}; }
  // Takes a fraction of a second, and memory that it gives back.
  virtual Peaks MeasurePeaks() { return {}; }
};

}  // namespace strida
