#include "graph/file_header.h"

#include <algorithm>
#include <cstring>

#include "graph/foreign_file.h"

namespace strida {

uint64_t FileHeader::weights_offset() const { return AlignWeights(uint64_t{sizeof(FileHeader)} + graph_bytes); }

bool IsModelFile(std::span<const std::byte> bytes) {
  // A file that is cut inside the identifier counts, so that it is reported as cut.
  return !bytes.empty() &&
         std::memcmp(bytes.data(), kFileIdentifier.data(), std::min(bytes.size(), kFileIdentifier.size())) == 0;
}

Result<FileHeader> ReadHeader(std::span<const std::byte> file) {
  if (!IsModelFile(file)) {
    STRIDA_TRY(RefuseForeignFile(file));
    return InvalidModel(
        "the file is not a .strida model; if it is an ONNX or TensorFlow model, run `strida convert` on it first");
  }
  FileHeader header;
  if (file.size() < sizeof(header)) {
    return InvalidModel("the file is cut short (truncated) inside its header; copy or convert it again");
  }
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.version > kFormatVersion) {
    return Unsupported("the file has format version {}, but this Strida reads versions up to {}; upgrade Strida",
                       header.version, kFormatVersion);
  }
  if (file.size() < header.file_bytes) {
    return InvalidModel("the file is cut short (truncated): it has {} of its {} bytes; copy or convert it again",
                        file.size(), header.file_bytes);
  }
  if (file.size() > header.file_bytes) {
    return InvalidModel("the file is damaged: it has {} bytes, but its header says {}; copy or convert it again",
                        file.size(), header.file_bytes);
  }
  if (header.version == 0 || header.graph_bytes >= INT32_MAX || header.weights_offset() > file.size() ||
      Checksum(file.subspan(sizeof(header), header.graph_bytes)) != header.graph_checksum) {
    return InvalidModel("the file is damaged: its graph does not match its header; copy or convert it again");
  }
  return header;
}

}  // namespace strida
