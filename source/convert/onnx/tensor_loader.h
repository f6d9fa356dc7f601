#pragma once

#include <memory>
#include <string>

#include "convert/onnx/external_data.h"
#include "convert/onnx/proto.h"
#include "convert/stored_tensor.h"
#include "convert/unsupported_list.h"

namespace strida::onnx {

// Turns ONNX's types and tensors into Strida's. A type that Strida lacks is no error here, so that the import can go
// on to find the rest: it is put on the list, and stands as kUnknown or as a placeholder.
class TensorLoader {
 public:
  TensorLoader(std::shared_ptr<Buffer> file, const std::string& path, UnsupportedList& unsupported,
               Allowance& allowance)
      : file_(std::move(file)), folder_(path, allowance), unsupported_(unsupported), allowance_(allowance) {}

  DType LoadType(int64_t number);
  DeclaredType LoadType(const ValueInfoProto& info);
  // Bytes that are aligned in their file stay there.
  Result<Tensor> Load(const TensorProto& proto);
  Result<Tensor> Load(const SparseTensorProto& proto);

 private:
  Result<Tensor> LoadElements(const TensorProto& proto, Tensor tensor);

  std::shared_ptr<Buffer> file_;
  ModelFolder folder_;
  UnsupportedList& unsupported_;
  Allowance& allowance_;
};

}  // namespace strida::onnx
