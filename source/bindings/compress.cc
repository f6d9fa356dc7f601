#include "convert/compress/compress.h"

#include "bindings/backends.h"
#include "bindings/boundary.h"
#include "bindings/model.h"
#include "bindings/progress.h"
#include "bindings/value.h"
#include "core/json_writer.h"
#include "strida/convert.h"

namespace strida {
namespace {

Status RunSample(Session& session, const strida_sample& sample, const OutputVisitor& visit) {
  STRIDA_TRY(CheckRequired("it", {{"inputs", sample.inputs, sample.count}, {"tensors", sample.tensors, sample.count}}));
  session.ClearBindings();
  session.ResetState();
  for (size_t i = 0; i < sample.count; ++i) {
    STRIDA_TRY(CheckRequired("it", {{"input", sample.inputs[i]}}));
    STRIDA_ASSIGN(const int input, session.FindInput(sample.inputs[i]));
    STRIDA_ASSIGN(const TensorRef tensor, ToTensorRef(sample.tensors[i]));
    STRIDA_TRY(session.SetInput(input, tensor));
  }
  STRIDA_TRY(session.Run());
  std::vector<Tensor> outputs(session.graph().outputs.size());
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (!session.IsState(i) && KindOf(session.output(i)) == STRIDA_TENSOR) outputs[i] = session.output(i).tensors[0];
  }
  return visit(outputs);
}

Status RunSamples(std::span<const strida_sample> samples, const CheckedGraph& graph, const OutputVisitor& visit) {
  STRIDA_ASSIGN(Backends backends, MakeBackends({}));
  backends.options.budget = MakeBudget(0);
  STRIDA_ASSIGN(const std::unique_ptr<Session> session, Session::Create(graph, std::move(backends.options)));
  for (size_t i = 0; i < samples.size(); ++i) {
    const Status status = RunSample(*session, samples[i], visit);
    const char* name = samples[i].name;
    if (!status.ok())
      return status.In(name != nullptr && *name != '\0' ? Format("sample '{}'", name) : Format("sample {}", i));
  }
  return {};
}

Result<WeightType> ToWeightType(const char* name) {
  if (name == nullptr) return WeightType::kInt8;
  for (const WeightType type : {WeightType::kFloat16, WeightType::kInt8, WeightType::kInt4}) {
    if (ToString(type) == name) return type;
  }
  return InvalidArgument("there is no type of weights '{}'; use fp16, int8 or int4", name);
}

Result<CompressOptions> ToCompressOptions(const char* function, const strida_compress_options* options) {
  STRIDA_ASSIGN(const strida_compress_options given, ReadOptions(options));
  STRIDA_TRY(CheckRequired(function, {{"samples", given.samples, given.sample_count}}));
  CompressOptions converted = {
      .block = given.block_size, .calibrate = given.calibrate != 0, .keep_float = given.keep_float};
  STRIDA_ASSIGN(converted.weights, ToWeightType(given.weights));
  if (given.sample_count > 0) converted.run = std::bind_front(RunSamples, std::span(given.samples, given.sample_count));
  converted.progress = ProgressOf(given);
  return converted;
}

std::string ReportJson(const CompressReport& report) {
  JsonWriter json;
  json.BeginObject();
  json.BeginArray("layers");
  for (const CompressReport::Layer& layer : report.layers) {
    json.BeginObject();
    json.String("name", layer.name);
    json.String("operator", OpName(layer.op));
    json.String("weights", ToString(layer.weights));
    json.String("input", layer.quantized_input ? "uint8" : "float");
    json.Number("weight_error", layer.weight_error);
    layer.output_error ? json.Number("output_error", *layer.output_error) : json.Null("output_error");
    json.EndObject();
  }
  json.EndArray();
  json.BeginArray("outputs");
  for (const CompressReport::Output& output : report.outputs) {
    json.BeginObject();
    json.String("name", output.name);
    json.Number("error", output.error);
    json.Number("largest_error", output.largest_error);
    json.Number("not_finite", output.not_finite);
    json.EndObject();
  }
  json.EndArray();
  json.EndObject();
  return json.text();
}

}  // namespace
}  // namespace strida

strida_status strida_model_compress(const strida_model* model, const strida_compress_options* options,
                                    strida_model** compressed, const char** report_json) {
  const char* function = __func__;
  return strida::Guard(function, {{"model", model}, {"compressed", compressed}}, [&]() -> strida::Status {
    thread_local std::string text;
    STRIDA_ASSIGN(const strida::CompressOptions converted, strida::ToCompressOptions(function, options));
    strida::CompressReport report;
    STRIDA_ASSIGN(strida::CheckedGraph graph, strida::Compress(model->graph, converted, report));
    auto made = std::make_unique<strida_model>(std::move(graph));
    made->imported_from = model->imported_from;
    text = strida::ReportJson(report);
    if (report_json != nullptr) *report_json = text.c_str();
    *compressed = made.release();
    return {};
  });
}
