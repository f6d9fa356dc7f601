#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/graph_runner.h"

namespace strida {

// Runs operators one at a time, each as a graph of one node, so that they are lowered and planned as in a model. It is
// for one thread at a time, which includes copying and dropping its values, and it must outlive those.
class Eager {
 public:
  explicit Eager(SessionOptions options) : engine_(std::move(options)) {}

  // Copies a tensor whose shape has been checked.
  Result<RuntimeValue> Upload(const TensorRef& tensor);
  // Writes the elements in row-major order.
  Status Download(const RuntimeTensor& tensor, std::byte* elements);

  // The inputs must suit the operator in number, and the attributes must be integers.
  Result<RuntimeValue> Apply(Op op, std::initializer_list<const RuntimeValue*> inputs,
                             std::vector<Attribute> attributes = {});
  // Drops a value, and gives memory back if much is unused.
  void Release(RuntimeValue& value);
  void Trim();
  // Forgets all that the backend has prepared.
  void DropPlans();

  Engine& engine() { return engine_; }

  // Since it was made.
  const Counters& counters() const { return engine_.counters; }

 private:
  struct Operator {
    Operator(Engine& engine, Graph one_node, bool sizes_vary)
        : graph(std::move(one_node)), runner(engine, graph, sizes_vary, nullptr) {}

    Graph graph;
    GraphRunner runner;
  };
  // The operator, its number of inputs, and its attributes as text.
  using Key = std::tuple<Op, size_t, std::string>;

  Engine engine_;
  std::map<Key, Operator> operators_;
};

}  // namespace strida
