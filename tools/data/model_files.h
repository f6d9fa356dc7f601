// Keeps results from replacing the files of a model. It needs no importer, because a sweep saves its results even for a
// model that fails to load.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "data/file.h"

namespace strida::cli {

// The files that an ONNX model names for its weights. Of a damaged one, those before the damage.
std::set<std::string> ExternalLocations(SeekableSource& model);

// Fails if `target`, which `flag` gave, is the model, its external data, or a SavedModel's graph or variables.
void RefuseToOverwriteModel(const std::string& model, const std::string& target, std::string_view flag = "-o");

}  // namespace strida::cli
