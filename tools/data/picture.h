// PNG and JPEG files.
#pragma once

#include <string_view>
#include <vector>

namespace strida::cli {

struct Picture {
  int height = 0;
  int width = 0;
  int channels = 0;
  std::vector<float> samples;  // [height, width, channels], from 0 to 255 whatever the file's depth.
};

// `channels` is 1 (grey), 3 (RGB) or 4 (RGBA). The picture comes as a viewer shows it: upright, and on white unless
// alpha is asked for.
Picture DecodePicture(std::string_view bytes, int channels);

// Bilinear, and averaging when it shrinks.
Picture Resize(Picture picture, int height, int width);

}  // namespace strida::cli
