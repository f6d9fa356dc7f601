#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace strida {

// How many cores the process may run on.
int UsableCores();

// The usable cores outside the machine's slowest class. Empty if there is nothing to choose: all the usable cores are
// on one side of that line, or the system does not tell.
std::vector<int> BigCores();
// The same, for the machine that a folder like /sys/devices/system/cpu describes.
std::vector<int> BigCores(std::span<const int> usable, const std::string& folder);

// The usable cores that BigCores leaves out. Empty if BigCores is empty.
std::vector<int> LittleCores();
std::vector<int> LittleCores(std::span<const int> usable, const std::string& folder);

// What a thread count of 0 means: one for each big core, or for each usable core if there is nothing to choose. A
// little core adds less than the others lose by waiting for its share.
int DefaultThreads();

// The size of the second or third level of cache, or 0 if the system does not tell.
int64_t CacheBytes(int level);

// Keeps the calling thread to these cores, if the system allows it.
void KeepThreadTo(std::span<const int> cores);

// The same while it lives, unless the list is empty. Threads that are started meanwhile keep to those cores for good.
class CoreScope {
 public:
  explicit CoreScope(std::span<const int> cores);
  CoreScope(const CoreScope&) = delete;
  CoreScope& operator=(const CoreScope&) = delete;
  ~CoreScope();

 private:
  bool changed_ = false;
  std::array<uint64_t, 16> mask_before_;
};

}  // namespace strida
