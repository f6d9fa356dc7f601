#include "strida/tensor.h"

#include <mutex>

#include "bindings/backends.h"
#include "bindings/boundary.h"
#include "bindings/value.h"
#include "runtime/eager.h"
#include "schema/op_generated.h"

struct strida_tensor {
  strida::RuntimeValue value;
};

struct strida_array {
  strida::RuntimeValue value;
};

namespace strida {
namespace {

struct Shared {
  std::mutex mutex;
  std::unique_ptr<Eager> eager;
};

// It is never destroyed, so that handles can be freed while the process exits.
Shared& TheShared() {
  static auto* const shared = new Shared;
  return *shared;
}

// Runs the body of a C function with the engine to itself.
template <typename Body>
strida_status WithEager(const char* function, std::initializer_list<Required> parameters, Body body) {
  return Guard(function, parameters, [&]() -> Status {
    Shared& shared = TheShared();
    const std::lock_guard lock(shared.mutex);
    if (!shared.eager) {
      STRIDA_ASSIGN(SessionOptions options, MakeSerialCpuBackends());
      shared.eager = std::make_unique<Eager>(std::move(options));
    }
    return body(*shared.eager);
  });
}

template <typename Handle>
Status Hand(Result<RuntimeValue> result, Handle** handle) {
  STRIDA_TRY(result.status());
  *handle = new Handle{*std::move(result)};
  return {};
}

template <typename Handle>
void Free(Handle* handle) {
  if (handle == nullptr) return;
  const std::lock_guard lock(TheShared().mutex);
  TheShared().eager->Release(handle->value);
  delete handle;
}

Result<RuntimeValue> Integer(Eager& eager, int64_t number) { return eager.Upload({DType::kInt64, {}, &number}); }

Result<RuntimeValue> Integers(Eager& eager, const int64_t* numbers, size_t count) {
  const Dims shape{static_cast<int64_t>(count)};
  STRIDA_TRY(CheckShape(shape));
  return eager.Upload({DType::kInt64, shape, numbers});
}

Attribute Number(std::string name, int64_t number) { return {std::move(name), std::vector<int64_t>{number}}; }

Result<RuntimeValue> Create(Eager& eager, strida_dtype dtype, const strida_array_options& options) {
  if (DTypeFromNumber(dtype) == DType::kUnknown) return InvalidArgument("no element type has the number {}", dtype);
  std::vector<Attribute> attributes{Number("dtype", dtype), Number("dynamic_size", options.fixed_size == 0 ? 1 : 0),
                                    Number("identical_shapes", options.identical_shapes)};
  if (options.has_element_shape != 0) {
    const int rank = options.element_rank;
    if (rank < 0 || rank > kMaxRank) {
      return InvalidArgument("element_shape has {} axes, but may have from 0 to {}", rank, kMaxRank);
    }
    if (rank > 0 && options.element_shape == nullptr) return InvalidArgument("element_shape is null");
    attributes.push_back({"element_shape", std::vector<int64_t>(options.element_shape, options.element_shape + rank)});
  }
  STRIDA_ASSIGN(const RuntimeValue size, Integer(eager, options.size));
  return eager.Apply(Op::TensorArrayCreate, {&size}, std::move(attributes));
}

}  // namespace
}  // namespace strida

using strida::Eager;
using strida::Guard;
using strida::Hand;
using strida::Integer;
using strida::Integers;
using strida::Number;
using strida::Op;
using strida::RuntimeValue;
using strida::Status;
using strida::WithEager;

strida_status strida_tensor_create(const strida_tensor_view* view, strida_tensor** tensor) {
  return WithEager(__func__, {{"view", view}, {"tensor", tensor}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const strida::TensorRef given, strida::ToTensorRef(*view));
    return Hand(eager.Upload(given), tensor);
  });
}

void strida_tensor_free(strida_tensor* tensor) { strida::Free(tensor); }

strida_status strida_tensor_describe(const strida_tensor* tensor, strida_dtype* dtype, int32_t* rank,
                                     const int64_t** shape) {
  return Guard(__func__, {{"tensor", tensor}, {"dtype", dtype}, {"rank", rank}, {"shape", shape}}, [&]() -> Status {
    const strida::RuntimeTensor& held = tensor->value.tensor;
    *dtype = static_cast<strida_dtype>(held.type);
    *rank = held.layout.rank();
    *shape = held.layout.sizes.data();
    return {};
  });
}

strida_status strida_tensor_copy_to(const strida_tensor* tensor, void* buffer, size_t size_bytes) {
  return WithEager(__func__, {{"tensor", tensor}, {"buffer", buffer, size_bytes}}, [&](Eager& eager) -> Status {
    const strida::RuntimeTensor& held = tensor->value.tensor;
    if (const size_t needed = held.layout.count() * SizeOf(held.type); size_bytes < needed) {
      return strida::InvalidArgument("{}{} needs {} bytes, but the buffer has {}", held.type, held.layout.sizes, needed,
                                     size_bytes);
    }
    return eager.Download(held, static_cast<std::byte*>(buffer));
  });
}

