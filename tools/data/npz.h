// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <span>
#include <string>

#include "data/array.h"
#include "data/file.h"

namespace strida::cli {

struct NamedTensor {
  std::string name;
  TensorView tensor;
};

Arrays ReadNpz(SeekableSource& source);
Arrays ReadNpz(const std::string& path);
void WriteNpz(const std::string& path, std::span<const NamedTensor> tensors);

}  // namespace strida::cli
