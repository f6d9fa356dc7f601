// What a caller hands to the runtime, and gets from it.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "program/backend.h"

namespace strida {

// An output that each run feeds back as an input of the next.
struct StateLink {
  std::string input;
  std::string output;
};

struct SessionOptions {
  std::shared_ptr<Backend> backend;
  // Host backends. A step that `backend` declines runs on the first of these that can take it.
  std::vector<std::shared_ptr<Backend>> fallbacks;
  bool strict = false;   // Whether a step that `backend` declines is an error instead.
  bool optimize = true;  // False turns off fusion, composition, placement and the reuse of memory.
  std::vector<StateLink> state;
  std::shared_ptr<Budget> budget;  // Null for none.
  double max_work = HUGE_VAL;      // See Interrupt::SetMaxWork.
};

// A dense tensor in the caller's memory, aligned to its element size.
struct TensorRef {
  DType type = DType::kUnknown;
  std::span<const int64_t> shape;
  const void* data = nullptr;
  // In place of `data`: elements of any layout, in a buffer that the backend can bind. They are read where they are.
  Binding resident;
  const Layout* layout = nullptr;
};

// One tensor, or the elements of an array. A tensor owns its bytes, unless they are in a buffer of the caller's.
struct Output {
  bool is_array = false;
  bool absent = false;  // An optional without a value.
  std::vector<Tensor> tensors;
};

}  // namespace strida
