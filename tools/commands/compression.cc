#include "commands/compression.h"

#include <algorithm>
#include <filesystem>

#include "base/json.h"
#include "data/file_kind.h"
#include "data/output_file.h"
#include "session/generated_inputs.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;
using NamedValues = std::vector<std::pair<std::string, Values>>;

constexpr size_t kMostLayersShown = 10;

// In order. Files of other kinds, such as labels, are passed over.
std::vector<std::string> FindSamples(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> files;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path path = entry->is_directory() ? fs::path(FindInFolder(entry->path(), "inputs.npz")) : entry->path();
    const std::string name = Lowercase(entry->path().filename().string());
    if (name.starts_with('.') || name == "expected.npz" || !fs::exists(path)) continue;
    constexpr std::string_view kEndings[] = {".npy", ".npz", ".png", ".jpg", ".jpeg"};
    const auto has = [&](std::string_view ending) { return HasEnding(path.string(), ending); };
    if (About(path.string(), [&] { return Identify(path); }) != FileKind::kOther) {
      files.push_back(path);
    } else if (std::ranges::any_of(kEndings, has)) {
      Fail("the sample {} is not what its name says; it may be damaged, so replace or remove it", path.string());
    }
  }
  if (error) Fail("cannot read the calibration folder {}: {}", folder, error.message());
  if (files.empty()) {
    Fail(
        "the calibration folder {} has no samples; put in a .npz file of the inputs for each, or for a model with one "
        "input, a .npy, PNG or JPEG file",
        folder);
  }
  std::ranges::sort(files);
  return files;
}

NamedValues ReadSamples(const Model& model, const Options& options, Progress& progress) {
  NamedValues samples;
  if (options.calibration_folder.empty()) {
    if (!options.verify && options.inputs.archives.empty() && options.inputs.files.empty()) return samples;
    Values& inputs = samples.emplace_back("--inputs", ReadInputs(model, options.inputs, options.shapes, {})).second;
    GenerateInputs(model, options.shapes, {}, OpenSizes::kAssume, inputs, Integers::kVaried);
    return samples;
  }
  const auto is_required = [](const Port* port) { return IsRequired(*port, {}); };
  for (const std::string& file : FindSamples(options.calibration_folder)) {
    progress.Update(Format("reading {}", file));
    RefuseToOverwrite(file, options.output);
    const FileKind kind = Identify(file);
    if (kind != FileKind::kNpz && std::ranges::count_if(model.inputs(), is_required) > 1) {
      Fail("{}: the model has several inputs, so each sample must be a .npz file with {}", file,
           ListPorts(model.inputs()));
    }
    InputOptions one;
    (kind == FileKind::kNpz ? one.archives : one.files) = {file};
    if (IsPicture(kind)) one.picture = options.inputs.picture;
    samples.emplace_back(file, ReadInputs(model, one, options.shapes, {}));
  }
  return samples;
}

std::string Percent(const Json& share) { return share.is_null() ? "" : Format("{:.2f}%", 100 * share.get<double>()); }

}  // namespace

Compressed CompressModel(const Model& model, const Options& options, Progress& progress) {
  const NamedValues samples = ReadSamples(model, options, progress);
  CompressOptions chosen = {.weights = options.weights.empty() ? "int8" : options.weights,
                            .block_size = options.block_size,
                            .calibrate = !options.calibration_folder.empty(),
                            .keep_float = options.keep_float};
  for (const auto& [name, values] : samples) {
    Sample& sample = chosen.samples.emplace_back(Sample{.name = name});
    for (const auto& [input, arrays] : values) {
      if (FindInput(model, input).kind == STRIDA_SEQUENCE)
        Fail("{}: '{}' is a sequence, which a sample cannot have", name, input);
      sample.inputs.emplace_back(input, arrays.front().view());
    }
  }
  chosen.progress = [&](std::string_view stage, double fraction) {
    progress.Update(std::string(stage), fraction > 0 ? std::optional(fraction) : std::nullopt);
  };
  return Compress(model, chosen);
}

void PrintCompression(const std::string& report_json, const Options& options) {
  const Json report = Json::parse(report_json);
  if (options.json) return PrintJson(report);
  std::vector<Json> layers = report.at("layers");
  std::map<std::string, int> counts;
  for (const Json& layer : layers)
    ++counts[Text(layer, "weights") + (layer.at("input") == "uint8" ? " with uint8 inputs" : "")];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(Format("{} {}", count, kind));
  Print("Layers: {}", layers.empty() ? "none has constant float weights, so nothing changed" : Join(kinds));

  const bool calibrated = !options.calibration_folder.empty();
  const char* const key = calibrated ? "output_error" : "weight_error";
  std::erase_if(layers, [&](const Json& layer) { return layer.at(key).is_null() || layer.at(key) == 0; });
  std::ranges::stable_sort(layers, std::greater(), [&](const Json& layer) { return Number(layer, key); });
  std::vector<Row> rows = {
      {"Layer", "Operator", "Weights", calibrated ? "Error of its output" : "Error of its weights"}};
  for (const Json& layer : std::span(layers).first(std::min(layers.size(), kMostLayersShown))) {
    rows.push_back({Text(layer, "name"), Text(layer, "operator"), Text(layer, "weights"), Percent(layer.at(key))});
  }
  if (rows.size() > 1) {
    PrintHeading("The layers that lose most{}",
                 calibrated ? ", each quantised alone; --keep-float N spares the first N" : "");
    PrintTable("lllr", std::move(rows));
  }
  rows = {{"Output", "Error", "Largest error, of its largest magnitude"}};
  for (const Json& output : report.at("outputs")) {
    const auto lost = output.at("not_finite").get<int64_t>();
    rows.push_back({Text(output, "name"), Percent(output.at("error")),
                    lost > 0 ? Format("{} became NaN or infinite", lost) : Percent(output.at("largest_error"))});
  }
  if (rows.size() == 1)
    return PrintHeading("To see how far float32 outputs move, give inputs with --inputs or --input.");
  PrintHeading("Beside the original, on {}", calibrated ? "the samples" : "the inputs");
  PrintTable("lrr", std::move(rows));
}

}  // namespace strida::cli
