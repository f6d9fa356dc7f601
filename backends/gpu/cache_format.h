#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/driver.h"

namespace strida::gpu {

struct ProgramKey {
  uint64_t device = 0;  // A hash of its identity, which covers its driver and the shaders' sources.
  uint64_t shader = 0;

  static ProgramKey Of(const DeviceInfo& device, const Shader& shader);
  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison with 0 that is generated.
  friend auto operator<=>(const ProgramKey&, const ProgramKey&) = default;
};

// Binaries, and the bytes in which they are stored: an identifier, then for each its key, size, checksum and data.
class CachedPrograms {
 public:
  // An update gives a device a new identity. Those beyond this many, that have gone longest without a Put, are dropped.
  static constexpr size_t kMaxDevices = 8;

  // Takes any bytes, and keeps the binaries that are whole.
  static CachedPrograms Parse(std::span<const std::byte> bytes);
  std::vector<std::byte> Serialize() const;

  // Null if there is none.
  const std::vector<std::byte>* Find(ProgramKey key) const;
  void Put(ProgramKey key, std::vector<std::byte> binary);

 private:
  struct Entry {
    ProgramKey key;
    std::vector<std::byte> binary;
  };

  std::vector<Entry> entries_;  // The oldest first.
};

}  // namespace strida::gpu
