#pragma once

#include "problem.h"
#include "program/backend.h"

namespace strida::test {

// A problem's operands in a backend's memory, with random layouts that meet the backend's needs and no more. Each
// input in host memory is read-only and touches an inaccessible page. The outputs share a buffer full of guard bytes.
class Placement {
 public:
  Placement(Backend& backend, const Problem& problem, Random& random);

  // Fills the buffer of the outputs with guard bytes.
  void ResetOutputs();
  // The outputs as the step now describes them. It is an error if any other byte of their buffer has changed.
  Result<std::vector<Array>> ReadOutputs() const;

  Step step;
  std::vector<Binding> slots;

 private:
  void PlaceInput(const Array& array, Layout layout, Random& random);
  // A random distance from the start of a buffer to a binding.
  size_t LeadBytes(DType type, Random& random) const;

  Backend& backend_;
  std::vector<std::shared_ptr<Buffer>> input_buffers_;
  std::shared_ptr<Buffer> output_buffer_;
};

// The primitive, and each operand's type and layout.
std::string Describe(const Step& step);

}  // namespace strida::test
