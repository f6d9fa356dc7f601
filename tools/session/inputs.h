// A model's inputs, from the user's files.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "session/picture_input.h"
#include "session/ports.h"

namespace strida::cli {

struct InputOptions {
  std::vector<std::string> archives;  // A .npz file for each step.
  std::string resume;                 // A .npz file that holds the state, or empty.
  std::vector<std::string> files;     // NAME=FILE, or FILE if the model needs one input. They override the archive.
  PictureOptions picture;
};

// Those of one step. Only an archive sets the state after the first.
Values ReadInputs(const Model& model, const InputOptions& options, const Shapes& shapes, Links links, size_t step = 0);

// Fails if `target` is one of the files that ReadInputs reads.
void RefuseToOverwriteInputs(const Model& model, const InputOptions& options, Links links, const std::string& target,
                             std::string_view flag = "-o");

// For flags that several models share. Removes the shapes and the files that are for inputs which this one lacks, and
// returns what it removed.
std::vector<std::string> DropOtherInputs(const Model& model, Shapes& shapes, InputOptions& options);

}  // namespace strida::cli
