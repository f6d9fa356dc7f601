// strida._native, the thin layer under the Python package. The package checks and converts arrays, and serialises the
// calls on a session. Text crosses as bytes, since neither paths nor a model's names need be UTF-8.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "strida/convert.hpp"

namespace nb = nanobind;

namespace strida {
namespace {

using Shapes = std::map<std::string, std::vector<int64_t>>;

std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// A C-contiguous array's memory, which cannot move or go away while this lives.
class HeldArray {
 public:
  HeldArray(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | flags) != 0) throw nb::python_error();
    shape_.assign(buffer_.shape, buffer_.shape + buffer_.ndim);
  }
  HeldArray(const HeldArray&) = delete;
  HeldArray& operator=(const HeldArray&) = delete;
  ~HeldArray() { PyBuffer_Release(&buffer_); }

  // NumPy calls an empty array aligned wherever it points.
  std::span<std::byte> bytes() const {
    return {buffer_.len == 0 ? nullptr : static_cast<std::byte*>(buffer_.buf), static_cast<size_t>(buffer_.len)};
  }
  TensorView View(DType dtype) const { return {dtype, shape_, bytes().data()}; }

 private:
  Py_buffer buffer_{};
  std::vector<int64_t> shape_;
};

nb::dlpack::dtype ToDlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const char kind = strida_dtype_name(dtype)[0];
  const Code code = kind == 'f' ? Code::Float : kind == 'i' ? Code::Int : kind == 'u' ? Code::UInt : Code::Bool;
  return {.code = static_cast<uint8_t>(code), .bits = static_cast<uint8_t>(8 * strida_dtype_size(dtype)), .lanes = 1};
}

nb::object ToArray(const TensorView& tensor, nb::handle owner) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::ndarray<nb::numpy>(const_cast<void*>(tensor.data()), shape.size(), shape.data(), owner, nullptr,
                                ToDlpack(tensor.dtype()))
      .cast();
}

// An array or a list of them, which share the output's memory and keep it alive.
nb::object ToPython(const Value& output) {
  auto kept = std::make_unique<Value>(output.Keep());
  const nb::capsule owner(kept.get(), [](void* value) noexcept { delete static_cast<Value*>(value); });
  const Value& value = *kept.release();
  if (!value.is_sequence()) return ToArray(value.tensor(), owner);
  nb::list arrays;
  for (size_t i = 0; i < value.size(); ++i) arrays.append(ToArray(value.tensor(i), owner));
  return arrays;
}

nb::list Describe(std::span<const Port* const> ports) {
  nb::list described;
  for (const Port* port : ports) {
    nb::list axes;
    for (int i = 0; i < port->rank; ++i) axes.append(nb::make_tuple(port->shape[i], nb::bytes(port->axis_names[i])));
    described.append(nb::make_tuple(nb::bytes(port->name), strida_dtype_name(port->dtype),
                                    port->rank < 0 ? nb::none() : nb::object(axes), port->kind == STRIDA_SEQUENCE,
                                    port->has_default != 0));
  }
  return described;
}

class NativeSession {
 public:
  NativeSession(Model model, const SessionOptions& options) : model_(std::move(model)), session_(model_, options) {}

  nb::list inputs() const { return Describe(model_.inputs()); }
  nb::list outputs() const { return Describe(model_.outputs()); }
  std::string StatsJson() { return session_.StatsJson(); }

  // Both are keyed by index. An input has the declared type.
  nb::list Run(const nb::dict& inputs, const nb::dict& buffers) {
    std::deque<HeldArray> held;
    session_.ClearBindings();
    for (const auto [index, value] : inputs) SetInput(nb::cast<size_t>(index), value, held);
    for (const auto [index, array] : buffers) {
      session_.SetOutputBuffer(nb::cast<size_t>(index), held.emplace_back(array, PyBUF_WRITABLE).bytes());
    }
    {
      const nb::gil_scoped_release unlocked;
      session_.Run();
    }
    nb::list results;
    for (size_t i = 0; i < model_.outputs().size(); ++i) results.append(ToPython(session_.output(i)));
    return results;
  }

 private:
  void SetInput(size_t index, nb::handle value, std::deque<HeldArray>& held) {
    const Port& port = *model_.inputs()[index];
    if (port.kind == STRIDA_TENSOR) return session_.SetInput(index, held.emplace_back(value, 0).View(port.dtype));
    std::vector<TensorView> elements;
    for (const nb::handle element : value) elements.push_back(held.emplace_back(element, 0).View(port.dtype));
    session_.SetSequenceInput(index, elements);
  }

  Model model_;
  Session session_;
};

void Construct(NativeSession* self, const nb::bytes& path, const std::string& backend, int threads,
               const std::string& precision, bool optimize) {
  const std::string file = ToString(path);
  const nb::gil_scoped_release unlocked;
  new (self) NativeSession(Import(file),
                           {.backend = backend, .threads = threads, .precision = precision, .optimize = optimize});
}

void Convert(const nb::bytes& source, const nb::bytes& target, Shapes shapes) {
  const std::string from = ToString(source);
  const std::string to = ToString(target);
  const nb::gil_scoped_release unlocked;
  Save(Import(from, {.shapes = std::move(shapes)}), to);
}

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
  using strida::NativeSession;
  // A session that a daemon thread still holds at exit is no leak, and users should not hear of it.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(strida::TranslateError);
  module.def("version", strida::Version);
  module.def("convert", strida::Convert);
  nb::class_<NativeSession>(module, "Session")
      .def("__init__", strida::Construct)
      .def("inputs", &NativeSession::inputs)
      .def("outputs", &NativeSession::outputs)
      .def("run", &NativeSession::Run)
      .def("stats_json", &NativeSession::StatsJson);
}
