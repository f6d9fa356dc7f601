#include <algorithm>
#include <map>
#include <tuple>

#include "core/file.h"
#include "core/packing.h"
#include "graph/file_header.h"
#include "graph/model_file.h"
#include "schema/model_generated.h"

namespace strida {
namespace {

using flatbuffers::Offset;

// Builds the FlatBuffer, and gives each distinct range of constant bytes a place among the weights.
class Encoder {
 public:
  Status EncodeModel(const Graph& graph) {
    const Offset<schema::Graph> root = Encode(graph);
    if (!Fits(blocks_.size() * sizeof(schema::Block))) {
      return Unsupported("the graph is too large for a .strida file: without its weights, it must be under 1 GiB");
    }
    builder_.Finish(schema::CreateModel(builder_, root, builder_.CreateVectorOfStructs(blocks_)));
    return {};
  }

  std::span<const std::byte> graph() const {
    return std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
  }
  const std::vector<const Tensor*>& weights() const { return weights_; }
  uint64_t weight_bytes() const { return blocks_.empty() ? 0 : blocks_.back().offset() + blocks_.back().size(); }

 private:
  Offset<schema::Graph> Encode(const Graph& graph) {
    const auto values = Tables<schema::Value>(graph.values);
    const auto nodes = Tables<schema::Node>(graph.nodes);
    const auto inputs = Numbers<ValueId>(graph.inputs);
    return schema::CreateGraph(builder_, values, nodes, inputs, Numbers<ValueId>(graph.outputs));
  }

  Offset<schema::Node> Encode(const Node& node) {
    const auto name = Text(node.name);
    const auto inputs = Numbers<ValueId>(node.inputs);
    const auto outputs = Numbers<ValueId>(node.outputs);
    const auto attributes = Tables<schema::Attribute>(node.attributes);
    return schema::CreateNode(builder_, node.op, name, inputs, outputs, attributes, Tables<schema::Graph>(node.graphs));
  }

  Offset<schema::Value> Encode(const GraphValue& value) {
    const auto name = Text(value.name);
    const auto type = Encode(value.declared);
    return schema::CreateValue(builder_, name, type, value.constant ? Encode(*value.constant) : 0);
  }

  Offset<schema::Type> Encode(const DeclaredType& type) {
    if (!type.is_array && !type.is_optional && type.type == DType::kUnknown && !type.shape) return 0;
    return schema::CreateType(builder_, type.is_array, static_cast<uint8_t>(type.type),
                              type.shape ? Tables<schema::Dim>(*type.shape) : 0, type.is_optional);
  }

  Offset<schema::Dim> Encode(const DeclaredDim& dim) { return schema::CreateDim(builder_, dim.size, Text(dim.name)); }

  Offset<schema::Tensor> Encode(const Tensor& tensor) {
    const auto [place, is_new] =
        block_of_.try_emplace({tensor.data(), tensor.count(), BitsOf(tensor.type)}, blocks_.size());
    if (is_new) {
      blocks_.emplace_back(AlignWeights(weight_bytes()), PackedBytes(tensor.type, tensor.count()));
      weights_.push_back(&tensor);
    }
    return schema::CreateTensor(builder_, static_cast<uint8_t>(tensor.type), Numbers<int64_t>(tensor.shape),
                                place->second);
  }

  Offset<schema::Attribute> Encode(const Attribute& attribute) {
    const auto name = Text(attribute.name);
    const auto create = [&]<typename T>(Offset<T> value) {
      return schema::CreateAttribute(builder_, name, schema::AttributeValueTraits<T>::enum_value, value.Union());
    };
    return std::visit([&](const auto& value) { return create(Encode(value)); }, attribute.value);
  }
  Offset<schema::Ints> Encode(const std::vector<int64_t>& values) {
    return schema::CreateInts(builder_, Numbers<int64_t>(values));
  }
  Offset<schema::Floats> Encode(const std::vector<float>& values) {
    return schema::CreateFloats(builder_, Numbers<float>(values));
  }
  Offset<schema::Text> Encode(const std::string& text) { return schema::CreateText(builder_, Text(text)); }

