#include "gpu/embedded.h"

namespace strida::gpu {

Result<std::string_view> Embedded::Read(std::string_view name) const {
  for (const File& file : files) {
    if (file.name == name) return file.bytes;
  }
  return DeviceError("this build of Strida has no shader file '{}'", name);
}

// In hexadecimal, a byte under 80 is itself, 8y xx is 0yxx, 9y xx is 0y00xx, and ff comes before any other word.
Result<std::vector<uint32_t>> Embedded::ReadWords(std::string_view name) const {
  STRIDA_ASSIGN(const std::string_view bytes, Read(name));
  std::vector<uint32_t> words;
  for (size_t at = 0; at < bytes.size();) {
    const auto next = [&]() -> uint32_t { return static_cast<uint8_t>(bytes[at++]); };
    const uint32_t lead = next();
    uint32_t word = lead < 0x80 ? lead : next();
    if (lead == 0xFF) {
      for (const int shift : {8, 16, 24}) word |= next() << shift;
    } else if (lead >= 0x80) {
      word |= (lead & 0xF) << (lead < 0x90 ? 8 : 16);
    }
    words.push_back(word);
  }
  return words;
}

}  // namespace strida::gpu
