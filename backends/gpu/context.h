#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "gpu/constants.h"
#include "gpu/options.h"
#include "gpu/params.h"

namespace strida::gpu {

struct Move {
  Placed from;
  Placed to;
};

// What encoding a raster needs, kept so that steady runs allocate nothing.
struct RasterMemory {
  struct Table {
    std::vector<RegionRecord> records;
    std::vector<std::array<uint, 4>> axes;
  };

  std::vector<Move> moves;
  std::vector<const Move*> order;
  std::array<Table, 2> tables;
};

// What the executables of one backend share.
class Context {
 public:
  enum Scratch { kPartialResults, kFurtherResults, kSurplusOperands, kScratchCount };

  Context(GpuOptions options, std::unique_ptr<Queue> queue);

  const GpuOptions& options() const { return options_; }
  const DeviceLimits& limits() const { return limits_; }
  bool halves() const { return options_.halves && options_.device->device().info().has_halves; }
  int64_t enough_lanes() const { return enough_lanes_; }
  int64_t max_positions() const { return max_positions_; }
  Stream& stream() { return *stream_; }
  Constants& constants() { return constants_; }
  const Constants& constants() const { return constants_; }
  RasterMemory& raster_memory() { return raster_memory_; }

  Result<const Pipeline*> FindPipeline(std::string_view shader, std::vector<Call> program = {});
  size_t pipeline_count() const { return pipelines_.size(); }
  // For a device that cannot run some shader with as many lanes as it said. False if there is only one.
  bool HalveLanes();
  // A buffer of at least this size, which one step at a time may use.
  Result<const Buffer*> FindScratch(Scratch use, size_t size_bytes);
  size_t scratch_bytes() const;

  DeviceCounters counters() const;
  DeviceCounters& mutable_counters() { return counters_; }

 private:
  GpuOptions options_;
  DeviceLimits limits_;  // With the lanes that every shader has.
  int64_t enough_lanes_;
  int64_t max_positions_;
  std::shared_ptr<Stream> stream_;
  Constants constants_;
  std::map<Shader, const Pipeline*> pipelines_;
  // The last of each is the largest. Recordings go on using the others, which are together no larger.
  std::array<std::vector<std::shared_ptr<Buffer>>, kScratchCount> scratch_;
  RasterMemory raster_memory_;
  DeviceCounters counters_;
};

}  // namespace strida::gpu
