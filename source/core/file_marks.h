#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// What tells the kind of a file, and whether it is whole.
namespace strida {

// How a .strida file starts.
inline constexpr std::array<char, 8> kFileIdentifier = {'\x89', 'S', 'T', 'R', 'I', 'D', 'A', '\n'};

// 64-bit FNV-1a.
inline uint64_t Checksum(std::span<const std::byte> bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace strida
