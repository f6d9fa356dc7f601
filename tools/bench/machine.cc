#include "bench/machine.h"

#include <sys/utsname.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <thread>

#ifdef __ANDROID__
#include <sys/system_properties.h>
#endif

#include "base/memory.h"

namespace strida::cli {
namespace {

// What follows the colon on the first line that starts with `label`. An empty label takes the first line whole.
std::string Lookup(const std::string& path, std::string_view label = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(label)) continue;
    const size_t start = label.empty() ? 0 : line.find_first_not_of(": \t", label.size());
    return start < line.size() ? line.substr(start, line.find('\0') - start) : "";
  }
  return "";
}

std::string Property([[maybe_unused]] const char* name) {
#ifdef __ANDROID__
  char value[PROP_VALUE_MAX] = "";
  __system_property_get(name, value);
  return value;
#else
  return "";
#endif
}

std::string FirstKnown(std::initializer_list<std::string> texts) {
  const auto* found = std::ranges::find_if(texts, [](const std::string& text) { return !text.empty(); });
  return found != texts.end() ? *found : "unknown";
}

Json StatusBytes(std::string_view label) {
  const std::string kibibytes = Lookup("/proc/self/status", label);
  return kibibytes.empty() ? Json() : Json(std::atoll(kibibytes.c_str()) * 1024);
}

}  // namespace

Json DescribeMachine(std::string name) {
  utsname system{};
  uname(&system);
  const std::string cpu = FirstKnown({Property("ro.soc.model"), Lookup("/proc/cpuinfo", "Hardware"),
                                      Lookup("/proc/cpuinfo", "model name"), system.machine});
  const std::string android = Property("ro.build.version.release");
  return {{"name", FirstKnown({std::move(name), Property("ro.product.model"), Lookup("/proc/device-tree/model"), cpu})},
          {"cpu", cpu},
          {"architecture", system.machine},
          {"cores", std::thread::hardware_concurrency()},
          {"memory_bytes", MachineMemoryBytes()},
          {"system", android.empty() ? Format("{} {}", system.sysname, system.release) : "Android " + android}};
}

double CpuSeconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

Json ResidentBytes() { return StatusBytes("VmRSS"); }

Json PeakResidentBytes() { return StatusBytes("VmHWM"); }

Json HottestCelsius() {
  constexpr int kMostZones = 128;
  constexpr double kHottestCredible = 150;  // Some zones hold limits, or other units.
  double hottest = 0;
  for (int zone = 0; zone < kMostZones; ++zone) {
    const double celsius = std::atof(Lookup(Format("/sys/class/thermal/thermal_zone{}/temp", zone)).c_str()) / 1000;
    if (celsius < kHottestCredible) hottest = std::max(hottest, celsius);
  }
  return hottest > 1 ? Json(hottest) : Json();
}

}  // namespace strida::cli
