// The C API of making tensors, and of reaching their elements.
#include "bindings/tensor.h"

#include "bindings/value.h"
#include "lazy/exchange.h"
#include "lazy/operators.h"

namespace strida {
namespace {

// What strida_tensor_lend gives out.
struct Loan {
  lazy::Tensor tensor;

  static void End(void* context) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(context));
    const std::lock_guard lock(lazy::Mutex());
    loan->tensor.storage->EndLoan();
  }
};

}  // namespace

Status Named(std::string_view name, const Status& status) {
  return status.ok() || name.empty() ? status : status.In(name);
}

Status Hand(std::string_view name, Result<lazy::Tensor>&& tensor, strida_tensor** handle) {
  if (!tensor.ok()) return Named(name, tensor.status());
  *handle = new strida_tensor{*std::move(tensor)};
  return {};
}

Result<DType> ToDType(strida_dtype dtype) {
  if (dtype == STRIDA_UNKNOWN_DTYPE) return DType::kUnknown;
  STRIDA_ASSIGN(const DType type, ToKnownType(dtype));
  STRIDA_TRY(lazy::CheckHoldable(type));
  return type;
}

Result<lazy::Argument> ToArgument(const strida_operand& operand) {
  if (operand.tensor != nullptr) return lazy::Argument(*operand.tensor);
  const strida_number& number = operand.number;
  if (number.dtype == STRIDA_FLOAT64) return lazy::Argument(DType::kFloat64, Scalar::Real(number.real));
  if (number.dtype == STRIDA_BOOL) return lazy::Argument(DType::kBool, {number.integer != 0 ? 1 : 0});
  if (number.dtype == STRIDA_INT64 || number.dtype == STRIDA_UINT64) {
    return lazy::Argument(DTypeFromNumber(number.dtype), {number.integer});
  }
  return InvalidArgument("an operand is no tensor, and no number of type bool, int64, uint64 or float64");
}

Result<std::vector<lazy::Argument>> ToArguments(const strida_tensor* const* tensors, size_t count) {
  std::vector<lazy::Argument> arguments;
  for (const strida_tensor* tensor : std::span(tensors, count)) {
    if (tensor == nullptr) return InvalidArgument("tensor {} of the list is null", arguments.size());
    arguments.emplace_back(*tensor);
  }
  return arguments;
}

}  // namespace strida

using strida::DType;
using strida::FindTensorDevice;
using strida::Guard;
using strida::Hand;
using strida::Locked;
using strida::Status;
using strida::ToDType;
namespace lazy = strida::lazy;

strida_status strida_tensor_create(const strida_tensor_view* view, strida_tensor** tensor) {
  return Locked(__func__, {{"view", view}, {"tensor", tensor}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida::TensorRef given, strida::ToTensorRef(*view));
    STRIDA_TRY(strida::lazy::CheckHoldable(given.type));
    STRIDA_ASSIGN(lazy::Device* const host, FindTensorDevice(nullptr));
    return Hand("", lazy::Upload(*host, given.type, given.shape, given.data), tensor);
  });
}

strida_status strida_tensor_full(const int64_t* shape, size_t rank, strida_number value, strida_dtype dtype,
                                 const char* device, strida_tensor** tensor) {
  return Locked(__func__, {{"shape", shape, rank}, {"tensor", tensor}}, [&]() -> Status {
    STRIDA_ASSIGN(const DType type, ToDType(dtype));
    STRIDA_ASSIGN(const lazy::Argument number, strida::ToArgument({.number = value}));
    STRIDA_ASSIGN(lazy::Device* const home, FindTensorDevice(device));
    return Hand("", lazy::Full(*home, {shape, rank}, number, type), tensor);
  });
}

strida_status strida_tensor_arange(strida_number start, strida_number end, strida_number step, strida_dtype dtype,
                                   const char* device, strida_tensor** tensor) {
  return Locked(__func__, {{"tensor", tensor}}, [&]() -> Status {
    STRIDA_ASSIGN(const DType type, ToDType(dtype));
    STRIDA_ASSIGN(const lazy::Argument from, strida::ToArgument({.number = start}));
    STRIDA_ASSIGN(const lazy::Argument to, strida::ToArgument({.number = end}));
    STRIDA_ASSIGN(const lazy::Argument by, strida::ToArgument({.number = step}));
    STRIDA_ASSIGN(lazy::Device* const home, FindTensorDevice(device));
    return Hand("arange", lazy::Arange(*home, from, to, by, type), tensor);
  });
}

void strida_tensor_free(strida_tensor* tensor) { delete tensor; }

strida_status strida_tensor_describe(const strida_tensor* tensor, strida_dtype* dtype, int32_t* rank,
                                     const int64_t** shape) {
  return Guard(__func__, {{"tensor", tensor}, {"dtype", dtype}, {"rank", rank}, {"shape", shape}}, [&]() -> Status {
    *dtype = static_cast<strida_dtype>(tensor->type());
    *rank = tensor->rank();
    *shape = tensor->shape().data();
    return {};
  });
}

strida_status strida_tensor_layout(const strida_tensor* tensor, const int64_t** strides, int64_t* offset,
                                   int32_t* is_contiguous) {
  const auto describe = [&]() -> Status {
    *strides = tensor->layout.strides.data();
    *offset = tensor->layout.offset;
    *is_contiguous = lazy::IsContiguous(tensor->layout) ? 1 : 0;
    return {};
  };
  return Guard(__func__,
               {{"tensor", tensor}, {"strides", strides}, {"offset", offset}, {"is_contiguous", is_contiguous}},
               describe);
}

