#include "graph/model_file.h"

#include <random>

#include "core/file.h"
#include "fixtures.h"
#include "graph/file_header.h"
#include "schema/model_generated.h"

namespace strida {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using testing::HasSubstr;

std::string Describe(const Tensor& tensor) {
  return Format("{}{}({})", tensor.type, tensor.shape,
                Join(std::span(reinterpret_cast<const uint8_t*>(tensor.data()), tensor.size_bytes())));
}
std::string Describe(const std::string& text) { return text; }
template <typename T>
std::string Describe(const std::vector<T>& numbers) {
  return Join(numbers);
}

// Reads every part of a graph.
std::string Describe(const Graph& graph) {
  std::string text = Format("({}) -> ({})\n", Join(graph.inputs), Join(graph.outputs));
  for (const GraphValue& value : graph.values) {
    text += Format("{}: {} = {}\n", value.name, value.declared, value.constant ? Describe(*value.constant) : "");
  }
  for (const Node& node : graph.nodes) {
    text += Format("{}({}) -> ({})\n", node, Join(node.inputs), Join(node.outputs));
    for (const Attribute& attribute : node.attributes) {
      text += Format("{}#{} = {}\n", attribute.name, attribute.value.index(),
                     std::visit([](const auto& value) { return Describe(value); }, attribute.value));
    }
    for (const Graph& nested : node.graphs) text += Format("begin {}end\n", Describe(nested));
  }
  return text;
}

// The copy is exactly as long as the bytes, so that a sanitizer sees any read past them.
Result<CheckedGraph> Read(const std::string& bytes) {
  return ReadModel(Tensor::Copy(DType::kUint8, {std::ssize(bytes)}, bytes.data())->buffer);
}

FileHeader HeaderOf(const std::string& bytes) {
  FileHeader header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  return header;
}

// Gives the file a header whose checksum fits, as a hostile writer would.
std::string Seal(FileHeader header, std::string bytes) {
  header.graph_checksum = Checksum(std::as_bytes(std::span(bytes)).subspan(sizeof(header), header.graph_bytes));
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

std::string Assemble(FlatBufferBuilder& builder, Offset<schema::Graph> graph,
                     const std::vector<schema::Block>& blocks = {}) {
  builder.Finish(schema::CreateModelDirect(builder, graph, &blocks));
  FileHeader header{.graph_bytes = builder.GetSize()};
  header.file_bytes = header.weights_offset() + 128;
  std::string bytes(header.file_bytes, '\0');
  std::memcpy(bytes.data() + sizeof(header), builder.GetBufferPointer(), builder.GetSize());
  return Seal(header, bytes);
}

Offset<schema::Graph> MakeGraph(FlatBufferBuilder& builder, const std::vector<Offset<schema::Value>>& values,
                                const std::vector<Offset<schema::Node>>& nodes = {}) {
  const std::vector<int32_t> none;
  return schema::CreateGraphDirect(builder, &values, &nodes, &none, &none);
}

// Each level refers `fan_out` times to the one table of the level below.
std::string SharedNesting(int depth, int fan_out) {
  FlatBufferBuilder builder;
  Offset<schema::Graph> graph = MakeGraph(builder, {});
  for (int i = 0; i < depth; ++i) {
    const std::vector<int32_t> none;
    const std::vector<Offset<schema::Graph>> graphs(fan_out, graph);
    graph = MakeGraph(builder, {}, {schema::CreateNodeDirect(builder, Op::If, "", &none, &none, nullptr, &graphs)});
  }
  return Assemble(builder, graph);
}

class ModelFile : public FolderTest {
 protected:
  std::string Write(const Graph& graph) {
    EXPECT_TRUE(WriteModel(*CheckedGraph::Check(graph), Path("model")).ok());
    return ReadBytes(Path("model"));
  }
};

TEST_F(ModelFile, KeepsEverythingInAGraph) {
  for (const Graph& graph : {SampleGraph(), NestedIfs(kMaxGraphDepth), Graph()}) {
    const std::string bytes = Write(graph);
    const Result<CheckedGraph> read = Read(bytes);
    ASSERT_EQ(ErrorOf(read), "no error");
    EXPECT_EQ(Describe(**read), Describe(graph));
    EXPECT_EQ(Write(**read), bytes);
  }
}

TEST_F(ModelFile, MapsAlignedWeightsAndStoresSharedOnesOnce) {
  Write(SampleGraph());
  const std::shared_ptr<Buffer> file = *MapFile(Path("model"));
  const CheckedGraph graph = *ReadModel(file);
  const Tensor& weights = *graph->values[kWeights].constant;
  const ptrdiff_t offset = weights.data() - file->host();
  EXPECT_TRUE(offset > 0 && offset < static_cast<ptrdiff_t>(file->size()));
  EXPECT_EQ(offset % 64, 0);
  EXPECT_EQ(graph->nodes[1].graphs[0].values[3].constant->buffer, weights.buffer);
}

TEST_F(ModelFile, CanReplaceTheFileThatItIsMappedFrom) {
  const std::string bytes = Write(SampleGraph());
  const CheckedGraph graph = *ReadModel(*MapFile(Path("model")));
  EXPECT_EQ(Write(*graph), bytes);
  EXPECT_EQ(Describe(*graph), Describe(SampleGraph()));
}

TEST_F(ModelFile, NamesEveryTruncationAsCut) {
  const std::string bytes = Write(SampleGraph());
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_THAT(ErrorOf(Read(bytes.substr(0, size))), HasSubstr("cut short")) << size;
  }
  EXPECT_THAT(ErrorOf(Read("")), HasSubstr("empty"));
  EXPECT_THAT(ErrorOf(Read(bytes + "x")), HasSubstr("damaged"));
}

TEST_F(ModelFile, RefusesAnyChangedByteOfTheHeaderOrGraph) {
  const std::string bytes = Write(SampleGraph());
  for (size_t i = 0; i < sizeof(FileHeader) + HeaderOf(bytes).graph_bytes; ++i) {
    std::string changed = bytes;
    changed[i] = static_cast<char>(changed[i] ^ (1 << (i % 8)));
    ASSERT_FALSE(Read(changed).ok()) << i;
  }
}

TEST_F(ModelFile, CorruptionBehindAGoodChecksumIsRefusedOrSound) {
  const std::string bytes = Write(SampleGraph());
  const FileHeader header = HeaderOf(bytes);
  constexpr int kSeeds = 20'000;
  int opened = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    std::mt19937 random(seed);
    std::string changed = bytes;
    for (int i = 0; i <= seed % 3; ++i) {
      char& byte = changed[sizeof(header) + random() % header.graph_bytes];
      byte = static_cast<char>(seed % 2 == 0 ? random() : byte + random() % 9 - 4);
    }
    const Result<CheckedGraph> graph = Read(Seal(header, changed));
    if (graph.ok() && !Describe(**graph).empty()) ++opened;
  }
  // Both outcomes occur, so the corruption reaches past the checksum and is noticed there.
  EXPECT_GT(opened, 0);
  EXPECT_LT(opened, kSeeds / 2);
}

