// NumPy's .npy format.
#pragma once

#include <string>

#include "data/array.h"
#include "data/file.h"

namespace strida::cli {

// Takes versions 1 to 3, either byte order, and C or Fortran order.
Array ReadNpy(ByteSource& source);

// What comes before the tensor's bytes.
std::string NpyHeader(const TensorView& tensor);

void WriteNpy(const std::string& path, const TensorView& tensor);

}  // namespace strida::cli
