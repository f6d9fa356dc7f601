#include "arrays.h"

#include "exchange.h"

namespace strida {

nb::object ToArray(const TensorView& tensor, nb::handle owner) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const bool is_small = tensor.dtype() >= STRIDA_BFLOAT16;
  const DType stored = !is_small ? tensor.dtype() : tensor.dtype() == STRIDA_BFLOAT16 ? STRIDA_UINT16 : STRIDA_UINT8;
  nb::object array = nb::ndarray<nb::numpy>(const_cast<void*>(tensor.data()), shape.size(), shape.data(), owner,
                                            nullptr, ToDlpack(stored))
                         .cast();
  if (!is_small) return array;
  return array.attr("view")(nb::module_::import_("strida._dtypes").attr("by_name")(strida_dtype_name(tensor.dtype())));
}

DType FindDType(const std::string& name) {
  constexpr DType kNumbers = 256;
  for (DType dtype = 1; dtype < kNumbers; ++dtype) {
    if (strida_dtype_size(dtype) != 0 && name == strida_dtype_name(dtype)) return dtype;
  }
  if (name.empty()) return STRIDA_UNKNOWN_DTYPE;
  throw Error(STRIDA_INVALID_ARGUMENT, "'" + name + "' is not an element type of Strida; use one such as float32");
}

}  // namespace strida
