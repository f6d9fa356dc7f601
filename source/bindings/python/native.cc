// strida._native, the thin layer under the Python package. The package checks and converts arrays, and serialises the
// calls on a session. Text crosses as bytes, since neither paths nor a model's names need be UTF-8.
#include "native.h"

#include <nanobind/stl/string.h>

#include "tensors.h"

namespace strida {
namespace {

void TranslateError(const std::exception_ptr& thrown, void* /*context*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("strida._errors").attr("from_status")(error.status(), nb::bytes(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace strida

NB_MODULE(_native, module) {
  namespace nb = nanobind;
  // A session that a daemon thread still holds at exit is no leak, and users should not hear of it.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(strida::TranslateError);
  strida::DefineTensors(module);
  strida::DefineModels(module);
  module.def("version", strida::Version);
  module.def("devices_json", strida::DevicesJson, nb::call_guard<nb::gil_scoped_release>());
  strida::DefineSession(module);
}
