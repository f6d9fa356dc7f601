#include "targets.h"

#include <cstdlib>
#include <cstring>

#include "convert/compress/compress.h"
#include "convert/convert.h"
#include "convert/graphdef/checkpoint.h"
#include "convert/simplify/simplify.h"
#include "data/file.h"
#include "data_targets.h"
#include "exercise.h"
#include "files.h"
#include "gpu/cache_format.h"
#include "graph/file_header.h"
#include "graph/model_file.h"
#include "graph_mutator.h"

namespace strida::fuzz {
namespace {

// Between the files of an input that has several. seeds.py writes it too.
constexpr std::string_view kSeparator = "<next file>";

std::string_view TakeFile(std::string_view& bytes) {
  const std::string_view file = bytes.substr(0, bytes.find(kSeparator));
  bytes.remove_prefix(std::min(bytes.size(), file.size() + kSeparator.size()));
  return file;
}

uint64_t Hash(std::string_view bytes) { return Checksum(std::as_bytes(std::span(bytes))); }

// With the checksum put right, since no change would otherwise get past it.
Result<CheckedGraph> OpenModel(std::string_view bytes) {
  STRIDA_ASSIGN(const std::shared_ptr<Buffer> file, AllocateHost(bytes.size()));
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(file->host()));
  if (FileHeader header; bytes.size() >= sizeof(header)) {
    std::memcpy(&header, bytes.data(), sizeof(header));
    header.graph_checksum = Hash(bytes.substr(sizeof(header), header.graph_bytes));
    std::memcpy(file->host(), &header, sizeof(header));
  }
  return ReadModel(file);
}

bool TestStrida(std::string_view bytes) {
  const Result<CheckedGraph> graph = OpenModel(bytes);
  if (graph.ok()) Exercise(*graph, Hash(bytes));
  return graph.ok();
}

// Some graphs go through the converter's passes first.
bool TestGraph(std::string_view bytes) {
  const BudgetScope budget(MakeBudget(kMemoryLimitBytes));
  Result<CheckedGraph> graph = OpenModel(bytes);
  const uint64_t choices = Hash(bytes);
  if (graph.ok() && (choices >> 32) % 8 == 0) {
    Graph simple = **graph;
    Allowance allowance(bytes.size());
    if (Simplify(simple, Evaluate, allowance).ok()) graph = CheckedGraph::Check(std::move(simple));
  }
  if (CompressReport report; graph.ok() && (choices >> 40) % 16 == 0) {
    const Result<CheckedGraph> compressed =
        Compress(*graph, {.weights = static_cast<WeightType>(1 + (choices >> 48) % 3)}, report);
    if (compressed.ok()) graph = compressed;
  }
  return graph.ok() && Exercise(*graph, choices);
}

std::string MutateGraph(std::string_view bytes, uint32_t seed) {
  const Result<CheckedGraph> original = OpenModel(bytes);
  if (!original.ok()) return {};
  Graph graph = **original;
  Mutate(graph, seed);
  const Result<CheckedGraph> mutant = CheckedGraph::Check(std::move(graph));
  const std::string path = ScratchPath("mutant.strida");
  return mutant.ok() && WriteModel(*mutant, path).ok() ? cli::ReadFile(path) : "";
}

void WriteVariables(std::string_view bytes) {
  WriteScratch("variables/variables.index", TakeFile(bytes));
  WriteScratch("variables/variables.data-00000-of-00001", bytes);
}

// The content tells the format, so the importers' targets differ only in their seeds.
bool TestImport(std::string_view bytes) {
  const BudgetScope budget(MakeBudget(kMemoryLimitBytes));
  const uint64_t choices = Hash(bytes);
  const std::string path = WriteScratch("saved_model.pb", TakeFile(bytes));
  WriteVariables(bytes);
  if ((choices >> 32) % 8 == 0) static_cast<void>(ReadWiring(path, ""));
  const Result<CheckedGraph> graph = Import(path, {.evaluate = Evaluate});
  if (graph.ok()) Exercise(*graph, choices);
  return graph.ok();
}

bool TestVariables(std::string_view bytes) {
  const BudgetScope budget(MakeBudget(kMemoryLimitBytes));
  WriteVariables(bytes);
  Allowance allowance(0);
  const Result<tf::Checkpoint> checkpoint = tf::Checkpoint::Open(ScratchPath("saved_model.pb"), allowance, {});
  if (!checkpoint.ok()) return false;
  const Result<std::vector<std::string>> keys = checkpoint->ObjectKeys();
  if (!keys.ok()) return false;
  for (const std::string& key : *keys) static_cast<void>(checkpoint->Load(key, allowance));
  return true;
}

// Whatever it keeps must survive another round unchanged.
bool TestProgramCache(std::string_view bytes) {
  constexpr size_t kIdentifierBytes = 8;
  constexpr size_t kEntryBytes = 32;  // Its checksum, two hashes and its size.
  std::string sealed(bytes);
  for (size_t at = kIdentifierBytes; at + kEntryBytes <= sealed.size();) {
    uint64_t size = 0;
    std::memcpy(&size, &sealed[at + kEntryBytes - sizeof(size)], sizeof(size));
    if (size > sealed.size() - at - kEntryBytes) break;
    const uint64_t checksum =
        Hash(std::string_view(sealed).substr(at + sizeof(checksum), kEntryBytes - sizeof(checksum) + size));
    if (size % 7 != 3) std::memcpy(&sealed[at], &checksum, sizeof(checksum));
    at += kEntryBytes + size;
  }
  const std::vector<char> exact(sealed.begin(), sealed.end());
  gpu::CachedPrograms programs = gpu::CachedPrograms::Parse(std::as_bytes(std::span(exact)));
  const bool has_some = programs.Serialize().size() > kIdentifierBytes;
  const gpu::ProgramKey key = {Hash(bytes) % 4, 0};
  programs.Put(key, {std::byte{1}});
  const std::vector<std::byte> stored = programs.Serialize();
  const gpu::CachedPrograms again = gpu::CachedPrograms::Parse(stored);
  if (again.Serialize() != stored || again.Find(key) == nullptr) std::abort();
  return has_some;
}

constexpr Target kTargets[] = {
    {"strida", TestStrida},     {"graph", TestGraph, MutateGraph}, {"onnx", TestImport},
    {"tflite", TestImport},     {"graphdef", TestImport},          {"variables", TestVariables},
    {"npy", TestNpy},           {"cache", TestProgramCache},       {"picture", TestPictureHeader},
    {"onnx_data", TestOnnxData}};

}  // namespace

std::span<const Target> Targets() { return kTargets; }

}  // namespace strida::fuzz
