#include "core/cores.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <thread>

#include "core/format.h"

#if defined(__linux__)
#include <sched.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace strida {
namespace {

constexpr const char* kCpuFolder = "/sys/devices/system/cpu";
// A class ends where the next speed is more than this many times the last. Favoured cores are a few percent faster.
constexpr double kClassGap = 1.15;

// The numbers of the usable cores. Empty if the system does not tell.
std::vector<int> AffinityMask() {
  std::vector<int> cores;
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
#endif
  return cores;
}

// The number in each core's `file`, or 0 where there is none, as for a core that is offline.
std::vector<int64_t> ReadSpeeds(const std::string& folder, const char* file) {
  std::vector<int64_t> speeds;
  std::error_code ignored;
  while (std::filesystem::exists(Format("{}/cpu{}", folder, speeds.size()), ignored)) {
    int64_t speed = 0;
    std::ifstream(Format("{}/cpu{}/{}", folder, speeds.size(), file)) >> speed;
    speeds.push_back(speed);
  }
  return speeds;
}

// The least speed outside the slowest class, or 0 if there is only one class.
int64_t LeastBigSpeed(std::vector<int64_t> speeds) {
  std::erase_if(speeds, [](int64_t speed) { return speed <= 0; });
  std::ranges::sort(speeds);
  const auto gap = std::ranges::adjacent_find(
      speeds, [](int64_t slower, int64_t faster) { return static_cast<double>(faster) / slower > kClassGap; });
  return gap == speeds.end() ? 0 : gap[1];
}

}  // namespace

int UsableCores() {
  const size_t count = AffinityMask().size();
  return static_cast<int>(count > 0 ? count : std::max(1U, std::thread::hardware_concurrency()));
}

std::vector<int> BigCores() { return BigCores(AffinityMask(), kCpuFolder); }

// The classes are those of the whole machine: a process that is kept to the prime and big cores should use them all.
std::vector<int> BigCores(std::span<const int> usable, const std::string& folder) {
  // A kernel that does not know the capacities gives them all as equal.
  for (const char* file : {"cpu_capacity", "cpufreq/cpuinfo_max_freq"}) {
    const std::vector<int64_t> speeds = ReadSpeeds(folder, file);
    const int64_t least = LeastBigSpeed(speeds);
    const auto known = [&](int core) { return core < std::ssize(speeds) && speeds[core] > 0; };
    if (least == 0 || !std::ranges::all_of(usable, known)) continue;
    std::vector<int> big(usable.begin(), usable.end());
    const bool has_little = std::erase_if(big, [&](int core) { return speeds[core] < least; }) > 0;
    return has_little ? big : std::vector<int>();
  }
  return {};
}

std::vector<int> LittleCores() { return LittleCores(AffinityMask(), kCpuFolder); }

std::vector<int> LittleCores(std::span<const int> usable, const std::string& folder) {
  const std::vector<int> big = BigCores(usable, folder);
  std::vector<int> little(usable.begin(), usable.end());
  std::erase_if(little, [&](int core) { return big.empty() || std::ranges::count(big, core) > 0; });
  return little;
}

int DefaultThreads() {
  int big = static_cast<int>(BigCores().size());
#ifdef __APPLE__
  // Level 0 is the fastest. Threads cannot be tied to cores, but the scheduler gives busy ones these first.
  size_t size = sizeof big;
  if (sysctlbyname("hw.perflevel0.logicalcpu", &big, &size, nullptr, 0) != 0) big = 0;
#endif
  return big > 0 ? big : UsableCores();
}

int64_t CacheBytes([[maybe_unused]] int level) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  // In a virtual machine, asking is slow.
  static const int64_t sizes[] = {sysconf(_SC_LEVEL2_CACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE)};
  return std::max<int64_t>(sizes[level - 2], 0);
#else
  return 0;
#endif
}

void KeepThreadTo([[maybe_unused]] std::span<const int> cores) {
#ifdef __linux__
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
#endif
}

CoreScope::CoreScope([[maybe_unused]] std::span<const int> cores) {
#ifdef __linux__
  changed_ =
      !cores.empty() && sched_getaffinity(0, sizeof mask_before_, reinterpret_cast<cpu_set_t*>(&mask_before_)) == 0;
  if (changed_) KeepThreadTo(cores);
#endif
}

CoreScope::~CoreScope() {
#ifdef __linux__
  if (changed_) sched_setaffinity(0, sizeof mask_before_, reinterpret_cast<cpu_set_t*>(&mask_before_));
#endif
}

}  // namespace strida
