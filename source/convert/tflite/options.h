// What the operators of a TFLite file are called, and their options under the names that the rules know.
#pragma once

#include "convert/tf/source.h"
#include "convert/tflite/table.h"

namespace strida::tflite {

std::string BuiltinName(int32_t code);

// These add options to an operation that has its type. The first returns the subgraphs that they name.
std::vector<int64_t> ReadBuiltinOptions(const Table& op, tf::Operation& operation);
// A Flex operator also gets TensorFlow's name as its type.
Status ReadCustomOptions(std::string_view bytes, tf::Operation& operation, Allowance& allowance);

}  // namespace strida::tflite
