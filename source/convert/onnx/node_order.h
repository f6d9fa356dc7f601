#pragma once

#include <vector>

#include "convert/onnx/proto.h"

namespace strida::onnx {

// Its inputs, and what its graphs read from around them.
std::vector<std::string_view> Reads(const NodeProto& node);

// The nodes, each after those whose outputs it or its graphs read. A graph that is already in order stays so.
Result<std::vector<const NodeProto*>> OrderNodes(const GraphProto& graph);

}  // namespace strida::onnx
