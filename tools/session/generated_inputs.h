// Makes up the inputs that the user leaves out.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "session/ports.h"

namespace strida::cli {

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
