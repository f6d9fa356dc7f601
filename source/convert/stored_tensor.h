// Tensors from what a model file holds, none of which is trusted.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "convert/allowance.h"
#include "core/tensor.h"

namespace strida {

// Checks a shape that must be fully known.
Result<Dims> ToDims(const std::optional<std::vector<int64_t>>& shape);

// The range of a file that `bytes` points into.
std::shared_ptr<Buffer> PartOf(const std::shared_ptr<Buffer>& file, std::string_view bytes);

// Shares the bytes, unless they are packed, not aligned, or bools. They must be exactly as many as the shape needs.
Result<Tensor> StoredTensor(DType type, const Dims& shape, std::shared_ptr<Buffer> bytes, Allowance& allowance);

// For a tensor that a file describes in fewer bytes than it has.
Result<Tensor> Zeros(DType type, const Dims& shape, Allowance& allowance);

// Copies one element to all those after it.
void RepeatFrom(const Tensor& tensor, int64_t element);

}  // namespace strida
