#include "data/model_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/text.h"
#include "data/output_file.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;

// The messages of onnx.proto that lead to an entry of a tensor's external_data, and the fields that do.
enum Message { kModel, kFunction, kGraph, kNode, kAttribute, kSparse, kTensor, kEntry };
struct Nesting {
  Message outer;
  uint64_t field;
  Message inner;
};
constexpr Nesting kNestings[] = {{kModel, 7, kGraph},         {kModel, 25, kFunction},   {kFunction, 7, kNode},
                                 {kFunction, 11, kAttribute}, {kGraph, 1, kNode},        {kGraph, 5, kTensor},
                                 {kGraph, 15, kSparse},       {kNode, 5, kAttribute},    {kAttribute, 5, kTensor},
                                 {kAttribute, 6, kGraph},     {kAttribute, 10, kTensor}, {kAttribute, 11, kGraph},
                                 {kAttribute, 22, kSparse},   {kAttribute, 23, kSparse}, {kSparse, 1, kTensor},
                                 {kSparse, 2, kTensor},       {kTensor, 13, kEntry}};

constexpr int kMostDepth = 1000;  // Far more than the importer admits.

uint64_t Position(const ByteSource& file) { return file.size() - file.remaining(); }

uint64_t ReadVarint(ByteSource& file) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    std::byte byte{};
    file.Read({&byte, 1});
    value |= (std::to_integer<uint64_t>(byte) & 0x7F) << shift;
    if (byte < std::byte{0x80}) break;
  }
  return value;
}

// Of what follows a field's tag. It passes a varint, and gives 0 for it.
uint64_t ReadSize(ByteSource& file, uint64_t tag) {
  enum WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
  const uint64_t type = tag & 7;
  if (type == kFixed64) return 8;
  if (type == kFixed32) return 4;
  if (type != kVarint && type != kBytes) Fail("it is no protocol buffer");
  const uint64_t number = ReadVarint(file);
  return type == kBytes ? number : 0;
}

// It seeks past the weights, so their size costs nothing.
void FindLocations(SeekableSource& file, Message message, uint64_t end, int depth, std::set<std::string>& locations) {
  std::string key;
  std::string value;
  while (Position(file) < end) {
    const uint64_t tag = ReadVarint(file);
    const uint64_t field = tag >> 3;
    const uint64_t size = ReadSize(file, tag);
    if (field == 0) Fail("it is no protocol buffer");
    file.Require(size);
    const uint64_t next = Position(file) + size;
    const Nesting* nesting =
        std::ranges::find_if(kNestings, [&](const Nesting& row) { return row.outer == message && row.field == field; });
    if (nesting != std::end(kNestings) && depth < kMostDepth)
      FindLocations(file, nesting->inner, next, depth + 1, locations);
    if (message == kEntry && field <= 2) (field == 1 ? key : value) = file.ReadString(size);
    if (Position(file) != next) file.Seek(next);
  }
  if (key == "location") locations.insert(value);
}

std::vector<fs::path> ListModelFiles(const fs::path& model) {
  std::error_code ignored;
  const fs::path graph = fs::is_directory(model, ignored) ? model / "saved_model.pb" : model;
  std::vector<fs::path> files = {graph};
  if (fs::is_regular_file(graph, ignored) && access(graph.c_str(), R_OK) == 0) {
    InputFile file(graph);
    for (const std::string& location : ExternalLocations(file)) files.push_back(graph.parent_path() / location);
  }
  for (const fs::path& file : fs::directory_iterator(graph.parent_path() / "variables", ignored)) {
    if (file.stem() == "variables") files.push_back(file);
  }
  return files;
}

}  // namespace

std::set<std::string> ExternalLocations(SeekableSource& model) {
  std::set<std::string> locations;
  try {
    FindLocations(model, kModel, model.size(), 0, locations);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): loading the model reports its faults.
  }
  return locations;
}

void RefuseToOverwriteModel(const std::string& model, const std::string& target, std::string_view flag) {
  if (std::error_code ignored; !fs::exists(target, ignored)) return;
  for (const fs::path& file : ListModelFiles(model)) RefuseToOverwrite(file, target, flag);
}

}  // namespace strida::cli
