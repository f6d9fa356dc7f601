#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "convert/onnx/proto.h"

namespace strida::onnx {

// The paths of all that a model names, whether or not they exist or may be read.
std::set<std::string> ListExternalFiles(const ModelProto& model, const std::string& model_path);

// The files of weights beside a model. A model is untrusted, so it cannot name a file outside its own folder.
class ExternalData {
 public:
  explicit ExternalData(std::string model_path) : model_path_(std::move(model_path)) {}

  // The mapped bytes of a tensor, at any alignment.
  Result<std::shared_ptr<Buffer>> Read(const TensorProto& tensor, uint64_t size_bytes);

 private:
  Result<std::shared_ptr<Buffer>> Map(std::string_view location);

  std::string model_path_;
  std::map<std::string_view, std::shared_ptr<Buffer>> files_;
};

}  // namespace strida::onnx
