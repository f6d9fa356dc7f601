// The part of `convert` that narrows weights and calibrates.
#pragma once

#include "session/options.h"

namespace strida::cli {

// The samples are those of the calibration folder, or else the inputs that are given, or with --verify made up.
Compressed CompressModel(const Model& model, const Options& options, Progress& progress);

// The layers that lose most, and how far the outputs move.
void PrintCompression(const std::string& report_json, const Options& options);

}  // namespace strida::cli
