#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <optional>

#include "arguments.h"
#include "arrays.h"
#include "native.h"
#include "strida/convert.hpp"
#include "strida/trace.hpp"

namespace strida {
namespace {

using Shapes = std::map<std::string, std::vector<int64_t>>;

std::vector<std::string> ToStrings(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const nb::bytes& bytes : list) strings.push_back(ToString(bytes));
  return strings;
}

nb::list Describe(std::span<const Port* const> ports) {
  nb::list described;
  for (const Port* port : ports) {
    nb::list axes;
    for (int i = 0; i < port->rank; ++i) axes.append(nb::make_tuple(port->shape[i], nb::bytes(port->axis_names[i])));
    described.append(nb::make_tuple(nb::bytes(port->name), strida_dtype_name(port->dtype),
                                    port->rank < 0 ? nb::none() : nb::object(axes), port->kind == STRIDA_SEQUENCE,
                                    port->has_default != 0, port->is_optional != 0));
  }
  return described;
}

Model ImportModel(const nb::bytes& source, Shapes shapes, const std::vector<std::pair<nb::bytes, std::string>>& inputs,
                  const std::vector<nb::bytes>& outputs, const std::vector<nb::bytes>& custom,
                  const nb::bytes& signature, size_t memory_limit_bytes) {
  ImportOptions options = {.shapes = std::move(shapes),
                           .outputs = ToStrings(outputs),
                           .custom = ToStrings(custom),
                           .signature = ToString(signature),
                           .memory_limit_bytes = memory_limit_bytes};
  for (const auto& [tensor, type] : inputs) options.inputs.push_back({ToString(tensor), FindDType(type)});
  const std::string file = ToString(source);
  const nb::gil_scoped_release unlocked;
  return Import(file, options);
}

// A sample maps the indices of inputs to arrays of their types. Returns the new model and the report.
std::pair<Model, std::string> CompressModel(const Model& model, const std::string& weights, int64_t block_size,
                                            const nb::list& samples, bool calibrate, int keep_float) {
  CompressOptions options = {
      .weights = weights, .block_size = block_size, .calibrate = calibrate, .keep_float = keep_float};
  std::deque<HeldArray> held;
  for (const nb::handle given : samples) {
    Sample& sample = options.samples.emplace_back();
    for (const auto [index, array] : nb::cast<nb::dict>(given)) {
      const Port& port = *model.inputs()[nb::cast<size_t>(index)];
      sample.inputs.emplace_back(port.name, held.emplace_back(array, 0).View(port.dtype));
    }
  }
  const nb::gil_scoped_release unlocked;
  Compressed compressed = Compress(model, options);
  return {std::move(compressed.model), std::move(compressed.report_json)};
}

void SaveModel(const Model& model, const nb::bytes& path) {
  const std::string file = ToString(path);
  const nb::gil_scoped_release unlocked;
  Save(model, file);
}

}  // namespace

void DefineModels(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("open", ImportModel)
      .def("compress", CompressModel)
      .def("save", SaveModel)
      .def("join", [](const Model& first, const Model& second,
                      const Links& links) { return JoinModels(first, second, ToLinks(links)); })
      .def("inputs", [](const Model& model) { return Describe(model.inputs()); })
      .def("outputs", [](const Model& model) { return Describe(model.outputs()); })
      .def("summary_json", &Model::SummaryJson);

  // A traceback can hold the object for long, so `close` ends the trace.
  struct OpenTrace : std::optional<Trace> {
    OpenTrace() : optional(std::in_place) {}
  };
  nb::class_<OpenTrace>(module, "Trace")
      .def(nb::init<>())
      .def("input",
           [](OpenTrace& trace, const nb::bytes& name, const PyTensor& example) {
             return PyTensor(trace.value().Input(ToString(name), example.Typed()));
           })
      .def("output", [](OpenTrace& trace, const nb::bytes& name,
                        const PyTensor& value) { trace.value().Output(ToString(name), value.Typed()); })
      .def("model", [](const OpenTrace& trace) { return trace.value().ToModel(); })
      .def("close", [](OpenTrace& trace) { trace.reset(); });
}

}  // namespace strida
