#pragma once

#include <memory>
#include <set>
#include <string>

#include "convert/onnx/model_folder.h"
#include "convert/onnx/proto.h"

namespace strida::onnx {

// The paths of all that a model names, whether or not they exist or may be read.
std::set<std::string> ListExternalFiles(const ModelProto& model, const std::string& model_path);

// The mapped bytes of a tensor, at any alignment.
Result<std::shared_ptr<Buffer>> ReadExternalData(ModelFolder& folder, const TensorProto& tensor, uint64_t size_bytes);

}  // namespace strida::onnx
