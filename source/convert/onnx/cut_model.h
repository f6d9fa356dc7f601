// Cutting an ONNX model before it is imported, so that what is cut away need not be supported.
#pragma once

#include <deque>
#include <string>

#include "convert/cut.h"
#include "convert/onnx/proto.h"

namespace strida::onnx {

Result<Wiring> WiringOf(const ModelProto& model);

// `names` receives the text of new names, and must outlive the model.
Status CutModel(ModelProto& model, const Cut& cut, std::deque<std::string>& names);

}  // namespace strida::onnx
