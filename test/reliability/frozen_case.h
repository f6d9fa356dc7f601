// The frozen files of test/compatibility, which hold every operator, as work for the tests of reliability.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/array.h"

namespace strida::test {

// Makes a call of the C API, and sees to its status.
using Caller = std::function<void(const std::function<strida_status()>& call)>;
void CallOrThrow(const std::function<strida_status()>& call);

// The shapes and elements of all outputs, in order.
using Transcript = std::vector<double>;
void Record(const TensorView& tensor, Transcript& transcript);
// Up to float32's rounding.
bool Agree(const Transcript& actual, const Transcript& expected);

class FrozenCase {
 public:
  // But for the one that needs a custom operator.
  static std::vector<std::string> Names();
  explicit FrozenCase(const std::string& name);

  const std::string& path() const { return path_; }
  // Runs its steps in a new session.
  Transcript Run(const strida_model* model, const strida_session_options& options, const Caller& call) const;

 private:
  std::string path_;
  std::vector<cli::Arrays> steps_;
};

}  // namespace strida::test
