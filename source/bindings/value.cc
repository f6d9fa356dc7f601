#include "bindings/value.h"

#include "bindings/boundary.h"

namespace strida {
namespace {

Status CheckLive(const strida_value& value) {
  if (value.output != nullptr) return {};
  return InvalidArgument("the value is from an earlier run; use strida_value_keep to hold on to one");
}

}  // namespace

Result<DType> ToKnownType(strida_dtype dtype) {
  const DType type = DTypeFromNumber(dtype);
  if (type == DType::kUnknown) return InvalidArgument("no element type has the number {}", dtype);
  return type;
}

strida_tensor_view ViewOf(const Tensor& tensor) {
  return {.dtype = static_cast<strida_dtype>(tensor.type),
          .rank = tensor.shape.size(),
          .shape = tensor.shape.data(),
          .data = tensor.buffer ? tensor.data() : nullptr};
}

Result<TensorRef> ToTensorRef(const strida_tensor_view& view) {
  STRIDA_ASSIGN(const DType type, ToKnownType(view.dtype));
  if (view.rank < 0 || view.rank > kMaxRank) {
    return InvalidArgument("the rank is {}, but must be from 0 to {}", view.rank, kMaxRank);
  }
  if (view.rank > 0 && view.shape == nullptr) return InvalidArgument("the shape is null");
  const std::span shape(view.shape, view.rank);
  STRIDA_TRY(CheckShape(shape));
  if (view.data == nullptr && ElementCount(shape) > 0) return InvalidArgument("the data is null");
  return TensorRef{.type = type, .shape = shape, .data = view.data};
}

strida_value* NewKeptValue(Output output) {
  auto value = std::make_unique<strida_value>();
  value->kept = std::make_unique<Output>(std::move(output));
  value->output = value->kept.get();
  return value.release();
}

}  // namespace strida

using strida::DType;
using strida::Guard;
using strida::Status;

// The names are literals, so they end in a NUL.
const char* strida_dtype_name(strida_dtype dtype) { return ToString(strida::DTypeFromNumber(dtype)).data(); }

size_t strida_dtype_size(strida_dtype dtype) {
  const DType type = strida::DTypeFromNumber(dtype);
  return type == DType::kUnknown ? 0 : SizeOf(type);
}

strida_status strida_value_describe(const strida_value* value, strida_kind* kind, size_t* count) {
  return Guard(__func__, {{"value", value}, {"kind", kind}, {"count", count}}, [&]() -> Status {
    STRIDA_TRY(strida::CheckLive(*value));
    const strida::Output& output = *value->output;
    *kind = strida::KindOf(output);
    *count = output.tensors.size();
    return {};
  });
}

strida_status strida_value_tensor(const strida_value* value, size_t index, strida_tensor_view* tensor) {
  return Guard(__func__, {{"value", value}, {"tensor", tensor}}, [&]() -> Status {
    STRIDA_TRY(strida::CheckLive(*value));
    const std::vector<strida::Tensor>& tensors = value->output->tensors;
    if (index >= tensors.size()) {
      return strida::InvalidArgument("there is no tensor {} in a value that has {}", index, tensors.size());
    }
    *tensor = strida::ViewOf(tensors[index]);
    return {};
  });
}

strida_status strida_value_keep(const strida_value* value, strida_value** kept) {
  return Guard(__func__, {{"value", value}, {"kept", kept}}, [&]() -> Status {
    STRIDA_TRY(strida::CheckLive(*value));
    *kept = strida::NewKeptValue(*value->output);
    return {};
  });
}

void strida_value_free(strida_value* kept) {
  if (kept != nullptr && kept->kept != nullptr) delete kept;  // The others belong to a session.
}