strida_status strida_array_create(strida_dtype dtype, const strida_array_options* options, strida_array** array) {
  return WithEager(__func__, {{"array", array}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const strida_array_options given, strida::ReadOptions(options));
    return Hand(strida::Create(eager, dtype, given), array);
  });
}

strida_status strida_array_split_chunks(const strida_tensor* tensor, int64_t chunk, int64_t axis,
                                        strida_array** array) {
  return WithEager(__func__, {{"tensor", tensor}, {"array", array}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue size, Integer(eager, chunk));
    return Hand(eager.Apply(Op::TensorArraySplit, {&tensor->value, &size}, {Number("axis", axis)}), array);
  });
}

strida_status strida_array_split(const strida_tensor* tensor, const int64_t* lengths, size_t count, int64_t axis,
                                 strida_array** array) {
  const auto split = [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue list, Integers(eager, lengths, count));
    return Hand(eager.Apply(Op::TensorArraySplit, {&tensor->value, &list}, {Number("axis", axis)}), array);
  };
  return WithEager(__func__, {{"tensor", tensor}, {"lengths", lengths, count}, {"array", array}}, split);
}

void strida_array_free(strida_array* array) { strida::Free(array); }

strida_status strida_array_dtype(const strida_array* array, strida_dtype* dtype) {
  return WithEager(__func__, {{"array", array}, {"dtype", dtype}}, [&](Eager&) -> Status {
    *dtype = static_cast<strida_dtype>(array->value.array->element.type);
    return {};
  });
}

strida_status strida_array_size(const strida_array* array, int64_t* size) {
  return WithEager(__func__, {{"array", array}, {"size", size}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue result, eager.Apply(Op::TensorArraySize, {&array->value}));
    return eager.Download(result.tensor, reinterpret_cast<std::byte*>(size));
  });
}

strida_status strida_array_read(const strida_array* array, int64_t index, strida_tensor** element) {
  return WithEager(__func__, {{"array", array}, {"element", element}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue position, Integer(eager, index));
    return Hand(eager.Apply(Op::TensorArrayRead, {&array->value, &position}), element);
  });
}

strida_status strida_array_gather(const strida_array* array, const int64_t* indices, size_t count,
                                  strida_tensor** stacked) {
  const auto gather = [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue list, Integers(eager, indices, count));
    return Hand(eager.Apply(Op::TensorArrayGather, {&array->value, &list}), stacked);
  };
  return WithEager(__func__, {{"array", array}, {"indices", indices, count}, {"stacked", stacked}}, gather);
}

strida_status strida_array_concat(const strida_array* array, int64_t axis, int32_t new_axis, strida_tensor** joined) {
  return WithEager(__func__, {{"array", array}, {"joined", joined}}, [&](Eager& eager) {
    return Hand(
        eager.Apply(Op::TensorArrayConcat, {&array->value}, {Number("axis", axis), Number("new_axis", new_axis)}),
        joined);
  });
}

strida_status strida_array_write(const strida_array* array, int64_t index, const strida_tensor* element,
                                 strida_array** edited) {
  return WithEager(__func__, {{"array", array}, {"element", element}, {"edited", edited}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue position, Integer(eager, index));
    return Hand(eager.Apply(Op::TensorArrayWrite, {&array->value, &position, &element->value}), edited);
  });
}

strida_status strida_array_insert(const strida_array* array, int64_t index, const strida_tensor* element,
                                  strida_array** edited) {
  return WithEager(__func__, {{"array", array}, {"element", element}, {"edited", edited}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue position, Integer(eager, index));
    return Hand(eager.Apply(Op::TensorArrayInsert, {&array->value, &element->value, &position}), edited);
  });
}

strida_status strida_array_erase(const strida_array* array, int64_t index, strida_array** edited) {
  return WithEager(__func__, {{"array", array}, {"edited", edited}}, [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue position, Integer(eager, index));
    return Hand(eager.Apply(Op::TensorArrayErase, {&array->value, &position}), edited);
  });
}

strida_status strida_array_scatter(const strida_array* array, const int64_t* indices, size_t count,
                                   const strida_tensor* rows, strida_array** edited) {
  const auto scatter = [&](Eager& eager) -> Status {
    STRIDA_ASSIGN(const RuntimeValue list, Integers(eager, indices, count));
    return Hand(eager.Apply(Op::TensorArrayScatter, {&array->value, &list, &rows->value}), edited);
  };
  return WithEager(__func__, {{"array", array}, {"indices", indices, count}, {"rows", rows}, {"edited", edited}},
                   scatter);
}
