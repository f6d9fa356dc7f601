// Elements that go to and come from other libraries, copied or shared.
#include "exchange.h"

#include <atomic>

#include "arguments.h"

namespace strida {
namespace {

using AnyArray = nb::ndarray<nb::ro>;

// The engine may let go of memory on any thread, under its own locks, and even after the interpreter has gone. Freeing
// a Python object there could wait for the GIL or call the engine again, so it is only put on a list.
struct Borrowed {
  AnyArray array;
  Borrowed* next = nullptr;
};

std::atomic<Borrowed*> returned = nullptr;

void Return(void* context) {
  auto* borrowed = static_cast<Borrowed*>(context);
  Borrowed* head = returned.load();
  do {
    borrowed->next = head;
  } while (!returned.compare_exchange_weak(head, borrowed));
  if (head != nullptr || Py_IsInitialized() == 0) return;
  // For when no tensor is freed soon.
  Py_AddPendingCall(
      [](void* /*context*/) {
        DropBorrowed();
        return 0;
      },
      nullptr);
}

DType DTypeOf(const nb::dlpack::dtype& given) {
  for (DType dtype = STRIDA_UINT64; dtype != STRIDA_UNKNOWN_DTYPE; --dtype) {
    if (strida_dtype_size(dtype) > 0 && ToDlpack(dtype) == given) return dtype;
  }
  throw Error(STRIDA_INVALID_ARGUMENT,
              "a tensor cannot hold this type; use bool, an integer type, or float16 to float64");
}

// An array or a DLPack capsule.
PyTensor Borrow(nb::handle source) {
  nb::ndarray<> writable;
  auto borrowed = std::make_unique<Borrowed>();
  const bool is_writable = nb::try_cast(source, writable, /*convert=*/false);
  AnyArray& array = borrowed->array;
  if (is_writable) {
    array = AnyArray(writable);
  } else if (!nb::try_cast(source, array, /*convert=*/false)) {
    throw Error(STRIDA_INVALID_ARGUMENT, "this memory cannot be shared; a DLPack capsule can be used only once");
  }
  if (array.device_type() != nb::device::cpu::value) {
    throw Error(STRIDA_UNSUPPORTED, "only host memory can be shared; move the array to the CPU first");
  }
  const strida_shared_memory memory = {.struct_size = sizeof(strida_shared_memory),
                                       .dtype = DTypeOf(array.dtype()),
                                       .rank = static_cast<int32_t>(array.ndim()),
                                       .shape = array.shape_ptr(),
                                       .strides = array.stride_ptr(),
                                       .data = array.size() == 0 ? nullptr : const_cast<void*>(array.data()),
                                       .read_only = is_writable ? 0 : 1,
                                       .release = Return,
                                       .context = borrowed.get()};
  strida_tensor* tensor = detail::Get<strida_tensor*>(strida_tensor_borrow, &memory);
  std::ignore = borrowed.release();
  return Tensor(tensor);
}

nb::object Lend(const PyTensor& lender) {
  auto lent = std::make_unique<strida_shared_memory>();
  lent->struct_size = sizeof(strida_shared_memory);
  detail::Check(strida_tensor_lend(lender.tensor.get(), lent.get()));
  const nb::capsule owner(lent.get(), [](void* pointer) noexcept {
    const std::unique_ptr<strida_shared_memory> memory(static_cast<strida_shared_memory*>(pointer));
    memory->release(memory->context);
    DropBorrowed();
  });
  const strida_shared_memory& memory = *lent.release();
  const std::vector<size_t> shape(memory.shape, memory.shape + memory.rank);
  const nb::dlpack::dtype dtype = ToDlpack(memory.dtype);
  if (memory.read_only != 0) {
    return nb::ndarray<nb::numpy, nb::ro>(memory.data, shape.size(), shape.data(), owner, memory.strides, dtype).cast();
  }
  return nb::ndarray<nb::numpy>(memory.data, shape.size(), shape.data(), owner, memory.strides, dtype).cast();
}

PyTensor CopyFrom(const nb::ndarray<nb::ro, nb::c_contig>& array) {
  return Tensor(TensorView(DTypeOf(array.dtype()), {array.shape_ptr(), array.ndim()}, array.data()));
}

// The buffer protocol takes a fraction of the time that DLPack does.
void CopyTo(const PyTensor& source, nb::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, detail::Free<PyBuffer_Release>> held(&buffer);
  source.tensor.CopyTo({static_cast<std::byte*>(buffer.buf), static_cast<size_t>(buffer.len)});
}

}  // namespace

nb::dlpack::dtype ToDlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const char kind = strida_dtype_name(dtype)[0];
  const Code code = kind == 'f' ? Code::Float : kind == 'i' ? Code::Int : kind == 'u' ? Code::UInt : Code::Bool;
  return {.code = static_cast<uint8_t>(code), .bits = static_cast<uint8_t>(8 * strida_dtype_size(dtype)), .lanes = 1};
}

void DropBorrowed() {
  if (returned.load(std::memory_order_relaxed) == nullptr) return;
  for (Borrowed* borrowed = returned.exchange(nullptr); borrowed != nullptr;) {
    delete std::exchange(borrowed, borrowed->next);
  }
}

void DefineExchange(nb::module_& native) {
  native.def("borrow", Borrow).def("lend", Lend).def("copy_from", CopyFrom).def("copy_to", CopyTo);
}

}  // namespace strida
