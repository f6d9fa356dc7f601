#include "convert/allowance.h"

#include <utility>

namespace strida {

bool Allowance::Account::Take(uint64_t amount) {
  left = std::cmp_greater(amount, left) ? -1 : left - static_cast<int64_t>(amount);
  return left >= 0;
}

// The files are all mapped at once, so their sizes are far from overflowing.
void Allowance::AddFile(uint64_t file_bytes) {
  for (Account* account : {&constants_, &description_, &work_}) {
    if (account->left >= 0) account->left += static_cast<int64_t>(file_bytes) * account->per_file_byte;
  }
}

Status Allowance::TakeConstant(DType type, const Dims& shape) {
  if (constants_.Take(ElementCount(shape) * SizeOf(type))) return {};
  return InvalidModel(
      "with {}{}, its sparse, repeated and shared constants take more than 2 GiB beyond {} times the size of its "
      "files; "
      "store each densely, and once",
      type, shape, constants_.per_file_byte);
}

Status Allowance::TakeDescription(uint64_t size_bytes) {
  if (description_.Take(size_bytes)) return {};
  return InvalidModel(
      "its parts are used so often that they describe more than {} times what the file holds; export it again",
      description_.per_file_byte);
}

}  // namespace strida