strida_status strida_tensor_device(const strida_tensor* tensor, const char** device) {
  return Guard(__func__, {{"tensor", tensor}, {"device", device}}, [&]() -> Status {
    *device = tensor->device().name().c_str();
    return {};
  });
}

strida_status strida_tensor_evaluate(const strida_tensor* tensor) {
  return Locked(__func__, {{"tensor", tensor}}, [&] { return tensor->storage->Resolve(tensor->layout).status(); });
}

strida_status strida_tensor_copy_to(const strida_tensor* tensor, void* buffer, size_t size_bytes) {
  return Locked(__func__, {{"tensor", tensor}, {"buffer", buffer, size_bytes}}, [&]() -> Status {
    if (const size_t needed = tensor->layout.count() * SizeOf(tensor->type()); size_bytes < needed) {
      return strida::InvalidArgument("{} needs {} bytes, but the buffer has {}", ToString(*tensor), needed, size_bytes);
    }
    return lazy::CopyOut(*tensor, static_cast<std::byte*>(buffer));
  });
}

strida_status strida_tensor_set_threads(int32_t threads) {
  return Locked(__func__, {}, [&] { return strida::SetTensorThreads(threads); });
}

strida_status strida_tensor_get_threads(int32_t* threads) {
  return Locked(__func__, {{"threads", threads}}, [&]() -> Status {
    STRIDA_ASSIGN(*threads, strida::TensorThreads());
    return {};
  });
}

strida_status strida_tensor_stats_json(const char* device, const char** json) {
  return Locked(__func__, {{"json", json}}, [&]() -> Status {
    thread_local std::string text;
    STRIDA_ASSIGN(lazy::Device* const found, FindTensorDevice(device));
    text = found->StatsJson();
    *json = text.c_str();
    return {};
  });
}

strida_status strida_tensor_borrow(const strida_shared_memory* memory, strida_tensor** tensor) {
  return Locked(__func__, {{"memory", memory}, {"tensor", tensor}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida_shared_memory shared, strida::ReadOptions(memory));
    STRIDA_ASSIGN(const strida::TensorRef given,
                  strida::ToTensorRef({shared.dtype, shared.rank, shared.shape, shared.data}));
    STRIDA_TRY(strida::lazy::CheckHoldable(given.type));
    strida::Layout layout = lazy::Contiguous(given.shape);
    if (shared.strides != nullptr) layout.strides.assign(shared.strides, shared.strides + shared.rank);
    STRIDA_ASSIGN(lazy::Device* const host, FindTensorDevice(nullptr));
    auto handle = std::make_unique<strida_tensor>();
    const auto release = [function = shared.release, context = shared.context] {
      if (function != nullptr) function(context);
    };
    STRIDA_ASSIGN(*handle,
                  lazy::Borrow(*host, given.type, std::move(layout), shared.data, shared.read_only != 0, release));
    *tensor = handle.release();
    return {};
  });
}

strida_status strida_tensor_lend(const strida_tensor* tensor, strida_shared_memory* memory) {
  return Locked(__func__, {{"tensor", tensor}, {"memory", memory}}, [&]() -> Status {
    if (memory->struct_size < sizeof(strida_shared_memory)) {
      return strida::InvalidArgument("the struct_size is {}; set it to the size of the struct", memory->struct_size);
    }
    if (!tensor->device().is_host()) {
      return strida::InvalidArgument("the memory of a tensor on {} cannot be shared; move it to the cpu, or copy it",
                                     tensor->device().name());
    }
    auto loan = std::make_unique<strida::Loan>(strida::Loan{*tensor});
    STRIDA_ASSIGN(const strida::RuntimeTensor place, tensor->storage->Lend(tensor->layout));
    const strida::Layout& layout = loan->tensor.layout;
    std::byte* const first = place.block ? place.host() : nullptr;
    *memory = {.struct_size = sizeof(strida_shared_memory),
               .dtype = static_cast<strida_dtype>(place.type),
               .rank = layout.rank(),
               .shape = layout.sizes.data(),
               .strides = layout.strides.data(),
               .data = first,
               .read_only = tensor->storage->is_read_only() ? 1 : 0,
               .release = strida::Loan::End,
               .context = loan.release()};
    return {};
  });
}

strida_status strida_tensor_clone(const strida_tensor* tensor, int32_t contiguous, strida_tensor** copy) {
  return Locked(__func__, {{"tensor", tensor}, {"copy", copy}},
                [&] { return Hand("", lazy::Clone(*tensor, contiguous != 0), copy); });
}

strida_status strida_tensor_to(const strida_tensor* tensor, strida_dtype dtype, const char* device,
                               strida_tensor** converted) {
  return Locked(__func__, {{"tensor", tensor}, {"converted", converted}}, [&]() -> Status {
    STRIDA_ASSIGN(const DType type, ToDType(dtype));
    STRIDA_ASSIGN(lazy::Device* const home, device != nullptr ? FindTensorDevice(device) : &tensor->device());
    return Hand("to", lazy::To(*tensor, type == DType::kUnknown ? tensor->type() : type, *home), converted);
  });
}

strida_status strida_tensor_resize(strida_tensor* tensor, const int64_t* shape, size_t rank) {
  return Locked(__func__, {{"tensor", tensor}, {"shape", shape, rank}}, [&] {
    return strida::Named("resize_", lazy::Resize(*tensor, {shape, rank}));
  });
}
