// Apart from the other targets, since the tools see only the public API, whose names are also the engine's.
#include "data_targets.h"

#include <cstdlib>

#include "data/npy.h"
#include "data/npz.h"
#include "data/picture_header.h"

namespace strida::fuzz {

bool TestNpy(std::string_view bytes) {
  cli::MemorySource source(bytes);
  try {
    if (bytes.starts_with("PK")) return !cli::ReadNpz(source).empty();
    const cli::Array array = cli::ReadNpy(source);
    if (array.bytes.size() != cli::SizeInBytes(array.dtype, array.shape)) std::abort();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// The pixels are for stb to decode.
bool TestPictureHeader(std::string_view bytes) {
  try {
    cli::ExifOrientation(bytes);
    cli::ReadPictureHeader(bytes);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace strida::fuzz
