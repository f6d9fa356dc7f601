#pragma once

#include <deque>
#include <string>

#include "convert/onnx/proto.h"

namespace strida::onnx {

// Replaces each call of one of the model's functions by that function's nodes, unless `custom` lists it. Their new
// names are kept in `names`.
Status InlineFunctions(ModelProto& model, std::span<const std::string> custom, std::deque<std::string>& names);

}  // namespace strida::onnx
