#include "convert/convert.h"

#include <filesystem>

#include "bindings/backends.h"
#include "bindings/boundary.h"
#include "bindings/model.h"
#include "bindings/progress.h"
#include "core/json_writer.h"
#include "geometry/lowering.h"
#include "graph/model_file.h"
#include "strida/convert.h"

namespace strida {
namespace {

Result<std::vector<Tensor>> Evaluate(const CheckedGraph& graph, double max_work) {
  STRIDA_ASSIGN(SessionOptions options, MakeSerialCpuBackends());
  options.budget = BudgetScope::Current();
  options.max_work = max_work;
  STRIDA_ASSIGN(const std::unique_ptr<Session> session, Session::Create(graph, std::move(options)));
  STRIDA_TRY(session->Run());
  std::vector<Tensor> tensors;
  for (int i = 0; i < std::ssize(graph->outputs); ++i) {
    if (session->output(i).is_array) return Unsupported("a sequence cannot become a constant");
    tensors.push_back(session->output(i).tensors.front());
  }
  return tensors;
}

Result<std::map<std::string, Dims>> ReadShapes(const char* function, const strida_import_options& options) {
  STRIDA_TRY(CheckRequired(function, {{"shapes", options.shapes, options.shape_count}}));
  std::map<std::string, Dims> shapes;
  for (const strida_input_shape& given : std::span(options.shapes, options.shape_count)) {
    STRIDA_TRY(CheckRequired(function, {{"input", given.input}, {"shape", given.shape, given.rank}}));
    const std::span shape(given.shape, given.rank);
    if (const Status status = CheckShape(shape); !status.ok()) {
      return status.In(Format("the shape given for '{}'", given.input));
    }
    if (!shapes.emplace(given.input, Dims(shape.begin(), shape.end())).second) {
      return InvalidArgument("the shape of '{}' is given twice", given.input);
    }
  }
  return shapes;
}

Result<Cut> ReadCut(const char* function, const strida_import_options& options) {
  STRIDA_TRY(CheckRequired(
      function, {{"inputs", options.inputs, options.input_count}, {"outputs", options.outputs, options.output_count}}));
  Cut cut;
  for (const strida_new_input& input : std::span(options.inputs, options.input_count)) {
    STRIDA_TRY(CheckRequired(function, {{"tensor", input.tensor}}));
    const DType type = DTypeFromNumber(input.dtype);
    if (type == DType::kUnknown && input.dtype != STRIDA_UNKNOWN_DTYPE) {
      return InvalidArgument("the type of '{}' is given as {}, which is no strida_dtype", input.tensor, input.dtype);
    }
    cut.inputs.push_back({.name = input.tensor, .type = type});
  }
  for (const char* output : std::span(options.outputs, options.output_count)) {
    STRIDA_TRY(CheckRequired(function, {{"output", output}}));
    cut.outputs.emplace_back(output);
  }
  return cut;
}

Result<ConvertOptions> ToConvertOptions(const char* function, const strida_import_options& given) {
  ConvertOptions converted{.evaluate = Evaluate};
  STRIDA_ASSIGN(converted.shapes, ReadShapes(function, given));
  STRIDA_ASSIGN(converted.cut, ReadCut(function, given));
  STRIDA_TRY(CheckRequired(function, {{"custom", given.custom, given.custom_count}}));
  for (const char* name : std::span(given.custom, given.custom_count)) {
    STRIDA_TRY(CheckRequired(function, {{"custom", name}}));
    converted.custom.emplace_back(name);
  }
  if (given.signature != nullptr) converted.signature = given.signature;
  converted.progress = ProgressOf(given);
  return converted;
}

std::string OperatorsJson(const Wiring& wiring) {
  JsonWriter json;
  const auto list = [&](std::string_view key, const std::vector<std::string>& names) {
    json.BeginArray(key);
    for (const std::string& name : names) json.String({}, name);
    json.EndArray();
  };
  json.BeginObject();
  json.String("format", wiring.format);
  list("signatures", wiring.signatures);
  json.BeginArray("operators");
  for (const Wiring::Operator& op : wiring.operators) {
    json.BeginObject();
    json.String("name", op.name);
    json.String("type", op.type);
    list("inputs", op.inputs);
    list("outputs", op.outputs);
    json.EndObject();
  }
  json.EndArray();
  json.EndObject();
  return json.text();
}

}  // namespace
}  // namespace strida

using strida::Guard;
using strida::Status;

strida_status strida_model_import(const char* path, const strida_import_options* options, strida_model** model) {
  const char* function = __func__;
  return Guard(function, {{"path", path}, {"model", model}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida_import_options given, strida::ReadOptions(options));
    STRIDA_ASSIGN(strida::ConvertOptions converted, strida::ToConvertOptions(function, given));
    const strida::BudgetScope budget(strida::MakeBudget(given.memory_limit_bytes));
    std::vector<std::string> sources;
    converted.note_source = [&](const std::string& source) {
      std::error_code ignored;
      sources.push_back(std::filesystem::absolute(source, ignored));
    };
    STRIDA_ASSIGN(strida::CheckedGraph graph, strida::Import(path, converted));
    STRIDA_TRY(strida::CheckSignatures(*graph).In(path));
    auto imported = std::make_unique<strida_model>(std::move(graph));
    imported->imported_from = std::move(sources);
    *model = imported.release();
    return {};
  });
}

strida_status strida_file_operators_json(const char* path, const char* signature, const char** json) {
  return Guard(__func__, {{"path", path}, {"json", json}}, [&]() -> Status {
    thread_local std::string report;
    const strida::BudgetScope budget(strida::MakeBudget(0));
    STRIDA_ASSIGN(const strida::Wiring wiring, strida::ReadWiring(path, signature != nullptr ? signature : ""));
    report = strida::OperatorsJson(wiring);
    *json = report.c_str();
    return {};
  });
}

strida_status strida_model_save(const strida_model* model, const char* path) {
  return Guard(__func__, {{"model", model}, {"path", path}}, [&]() -> Status {
    for (const std::string& source : model->imported_from) {
      if (std::error_code ignored; !std::filesystem::equivalent(source, path, ignored)) continue;
      return strida::InvalidArgument("'{}' is the model's source, which would be lost; save to another file", path);
    }
    return strida::WriteModel(model->graph, path);
  });
}
