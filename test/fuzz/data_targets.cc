// Apart from the other targets, since the tools see only the public API, whose names are also the engine's.
#include "data_targets.h"

#include <cstdlib>

#include "data/model_files.h"
#include "data/npy.h"
#include "data/npz.h"
#include "data/onnx_data.h"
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

bool TestOnnxData(std::string_view bytes) {
  cli::MemorySource source(bytes);
  bool taken = !cli::ExternalLocations(source).empty();
  for (const strida_kind kind : {STRIDA_TENSOR, STRIDA_SEQUENCE}) {
    for (const int is_optional : {0, 1}) {
      Port port{};
      port.kind = kind;
      port.is_optional = is_optional;
      try {
        for (const cli::Array& array : cli::ParseOnnxValue(bytes, port).tensors) {
          if (array.bytes.size() != cli::SizeInBytes(array.dtype, array.shape)) std::abort();
        }
        taken = true;
      } catch (const std::runtime_error&) {
        continue;
      }
    }
  }
  return taken;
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
