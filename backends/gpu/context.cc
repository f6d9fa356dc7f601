#include "gpu/context.h"

#include <algorithm>
#include <bit>

namespace strida::gpu {
namespace {

// Then 32 bits hold any address, with room for a sign and an offset.
constexpr size_t kMaxBufferBytes = size_t{1} << 30;
// Shaders round their counts up to whole teams and vectors, and the results must fit an int.
constexpr int64_t kMaxPositions = int64_t{1} << 29;
// Attention needs the most: a block of 16 floats.
constexpr size_t kLocalBytesForEachLane = 64;

DeviceLimits ChooseLimits(const GpuOptions& options) {
  const DeviceLimits& own = options.device->device().info().limits;
  DeviceLimits limits = options.limits.value_or(own);
  limits.buffer_bytes = std::min({limits.buffer_bytes, own.buffer_bytes, kMaxBufferBytes}) / 256 * 256;
  limits.groups = std::min(limits.groups, own.groups);
  limits.local_bytes = std::min(limits.local_bytes, own.local_bytes);
  const size_t lanes = std::min({limits.lanes, own.lanes, kMaxLanes});
  limits.lanes = static_cast<int>(std::bit_floor(std::min(lanes, limits.local_bytes / kLocalBytesForEachLane)));
  return limits;
}

bool IsDiscrete(const GpuOptions& options) { return options.device->device().info().kind == DeviceInfo::kDiscrete; }

int64_t ChooseEnoughLanes(const GpuOptions& options) {
  if (options.enough_lanes > 0) return options.enough_lanes;
  return int64_t{1} << (IsDiscrete(options) ? 15 : 12);
}

int64_t ChooseSubmissionWork(const GpuOptions& options) {
  if (options.submission_work > 0) return options.submission_work;
  return int64_t{1} << (IsDiscrete(options) ? 34 : 30);
}

}  // namespace

Context::Context(GpuOptions options, std::unique_ptr<Queue> queue)
    : options_(std::move(options)),
      limits_(ChooseLimits(options_)),
      enough_lanes_(ChooseEnoughLanes(options_)),
      max_positions_(options_.max_positions > 0 ? std::min(options_.max_positions, kMaxPositions) : kMaxPositions),
      stream_(std::make_shared<Stream>(options_.device, std::move(queue), ChooseSubmissionWork(options_))),
      constants_(*stream_, limits_.buffer_bytes) {}

Result<const Pipeline*> Context::FindPipeline(std::string_view shader, std::vector<Call> program) {
  Shader key{shader, limits_.lanes, std::move(program)};
  if (const auto known = pipelines_.find(key); known != pipelines_.end()) return known->second;
  STRIDA_ASSIGN(const SharedDevice::Found found,
                options_.cache ? options_.cache->Find(options_.device, key) : options_.device->Find(key, {}));
  counters_.programs_compiled += found.compiled ? 1 : 0;
  return pipelines_[std::move(key)] = found.pipeline;
}

bool Context::HalveLanes() {
  if (limits_.lanes == 1) return false;
  limits_.lanes /= 2;
  return true;
}

Result<const Buffer*> Context::FindScratch(Scratch use, size_t size_bytes) {
  if (size_bytes > limits_.buffer_bytes) {
    return OutOfMemory(
        "it needs {} bytes of working memory, but the device's largest buffer has {}; use smaller inputs", size_bytes,
        limits_.buffer_bytes);
  }
  auto& buffers = scratch_[use];
  if (buffers.empty() || buffers.back()->size() < size_bytes) {
    STRIDA_ASSIGN(std::shared_ptr<Buffer> buffer,
                  stream_->Allocate(std::min(std::bit_ceil(AlignUp(size_bytes, 4096)), limits_.buffer_bytes)));
    buffers.push_back(std::move(buffer));
  }
  // The smallest that serves, so that a step's choice outlasts the growth for a later one.
  return std::ranges::find_if(buffers, [&](const auto& buffer) { return buffer->size() >= size_bytes; })->get();
}

size_t Context::scratch_bytes() const {
  size_t total = 0;
  for (const auto& buffers : scratch_) {
    for (const auto& buffer : buffers) total += buffer->size();
  }
  return total;
}

DeviceCounters Context::counters() const {
  DeviceCounters counters = counters_;
  counters.submissions = stream_->submissions();
  return counters;
}

}  // namespace strida::gpu
