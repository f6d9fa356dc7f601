#include "convert/onnx/external_data.h"

#include <charconv>
#include <filesystem>

#include "graph/foreign_file.h"

namespace strida::onnx {
namespace {

namespace fs = std::filesystem;

Result<uint64_t> ParseNumber(std::string_view key, std::string_view text) {
  uint64_t number = 0;
  const std::from_chars_result result = std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) {
    return InvalidModel("the {} of its external data is '{}', which is not a number of bytes", key, text);
  }
  return number;
}

struct Locations {
  std::set<std::string_view> all;

  template <typename Proto>
  void Add(const std::vector<Proto>& list) {
    for (const Proto& proto : list) Add(proto);
  }
  void Add(const TensorProto& tensor) {
    for (const auto& [key, text] : tensor.external_data) {
      if (key == "location") all.insert(text);
    }
  }
  void Add(const SparseTensorProto& tensor) {
    Add(tensor.values);
    Add(tensor.indices);
  }
  void Add(const AttributeProto& attribute) {
    Add(attribute.tensors);
    Add(attribute.sparse_tensors);
    Add(attribute.graphs);
  }
  void Add(const NodeProto& node) { Add(node.attributes); }
  void Add(const GraphProto& graph) {
    Add(graph.initializers);
    Add(graph.sparse_initializers);
    Add(graph.nodes);
  }
  void Add(const FunctionProto& function) {
    Add(function.defaults);
    Add(function.nodes);
  }
};

}  // namespace

std::set<std::string> ListExternalFiles(const ModelProto& model, const std::string& model_path) {
  Locations locations;
  locations.Add(model.graph);
  locations.Add(model.functions);
  std::set<std::string> paths;
  for (const std::string_view location : locations.all) paths.insert(fs::path(model_path).parent_path() / location);
  return paths;
}

Result<std::shared_ptr<Buffer>> ReadExternalData(ModelFolder& folder, const TensorProto& tensor, uint64_t size_bytes) {
  std::string_view location;
  uint64_t offset = 0;
  uint64_t length = size_bytes;
  for (const auto& [key, text] : tensor.external_data) {
    if (key == "location") {
      location = text;
    } else if (key == "offset") {
      STRIDA_ASSIGN(offset, ParseNumber(key, text));
    } else if (key == "length") {
      STRIDA_ASSIGN(length, ParseNumber(key, text));
    }
  }
  if (length != size_bytes) return InvalidModel("it needs {} bytes but its external data has {}", size_bytes, length);
  STRIDA_ASSIGN(const std::shared_ptr<Buffer> file, folder.Map(location));
  // A pointer is long enough to pass for a small tensor.
  if (const std::span bytes(file->host(), file->size()); IsLfsPointer(bytes)) {
    return RefuseForeignFile(bytes).In(Format("its external data '{}'", location));
  }
  if (offset > file->size() || length > file->size() - offset) {
    return InvalidModel(
        "its external data '{}' is cut short (truncated): it has {} bytes, but {} are needed from {} on", location,
        file->size(), length, offset);
  }
  return SliceHost(file, offset, length);
}

}  // namespace strida::onnx
