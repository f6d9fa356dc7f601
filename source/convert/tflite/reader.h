#pragma once

#include "convert/options.h"
#include "convert/tf/source.h"

namespace strida::tflite {

// Constants may point into `file`.
Result<tf::Source> Read(const std::shared_ptr<Buffer>& file, const ConvertOptions& options, Allowance& allowance);

Result<Wiring> WiringOf(const std::shared_ptr<Buffer>& file, std::string_view signature);

}  // namespace strida::tflite
