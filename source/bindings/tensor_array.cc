// The C API of TensorArrays. Each call runs one operator, on tensors whose work has been done.
#include "bindings/tensor.h"
#include "bindings/value.h"
#include "lazy/exchange.h"
#include "schema/op_generated.h"

struct strida_array {
  strida::lazy::Device* device;
  strida::RuntimeValue value;
  bool has_device;  // Until it is given a tensor, all its slots are unset, and it can move to any.
};

namespace strida {
namespace {

using lazy::Int;

Result<RuntimeValue> Integer(lazy::Device& device, int64_t number) {
  return device.eager().Upload({DType::kInt64, {}, &number});
}

Result<RuntimeValue> Integers(lazy::Device& device, const int64_t* numbers, size_t count) {
  const Dims shape{static_cast<int64_t>(count)};
  STRIDA_TRY(CheckShape(shape));
  return device.eager().Upload({DType::kInt64, shape, numbers});
}

Status HandArray(lazy::Device& device, Result<RuntimeValue> result, bool has_device, strida_array** array) {
  STRIDA_TRY(result.status());
  *array = new strida_array{&device, *std::move(result), has_device};
  return {};
}

Status HandTensor(const strida_array& array, const Result<RuntimeValue>& result, strida_tensor** tensor) {
  return result.ok() ? Hand("", lazy::FromRuntime(*array.device, result->tensor), tensor) : result.status();
}

Result<RuntimeValue> Create(lazy::Device& device, const ElementType& element, int64_t size) {
  std::vector<Attribute> attributes{Int("dtype", static_cast<int64_t>(element.type)),
                                    Int("dynamic_size", element.dynamic_size ? 1 : 0),
                                    Int("identical_shapes", element.identical_shapes ? 1 : 0)};
  if (element.shape) attributes.push_back(lazy::Ints("element_shape", *element.shape));
  STRIDA_ASSIGN(const RuntimeValue count, Integer(device, size));
  return device.eager().Apply(Op::TensorArrayCreate, {&count}, std::move(attributes));
}

Result<ElementType> ToElementType(strida_dtype dtype, const strida_array_options& options) {
  STRIDA_ASSIGN(const DType type, ToKnownType(dtype));
  ElementType element{
      .type = type, .dynamic_size = options.fixed_size == 0, .identical_shapes = options.identical_shapes != 0};
  STRIDA_TRY(lazy::CheckHoldable(element.type));
  if (options.has_element_shape == 0) return element;
  const int rank = options.element_rank;
  if (rank < 0 || rank > kMaxRank) {
    return InvalidArgument("element_shape has {} axes, but may have from 0 to {}", rank, kMaxRank);
  }
  if (rank > 0 && options.element_shape == nullptr) return InvalidArgument("element_shape is null");
  element.shape.emplace(options.element_shape, options.element_shape + rank);
  return element;
}

Status Split(const lazy::Tensor& tensor, const Result<RuntimeValue>& lengths, int64_t axis, strida_array** array) {
  STRIDA_TRY(lengths.status());
  RuntimeValue whole;
  STRIDA_ASSIGN(whole.tensor, lazy::ToRuntime(tensor));
  lazy::Device& device = tensor.device();
  return HandArray(device, device.eager().Apply(Op::TensorArraySplit, {&whole, &*lengths}, {Int("axis", axis)}), true,
                   array);
}

// Write, insert and scatter. The positions are on the tensor's device.
Status Put(Op op, const strida_array& array, const Result<RuntimeValue>& positions, const lazy::Tensor& tensor,
           strida_array** edited) {
  STRIDA_TRY(positions.status());
  lazy::Device& device = tensor.device();
  RuntimeValue source = array.value;
  if (&device != array.device) {
    if (array.has_device) {
      return InvalidArgument("{}: the array is on {}, but the tensor is on {}; move it with `to`", OpName(op),
                             array.device->name(), device.name());
    }
    STRIDA_ASSIGN(source, Create(device, array.value.array->element, array.value.array->size()));
  }
  RuntimeValue element;
  STRIDA_ASSIGN(element.tensor, lazy::ToRuntime(tensor));
  const RuntimeValue* second = &*positions;
  const RuntimeValue* third = &element;
  if (op == Op::TensorArrayInsert) std::swap(second, third);
  return HandArray(device, device.eager().Apply(op, {&source, second, third}), true, edited);
}

}  // namespace
}  // namespace strida

using strida::HandArray;
using strida::HandTensor;
using strida::Integer;
using strida::Integers;
using strida::Locked;
using strida::Op;
using strida::RuntimeValue;
using strida::Status;
namespace lazy = strida::lazy;

