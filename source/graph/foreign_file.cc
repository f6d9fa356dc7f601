#include "graph/foreign_file.h"

#include <algorithm>
#include <string_view>

namespace strida {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
  std::string_view advice = {};  // If the description has none.
};

constexpr std::string_view kLfsPointer = "version https://git-lfs";
constexpr std::string_view kPickle = "a Python pickle, such as a PyTorch checkpoint; export it with torch.onnx.export";
constexpr Signature kSignatures[] = {
    {0, kLfsPointer, "a Git LFS pointer, not the data that it stands for; run `git lfs pull`"},
    {30, "metadata.json", "a Keras model", kKerasAdvice},
    {30, "config.json", "a Keras model", kKerasAdvice},
    {0, "PK\3\4", "a zip archive; unpack it, or if it is a PyTorch checkpoint, export that with torch.onnx.export"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x04\x95", kPickle},
    {0, "\x80\x05\x95", kPickle},
    {0, "\x1F\x8B\x08", "a gzip archive; unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", kKerasAdvice},
    {0, "GGUF", "a GGUF model, which Strida does not read; export the model to ONNX"},
    {0, "7767517", "an ncnn model, which Strida does not read; convert the model that it was made from"},
    {0, "\x89PNG", "a PNG image, not a model"},
    {0, "\xFF\xD8\xFF", "a JPEG image, not a model"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {4, "TFL3", "a TensorFlow Lite model; convert it with `strida convert`"},
    {0,
     "model_checkpoint_path:", "a list of TensorFlow checkpoints; restore one, and export it with tf.saved_model.save"},
    {0, "node {", "a GraphDef as text; write it with as_text=False"},
    {4, "ORTM", "in ONNX Runtime's own format; use the .onnx file that it was made from"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, which holds weights but no graph; export the model to ONNX"},
};

bool IsText(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](unsigned char c) { return c >= ' ' || c == '\n' || c == '\r' || c == '\t'; });
}

std::string_view Start(std::span<const std::byte> file) {
  return {reinterpret_cast<const char*>(file.data()), std::min<size_t>(file.size(), 512)};
}

}  // namespace

bool IsLfsPointer(std::span<const std::byte> file) { return Start(file).starts_with(kLfsPointer); }

Status RefuseForeignFile(std::span<const std::byte> file) {
  if (file.empty()) return InvalidModel("the file is empty; copy or download it again");
  const std::string_view start = Start(file);
  for (const Signature& signature : kSignatures) {
    if (start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes)) {
      return InvalidModel("the file is {}{}{}", signature.description, signature.advice.empty() ? "" : "; ",
                          signature.advice);
    }
  }
  if (std::string_view(start.data(), file.size()).ends_with(kCheckpointMagic)) {
    return InvalidModel("the file is a part of a TensorFlow checkpoint; {}", kCheckpointAdvice);
  }
  if (!IsText(start)) return {};
  for (const std::string_view tag : {"<html", "<HTML", "<!DOCTYPE html", "<!doctype html", "<!DOCTYPE HTML"}) {
    if (start.find(tag) != std::string_view::npos) {
      return InvalidModel("the file is an HTML page, not a model; download the raw file, not the page that shows it");
    }
  }
  return InvalidModel(
      "the file is text, not a model; Strida reads .strida files, and converts binary ONNX, TFLite and TensorFlow "
      "ones");
}

}  // namespace strida
