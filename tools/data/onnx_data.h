// The .pb files of ONNX's test data. Nothing in them says which message they hold.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/array.h"

namespace strida::cli {

struct OnnxValue {
  std::string name;  // May be empty.
  std::vector<Array> tensors;
  bool absent = false;
};

// Takes the OptionalProto, SequenceProto or TensorProto that the port calls for.
OnnxValue ParseOnnxValue(std::string_view bytes, const Port& port);

}  // namespace strida::cli
