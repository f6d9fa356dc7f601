// A model's inputs, from the user's files or made up.
#pragma once

#include <string>
#include <vector>

#include "picture_input.h"
#include "ports.h"
#include "text.h"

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

enum class OpenSizes { kRefuse, kAssume };

// Zero is safe as any index. Others put more of a model to the test.
enum class Integers { kZero, kVaried };

struct Generated {
  std::vector<std::string> inputs;   // Such as "image float32[1, 3, 224, 224]".
  std::vector<std::string> assumed;  // Such as "batch = 1".
};

// Adds the required inputs and the tensors of state that `values` lacks, the same each time. Axes that share a name
// share their size.
Generated GenerateInputs(const Model& model, const Shapes& shapes, Links links, OpenSizes open_sizes, Values& values,
                         Integers integers = Integers::kZero);

// Calls `run`. If it fails, the message says which inputs were made up, as they may be the cause.
template <typename Run>
auto WithGenerated(const Generated& generated, const Run& run) {
  try {
    return run();
  } catch (const Error& error) {
    if (generated.inputs.empty()) throw;
    Fail("{}\nThe run used generated inputs: {}. Give real ones with --inputs, or other sizes with --shape.",
         error.what(), Abridge(generated.inputs, 3));
  }
}

}  // namespace strida::cli
