#include "convert/onnx/tensor_loader.h"

#include <algorithm>

#include "convert/literals.h"
#include "core/packing.h"

namespace strida::onnx {
namespace {

std::string MissingTypeName(int64_t number) {
  if (number == 8) return "string";
  if (number == 14) return "complex64";
  if (number == 15) return "complex128";
  return Format("type number {}", number);
}

// Each value has either one index into the flattened tensor or an index for each axis.
Status Scatter(const Tensor& values, const Tensor& indices, const Tensor& dense) {
  const Dims sizes = indices.shape.size() == 2 ? dense.shape : Dims{dense.count()};
  if (indices.type != DType::kInt64 || indices.count() != values.count() * sizes.size()) {
    return InvalidModel("its indices, {}{}, do not fit its {} values", indices.type, indices.shape, values.count());
  }
  const int64_t* index = indices.elements<int64_t>().data();
  const int width = SizeOf(dense.type);
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (const int64_t size : sizes) {
      if (*index < 0 || *index >= size) return InvalidModel("its index {} is out of range for size {}", *index, size);
      position = position * size + *index++;
    }
    std::memcpy(dense.data() + position * width, values.data() + i * width, width);
  }
  return {};
}

}  // namespace

DType TensorLoader::LoadType(int64_t number) {
  const DType type = DTypeFromNumber(number);
  if (type == DType::kUnknown) unsupported_.AddType(MissingTypeName(number));
  return type;
}

DeclaredType TensorLoader::LoadType(const ValueInfoProto& info) {
  if (!info.other_kind.empty()) unsupported_.AddType(std::string(info.other_kind));
  if (info.sequence_depth > 1) unsupported_.AddType("sequence of sequences");
  return {.is_array = info.sequence_depth > 0,
          .is_optional = info.is_optional,
          .type = info.element_type == 0 ? DType::kUnknown : LoadType(info.element_type),
          .shape = info.shape};
}

Result<Tensor> TensorLoader::Load(const TensorProto& proto) {
  const DType type = LoadType(proto.type);
  if (type == DType::kUnknown) return FloatList({});
  const Result<Dims> shape = ToDims(proto.dims);
  Result<Tensor> tensor = shape.ok() ? LoadElements(proto, {.type = type, .shape = *shape}) : shape.status();
  if (!tensor.ok()) return tensor.status().In(Format("tensor '{}'", proto.name));
  return tensor;
}

Result<Tensor> TensorLoader::Load(const SparseTensorProto& proto) {
  STRIDA_ASSIGN(const Tensor values, Load(proto.values));
  if (DTypeFromNumber(proto.values.type) == DType::kUnknown) return values;
  STRIDA_ASSIGN(const Tensor indices, Load(proto.indices));
  STRIDA_ASSIGN(const Dims shape, ToDims(proto.dims));
  const std::string context = Format("sparse tensor '{}'", proto.values.name);
  const Result<Tensor> zeros = Zeros(values.type, shape, allowance_);
  if (!zeros.ok()) return zeros.status().In(context);
  const Tensor& dense = *zeros;
  if (Status status = Scatter(values, indices, dense); !status.ok()) return status.In(context);
  return dense;
}

Result<Tensor> TensorLoader::LoadElements(const TensorProto& proto, Tensor tensor) {
  const uint64_t size_bytes = PackedBytes(tensor.type, tensor.count());
  // A list has a number for each element of 6 bits, and for each byte of smaller ones.
  if (IsPacked(tensor.type) && (proto.is_external || proto.raw_data || BitsOf(tensor.type) != 6)) {
    STRIDA_ASSIGN(const Tensor bytes, LoadElements(proto, {DType::kUint8, {static_cast<int64_t>(size_bytes)}}));
    Result<Tensor> unpacked = Unpack(tensor.type, tensor.shape, bytes.elements<const std::byte>());
    bytes.buffer->Evict(0, size_bytes);
    return unpacked;
  }
  if (proto.is_external) {
    STRIDA_ASSIGN(tensor.buffer, ReadExternalData(folder_, proto, size_bytes));
    return StoredTensor(tensor.type, tensor.shape, tensor.buffer, allowance_);
  }
  if (proto.raw_data) return StoredTensor(tensor.type, tensor.shape, PartOf(file_, *proto.raw_data), allowance_);
  // Each element takes at least a byte, which bounds the allocation by the size of the file.
  if (tensor.count() > std::ssize(proto.message)) {
    return InvalidModel("shape {} needs {} elements but has fewer", tensor.shape, tensor.count());
  }
  STRIDA_TRY(allowance_.TakeConstant(tensor.type, tensor.shape));
  STRIDA_ASSIGN(tensor, Tensor::Allocate(tensor.type, tensor.shape));
  STRIDA_TRY(ParseTypedData(proto, tensor));
  PartOf(file_, proto.message)->Evict(0, proto.message.size());
  return tensor;
}

}  // namespace strida::onnx
