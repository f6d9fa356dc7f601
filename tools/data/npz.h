// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "data/array.h"
#include "data/file.h"

namespace strida::cli {

struct NamedTensor {
  std::string name;
  TensorView tensor;
};

// Chooses arrays by name. An empty one takes all.
using ArrayFilter = std::function<bool(const std::string& name)>;

Arrays ReadNpz(SeekableSource& source, const ArrayFilter& is_wanted = {});
Arrays ReadNpz(const std::string& path, const ArrayFilter& is_wanted = {});
void WriteNpz(const std::string& path, std::span<const NamedTensor> tensors);

}  // namespace strida::cli
