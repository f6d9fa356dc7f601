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
};

// Takes a SequenceProto for STRIDA_SEQUENCE, and otherwise a TensorProto.
OnnxValue ParseOnnxValue(std::string_view bytes, strida_kind kind);

}  // namespace strida::cli
