#pragma once

#include <string>
#include <vector>

#include "graph/checked_graph.h"
#include "lazy/storage.h"

namespace strida::lazy {

// Keeps all that depends on its inputs pending, and makes a model of it. Afterwards that is ordinary work on the
// examples, so a buffer that the traced code has updated is left as if it had simply run.
class Trace {
 public:
  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  Result<Tensor> AddInput(std::string name, const Tensor& example);
  Status AddOutput(std::string name, const Tensor& tensor);
  Result<CheckedGraph> ToModel() const;

 private:
  struct Port {
    std::string name;
    Expr value;
  };

  std::shared_ptr<bool> open_ = std::make_shared<bool>(true);
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace strida::lazy
