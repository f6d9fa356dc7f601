#pragma once

#include <cstdint>

#include "core/tensor.h"

namespace strida {

// What one conversion may spend. A file can name the same bytes many times, or describe much in a few, so each kind of
// spending is limited to a fixed amount and a multiple of the size of the model's files. What is overdrawn stays so.
class Allowance {
 public:
  explicit Allowance(uint64_t file_bytes) { AddFile(file_bytes); }

  // For each further file of the model, once.
  void AddFile(uint64_t file_bytes);

  // For a constant that is loaded, whether it is copied or not. The shape has been checked.
  Status TakeConstant(DType type, const Dims& shape);
  // For the names, lists and options that a reader copies out of a file.
  Status TakeDescription(uint64_t size_bytes);
  // For computing on constants. The unit is about one element that is read or written.
  bool TakeWork(uint64_t work) { return work_.Take(work); }
  bool has_work() const { return work_.left >= 0; }

 private:
  struct Account {
    bool Take(uint64_t amount);

    int64_t left;
    int64_t per_file_byte;
  };

  Account constants_ = {.left = int64_t{1} << 31, .per_file_byte = 8};
  Account description_ = {.left = int64_t{1} << 26, .per_file_byte = 64};
  Account work_ = {.left = int64_t{1} << 29, .per_file_byte = 32};
};

}  // namespace strida
