// Test cases: folders of inputs, with the outputs that they must give.
#pragma once

#include <string>
#include <vector>

#include "session/agreement.h"
#include "session/ports.h"

namespace strida::cli {

struct Case {
  CaseValues inputs;
  CaseValues expected;
};

// `folder` if it is a case itself, and its test_data_set_N folders. Fails if there are none.
std::vector<std::string> FindCases(const std::string& folder);

// Fails if `target`, which `flag` gave, is a file of one of those cases.
void RefuseToOverwriteCases(const std::string& folder, const std::string& target, std::string_view flag);

// Reads inputs.npz and expected.npz, or else input_N.pb and output_N.pb.
Case ReadCase(const std::string& folder, const Model& model, Links links);

}  // namespace strida::cli