strida_status strida_array_create(strida_dtype dtype, const strida_array_options* options, strida_array** array) {
  return Locked(__func__, {{"array", array}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida_array_options given, strida::ReadOptions(options));
    STRIDA_ASSIGN(const strida::ElementType element, strida::ToElementType(dtype, given));
    STRIDA_ASSIGN(lazy::Device* const host, strida::FindTensorDevice(nullptr));
    return HandArray(*host, strida::Create(*host, element, given.size), false, array);
  });
}

strida_status strida_array_split_chunks(const strida_tensor* tensor, int64_t chunk, int64_t axis,
                                        strida_array** array) {
  return Locked(__func__, {{"tensor", tensor}, {"array", array}},
                [&] { return strida::Split(*tensor, Integer(tensor->device(), chunk), axis, array); });
}

strida_status strida_array_split(const strida_tensor* tensor, const int64_t* lengths, size_t count, int64_t axis,
                                 strida_array** array) {
  return Locked(__func__, {{"tensor", tensor}, {"lengths", lengths, count}, {"array", array}},
                [&] { return strida::Split(*tensor, Integers(tensor->device(), lengths, count), axis, array); });
}

void strida_array_free(strida_array* array) {
  if (array == nullptr) return;
  const std::lock_guard lock(lazy::Mutex());
  array->device->eager().Release(array->value);
  delete array;
}

strida_status strida_array_dtype(const strida_array* array, strida_dtype* dtype) {
  return Locked(__func__, {{"array", array}, {"dtype", dtype}}, [&]() -> Status {
    *dtype = static_cast<strida_dtype>(array->value.array->element.type);
    return {};
  });
}

strida_status strida_array_size(const strida_array* array, int64_t* size) {
  return Locked(__func__, {{"array", array}, {"size", size}}, [&]() -> Status {
    strida::Eager& eager = array->device->eager();
    STRIDA_ASSIGN(const RuntimeValue result, eager.Apply(Op::TensorArraySize, {&array->value}));
    return eager.Download(result.tensor, reinterpret_cast<std::byte*>(size));
  });
}

strida_status strida_array_read(const strida_array* array, int64_t index, strida_tensor** element) {
  return Locked(__func__, {{"array", array}, {"element", element}}, [&]() -> Status {
    STRIDA_ASSIGN(const RuntimeValue position, Integer(*array->device, index));
    return HandTensor(*array, array->device->eager().Apply(Op::TensorArrayRead, {&array->value, &position}), element);
  });
}

strida_status strida_array_gather(const strida_array* array, const int64_t* indices, size_t count,
                                  strida_tensor** stacked) {
  return Locked(__func__, {{"array", array}, {"indices", indices, count}, {"stacked", stacked}}, [&]() -> Status {
    STRIDA_ASSIGN(const RuntimeValue list, Integers(*array->device, indices, count));
    return HandTensor(*array, array->device->eager().Apply(Op::TensorArrayGather, {&array->value, &list}), stacked);
  });
}

strida_status strida_array_concat(const strida_array* array, int64_t axis, int32_t new_axis, strida_tensor** joined) {
  return Locked(__func__, {{"array", array}, {"joined", joined}}, [&] {
    const std::vector attributes = {lazy::Int("axis", axis), lazy::Int("new_axis", new_axis)};
    return HandTensor(*array, array->device->eager().Apply(Op::TensorArrayConcat, {&array->value}, attributes), joined);
  });
}

strida_status strida_array_write(const strida_array* array, int64_t index, const strida_tensor* element,
                                 strida_array** edited) {
  return Locked(__func__, {{"array", array}, {"element", element}, {"edited", edited}}, [&] {
    return strida::Put(Op::TensorArrayWrite, *array, Integer(element->device(), index), *element, edited);
  });
}

strida_status strida_array_insert(const strida_array* array, int64_t index, const strida_tensor* element,
                                  strida_array** edited) {
  return Locked(__func__, {{"array", array}, {"element", element}, {"edited", edited}}, [&] {
    return strida::Put(Op::TensorArrayInsert, *array, Integer(element->device(), index), *element, edited);
  });
}

strida_status strida_array_erase(const strida_array* array, int64_t index, strida_array** edited) {
  return Locked(__func__, {{"array", array}, {"edited", edited}}, [&]() -> Status {
    lazy::Device& device = *array->device;
    STRIDA_ASSIGN(const RuntimeValue position, Integer(device, index));
    return HandArray(device, device.eager().Apply(Op::TensorArrayErase, {&array->value, &position}), array->has_device,
                     edited);
  });
}

strida_status strida_array_scatter(const strida_array* array, const int64_t* indices, size_t count,
                                   const strida_tensor* rows, strida_array** edited) {
  const auto scatter = [&] {
    return strida::Put(Op::TensorArrayScatter, *array, Integers(rows->device(), indices, count), *rows, edited);
  };
  return Locked(__func__, {{"array", array}, {"indices", indices, count}, {"rows", rows}, {"edited", edited}}, scatter);
}
