#pragma once

#include <memory>

#include "convert/stored_tensor.h"
#include "convert/tf/source.h"
#include "convert/tflite/table.h"

namespace strida::tflite {

// The bytes of a list in a table, or else those that two further fields place after the FlatBuffer.
std::string_view InnerOrOuterBytes(const Table& table, int list, int offset, const Buffer& file);

// `data` is the tensor's buffer, which lies in `file`. The result has no name yet.
Result<tf::SourceTensor> ReadTensor(const Table& table, std::string_view data, const std::shared_ptr<Buffer>& file,
                                    Allowance& allowance);

}  // namespace strida::tflite
