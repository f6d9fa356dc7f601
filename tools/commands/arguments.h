// The values of flags. What cannot be read throws UsageError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "session/ports.h"
#include "strida/convert.hpp"

namespace strida::cli {

// Each is NAME=1x3x224x224, NAME=[1, 3, 224, 224] or the like. A scalar is NAME=.
Shapes ParseShapes(const std::vector<std::string>& texts);

// The same, but a name may come several times. Set i has each input's i-th shape, or its only one.
std::vector<Shapes> ParseShapeSets(const std::vector<std::string>& texts);

// Each is INPUT=OUTPUT.
std::vector<StateLink> ParseLinks(const std::vector<std::string>& texts);

// Each is TENSOR or TENSOR=TYPE.
std::vector<NewInput> ParseNewInputs(const std::vector<std::string>& texts);

// HEIGHTxWIDTH, or one number for a square.
Shape ParsePictureSize(std::string_view text);

// Separated by commas. Each may be a fraction, such as 1/255.
std::vector<double> ParseNumbers(std::string_view flag, std::string_view text);

// Such as 512M, 2GiB, 1.5G or 1000000, in either case. As for GNU's tools, K and KiB are 1,024 bytes, and KB is 1,000.
uint64_t ParseByteSize(std::string_view flag, std::string_view text);

}  // namespace strida::cli
