#include "gpu/gpu_backend.h"

#include "gpu/executable.h"
#include "gpu/support.h"

namespace strida {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(GpuOptions options, std::unique_ptr<gpu::Queue> queue) : context_(std::move(options), std::move(queue)) {}

  std::string name() const override { return context_.options().name; }
  std::string device_name() const override { return context_.options().device->device().info().name; }
  BackendLimits limits() const override {
    return {.max_buffer_bytes = context_.limits().buffer_bytes,
            .host_memory = false,
            .attention = true,
            .min_slab_bytes = size_t{4} << 20};
  }

  Result<std::shared_ptr<Buffer>> Allocate(size_t size_bytes) override {
    if (size_bytes <= context_.limits().buffer_bytes) return context_.stream().Allocate(size_bytes);
    return OutOfMemory("{} bytes exceed the device's largest buffer of {}; use smaller inputs or the cpu backend",
                       size_bytes, context_.limits().buffer_bytes);
  }

  Status Upload(std::span<const std::byte> from, Binding to) override {
    context_.mutable_counters().bytes_uploaded += std::ssize(from);
    return context_.stream().Upload(from, to);
  }

  Status Download(Binding from, std::span<std::byte> to) override {
    context_.mutable_counters().bytes_downloaded += std::ssize(to);
    return context_.stream().Download(from, to);
  }

  Status Finish() override {
    STRIDA_TRY(context_.stream().Drain());
    // The results are good even if the cache cannot be written. It is tried again when it has more to keep.
    const size_t pipelines = context_.pipeline_count();
    if (context_.options().cache && std::exchange(saved_pipelines_, pipelines) != pipelines) {
      static_cast<void>(context_.options().cache->Save());
    }
    return {};
  }

  // The shaders take any strides, but load vectors only along these axes.
  UnitStrides Needs(const Primitive& primitive, int rank) const override {
    int axis = kAnyAxis;
    if (Holds<Convolution, Pool>(primitive)) axis = 1;
    if (Holds<MatMul, Norm, Attention>(primitive)) axis = rank - 1;
    if (const auto* softmax = std::get_if<Softmax>(&primitive)) axis = softmax->axis;
    return {.input = axis, .output = axis};
  }

  bool Accepts(const Step& step) const override { return gpu::Supports(step, context_.limits()); }

  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override {
    context_.constants().Sweep();
    auto executable = std::make_unique<gpu::GpuExecutable>(context_, steps);
    STRIDA_TRY(executable->Prepare());
    return executable;
  }

  size_t packed_weight_bytes() const override { return context_.constants().size_bytes(); }
  size_t scratch_bytes() const override { return context_.scratch_bytes(); }
  DeviceCounters counters() const override { return context_.counters(); }

 private:
  template <typename... Kinds>
  static bool Holds(const Primitive& primitive) {
    return (std::holds_alternative<Kinds>(primitive) || ...);
  }

  gpu::Context context_;
  size_t saved_pipelines_ = 0;
};

}  // namespace

Result<std::shared_ptr<Backend>> MakeGpuBackend(GpuOptions options) {
  STRIDA_ASSIGN(std::unique_ptr<gpu::Queue> queue, options.device->device().NewQueue());
  return std::make_shared<GpuBackend>(std::move(options), std::move(queue));
}

}  // namespace strida