  template <typename Table, typename T>
  Offset<flatbuffers::Vector<Offset<Table>>> Tables(const std::vector<T>& items) {
    std::vector<Offset<Table>> tables;
    for (const T& item : items) {
      if (Fits(items.size() * sizeof(flatbuffers::uoffset_t))) tables.push_back(Encode(item));
    }
    return builder_.CreateVector(tables);
  }

  template <typename T>
  Offset<flatbuffers::Vector<T>> Numbers(std::span<const T> numbers) {
    return builder_.CreateVector(numbers.data(), Fits(numbers.size_bytes()) ? numbers.size() : 0);
  }

  Offset<flatbuffers::String> Text(const std::string& text) {
    return builder_.CreateString(text.data(), Fits(text.size()) ? text.size() : 0);
  }

  // The builder does not check its limit of 2 GiB. Once this fails, it always does, and little more is built.
  bool Fits(size_t bytes) {
    fits_ = fits_ && uint64_t{builder_.GetSize()} + bytes < (uint64_t{1} << 30);
    return fits_;
  }

  flatbuffers::FlatBufferBuilder builder_;
  bool fits_ = true;
  std::vector<schema::Block> blocks_;
  std::vector<const Tensor*> weights_;  // One for each block.
  std::map<std::tuple<const std::byte*, int64_t, int>, uint32_t> block_of_;
};

Status WritePadding(AtomicFile& file, uint64_t bytes_before) {
  static constexpr std::byte kZeros[kWeightAlignment] = {};
  return file.Write(std::span(kZeros).first(AlignWeights(bytes_before) - bytes_before));
}

// Mapped weights pass through memory a piece at a time.
Status WriteWeights(AtomicFile& file, const Tensor& tensor) {
  constexpr size_t kPieceBytes = size_t{4} << 20;
  for (size_t offset = 0; offset < tensor.size_bytes(); offset += kPieceBytes) {
    const size_t size = std::min(kPieceBytes, tensor.size_bytes() - offset);
    STRIDA_TRY(file.Write({tensor.data() + offset, size}));
    tensor.buffer->Evict(offset, size);
  }
  return {};
}

}  // namespace

uint32_t FormatVersionOf(const Graph& graph) {
  uint32_t version = 1;
  for (const Node& node : graph.nodes) {
    if (node.op == Op::DequantizeLinear && node.Find("nibbles") != nullptr) version = 2;
    for (const Graph& nested : node.graphs) version = std::max(version, FormatVersionOf(nested));
  }
  return version;
}

Status WriteModel(const CheckedGraph& graph, const std::string& path) {
  Encoder encoder;
  STRIDA_TRY(encoder.EncodeModel(*graph));
  FileHeader header{.version = FormatVersionOf(*graph),
                    .graph_bytes = static_cast<uint32_t>(encoder.graph().size()),
                    .graph_checksum = Checksum(encoder.graph())};
  header.file_bytes = header.weights_offset() + encoder.weight_bytes();

  STRIDA_ASSIGN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  STRIDA_TRY(file->Write(std::as_bytes(std::span(&header, 1))));
  STRIDA_TRY(file->Write(encoder.graph()));
  STRIDA_TRY(WritePadding(*file, sizeof(header) + header.graph_bytes));
  uint64_t previous_bytes = 0;
  for (const Tensor* tensor : encoder.weights()) {
    STRIDA_TRY(WritePadding(*file, previous_bytes));
    STRIDA_ASSIGN(const Tensor stored, IsPacked(tensor->type) ? Pack(*tensor) : *tensor);
    STRIDA_TRY(WriteWeights(*file, stored));
    previous_bytes = stored.size_bytes();
  }
  return file->Commit();
}

}  // namespace strida