TEST_F(ModelFile, AsksForAnUpgradeWhenTheFileIsNewer) {
  const std::string bytes = Write(SampleGraph());
  FileHeader header = HeaderOf(bytes);
  header.version = kFormatVersion + 1;
  EXPECT_THAT(ErrorOf(Read(Seal(header, bytes))), testing::ContainsRegex("format version .*upgrade"));

  FlatBufferBuilder builder;
  const std::vector<int32_t> none;
  const auto node = schema::CreateNodeDirect(builder, static_cast<Op>(5000), "future", &none, &none);
  EXPECT_THAT(ErrorOf(Read(Assemble(builder, MakeGraph(builder, {}, {node})))),
              testing::ContainsRegex("'future' has operator number 5000.*upgrade"));
}

TEST_F(ModelFile, RefusesWeightsOutOfPlace) {
  const auto read = [](const std::vector<schema::Block>& blocks) {
    FlatBufferBuilder builder;
    const std::vector<int64_t> shape = {4};
    const auto value = schema::CreateValue(builder, 0, 0, schema::CreateTensorDirect(builder, 1, &shape, 0));
    return ErrorOf(Read(Assemble(builder, MakeGraph(builder, {value}), blocks)));
  };
  EXPECT_EQ(read({{0, 16}, {64, 64}}), "no error");
  EXPECT_THAT(read({}), HasSubstr("do not exist"));
  EXPECT_THAT(read({{0, 15}}), HasSubstr("needs 16 bytes"));
  EXPECT_THAT(read({{4, 16}}), HasSubstr("out of place"));
  EXPECT_THAT(read({{64, 65}}), HasSubstr("out of place"));
  EXPECT_THAT(read({{0, 80}, {64, 16}}), HasSubstr("out of place"));
  EXPECT_THAT(read({{64, UINT64_MAX}}), HasSubstr("out of place"));
  EXPECT_THAT(read({{UINT64_MAX - 63, 64}}), HasSubstr("out of place"));
}

TEST_F(ModelFile, BoundsTheWorkOnSharedAndDeepTables) {
  EXPECT_THAT(ErrorOf(Read(SharedNesting(30, 10))), HasSubstr("malformed"));
  EXPECT_THAT(ErrorOf(Read(SharedNesting(50'000, 1))), HasSubstr("malformed"));

  FlatBufferBuilder builder;
  const auto value = schema::CreateValueDirect(builder, std::string(1'000'000, 'x').c_str());
  EXPECT_THAT(ErrorOf(Read(Assemble(builder, MakeGraph(builder, std::vector(100'000, value))))), HasSubstr("overlap"));
}

TEST_F(ModelFile, SaysWhatAForeignFileIs) {
  EXPECT_THAT(ErrorOf(Read("version https://git-lfs.github.com/spec/v1\n")), HasSubstr("git lfs pull"));
  EXPECT_THAT(ErrorOf(Read("\n<!doctype html><title>404</title>")), HasSubstr("HTML"));
  EXPECT_THAT(ErrorOf(Read("PK\3\4archive")), HasSubstr("PyTorch"));
  EXPECT_THAT(ErrorOf(Read("\x08\x09\x12\x07pytorch")), HasSubstr("strida convert"));
}

}  // namespace
}  // namespace strida
