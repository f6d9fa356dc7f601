#pragma once

#include <map>
#include <memory>
#include <string>

#include "convert/allowance.h"

namespace strida::onnx {

// The files of weights beside a model. A model is untrusted, and so are the links that came with it, so it reaches only
// regular files in or below its own folder.
class ModelFolder {
 public:
  ModelFolder(std::string model_path, Allowance& allowance)
      : model_path_(std::move(model_path)), allowance_(allowance) {}

  // `location` is relative to the folder. Each file is mapped once, and adds to the allowance.
  Result<std::shared_ptr<Buffer>> Map(std::string_view location);

 private:
  Result<std::string> Locate(std::string_view location) const;

  std::string model_path_;
  Allowance& allowance_;
  std::map<std::string, std::shared_ptr<Buffer>, std::less<>> by_location_;
  std::map<std::string, std::shared_ptr<Buffer>> by_path_;  // Many locations may spell one path.
};

}  // namespace strida::onnx
