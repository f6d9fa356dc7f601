// Turns a picture into the tensor that an input declares.
#pragma once

#include <string_view>
#include <vector>

#include "data/array.h"

namespace strida::cli {

// An element is (sample - mean) * scale, with samples from 0 to 255. Each is empty unless the user gave it.
struct PictureOptions {
  Shape resize;               // Height and width.
  std::vector<double> mean;   // One number, or one for each channel. The default is 0.
  std::vector<double> scale;  // Likewise. The default is 1/255 for a float input, else 1.
};

// `shape` has -1 where any size will do.
Array PictureToArray(std::string_view bytes, DType dtype, Shape shape, const PictureOptions& options);

}  // namespace strida::cli
