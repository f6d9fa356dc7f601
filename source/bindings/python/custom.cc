#include "custom.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "strida/custom.hpp"

namespace strida {
namespace {

// The call's memory does not last, and Python may keep the array.
nb::object Copy(const TensorView& tensor) { return ToArray(tensor, nb::none()).attr("copy")(); }

nb::object Invoke(const nb::object& function, const Call& call, bool composes) {
  nb::list inputs;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const TensorView x = call.input(i);
    if (x.dtype() == STRIDA_UNKNOWN_DTYPE) {
      inputs.append(nb::none());
    } else {
      inputs.append(composes
                        ? nb::make_tuple(strida_dtype_name(x.dtype()), std::vector(x.shape().begin(), x.shape().end()))
                        : Copy(x));
    }
  }
  nb::dict attributes;
  for (const strida_attribute* attribute : call.attributes()) {
    attributes[nb::bytes(attribute->name)] = attribute->text != nullptr
                                                 ? nb::bytes(attribute->text, attribute->text_size)
                                                 : Copy(TensorView(attribute->numbers));
  }
  nb::object result = function(inputs, attributes);
  if (nb::isinstance<nb::bytes>(result)) throw std::runtime_error(nb::bytes(result).c_str());
  return result;
}

}  // namespace

void DefineOperator(Session& session, const std::string& name, bool composes, const nb::object& function) {
  if (composes) {
    return DefineComposition(session, name, [function](const Call& call) {
      const nb::gil_scoped_acquire locked;
      return std::move(nb::cast<Model&>(Invoke(function, call, /*composes=*/true)));
    });
  }
  DefineHostFunction(session, name, [function](Call& call) {
    const nb::gil_scoped_acquire locked;
    size_t output = 0;
    for (const nb::handle array : Invoke(function, call, /*composes=*/false)) {
      const DType dtype = FindDType(nb::cast<std::string>(array.attr("dtype").attr("name")));
      if (output < call.output_count()) call.SetOutput(output++, HeldArray(array, 0).View(dtype));
    }
  });
}

}  // namespace strida
