#pragma once

#include <memory>
#include <string>
#include <vector>

#include "program/backend.h"

// GPU backends for tests. A missing driver throws, which fails the test.
namespace strida::test {

// Those that the build has.
std::vector<std::string> GpuApis();

// Changes to what the device has. Zero is no change.
struct GpuChanges {
  size_t buffer_bytes = 0;
  int groups = 0;
  int64_t submission_work = 0;
  int64_t enough_lanes = 0;
  int64_t max_positions = 0;
  bool guaranteed = false;  // Whether to start from the least that the API allows.
  bool fast_local = false;
  bool halves = false;
  int reduce_lanes = 0;  // The most with which that one shader compiles. Only OpenCL has such a limit.
};

std::shared_ptr<Backend> MakeGpu(const std::string& api, const GpuChanges& changes = {});

// Whether its device has float16 arithmetic.
bool HasHalves(const std::string& api);

// Its submissions are so short that most steps are cut, and it has no lanes to spare for sharing sums.
inline std::shared_ptr<Backend> MakeSmallestGpu(const std::string& api) {
  return MakeGpu(api, {.submission_work = 1 << 20, .enough_lanes = 1, .guaranteed = true});
}

}  // namespace strida::test
