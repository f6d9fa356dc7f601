#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "core/file_marks.h"
#include "core/status.h"

namespace strida {

static_assert(std::endian::native == std::endian::little, "Weights are mapped as they are stored: little-endian.");

inline constexpr uint32_t kFormatVersion = 2;  // The newest.
inline constexpr uint64_t kWeightAlignment = 64;

// The start of a .strida file. The FlatBuffer follows it directly.
struct FileHeader {
  std::array<char, 8> identifier = kFileIdentifier;
  uint32_t version = 1;
  uint32_t graph_bytes = 0;  // Of the FlatBuffer.
  uint64_t file_bytes = 0;
  uint64_t graph_checksum = 0;

  // From the start of the file.
  uint64_t weights_offset() const;
};
static_assert(sizeof(FileHeader) == 32);

constexpr uint64_t AlignWeights(uint64_t offset) { return (offset + kWeightAlignment - 1) & ~(kWeightAlignment - 1); }

// Whether the bytes start as a .strida file does.
bool IsModelFile(std::span<const std::byte> bytes);

// Checks the header against the whole file.
Result<FileHeader> ReadHeader(std::span<const std::byte> file);

}  // namespace strida
