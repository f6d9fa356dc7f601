// Keeps results from replacing the files of a model. It needs no importer, because a sweep saves its results even for a
// model that fails to load.
#pragma once

#include <string>
#include <string_view>

namespace strida::cli {

// Fails if `target`, which `flag` gave, is the model, its external data, or a SavedModel's graph or variables.
void RefuseToOverwriteModel(const std::string& model, const std::string& target, std::string_view flag = "-o");

}  // namespace strida::cli
