// The operators of a model's main graph, as its file has them.
#pragma once

#include <string>
#include <vector>

namespace strida::cli {

struct Operator {
  std::string name;
  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// Each comes after those that it reads.
std::vector<Operator> ListOperators(const std::string& path, const std::string& signature);

}  // namespace strida::cli
