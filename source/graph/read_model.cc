#include <algorithm>
#include <map>

#include "core/packing.h"
#include "graph/file_header.h"
#include "graph/model_file.h"
#include "schema/model_generated.h"

namespace strida {
namespace {

Status Damaged(std::string_view cause) {
  return InvalidModel("the file is damaged: {}; copy or convert it again", cause);
}

// Copies a verified FlatBuffer into a Graph. After the first error it copies nothing more.
class Decoder {
 public:
  Decoder(std::vector<std::shared_ptr<Buffer>> blocks, size_t graph_bytes)
      : blocks_(std::move(blocks)), budget_bytes_(graph_bytes) {}

  const Status& status() const { return status_; }

  Graph Decode(const schema::Graph& graph) {
    return {.values = Tables<GraphValue>(graph.values()),
            .nodes = Tables<Node>(graph.nodes()),
            .inputs = Numbers(graph.inputs()),
            .outputs = Numbers(graph.outputs())};
  }

 private:
  Node Decode(const schema::Node& node) {
    return {.op = node.op(),
            .name = Text(node.name()),
            .inputs = Numbers(node.inputs()),
            .outputs = Numbers(node.outputs()),
            .attributes = Tables<Attribute>(node.attributes()),
            .graphs = Tables<Graph>(node.graphs())};
  }

  GraphValue Decode(const schema::Value& value) {
    GraphValue result{.name = Text(value.name())};
    if (const schema::Type* type = value.type()) {
      result.declared = {.is_array = type->is_array(),
                         .is_optional = type->is_optional(),
                         .type = static_cast<DType>(type->element())};
      if (type->shape() != nullptr) result.declared.shape = Tables<DeclaredDim>(type->shape());
    }
    if (value.constant() != nullptr) result.constant = Decode(*value.constant());
    return result;
  }

  DeclaredDim Decode(const schema::Dim& dim) { return {.size = dim.size(), .name = Text(dim.name())}; }

  Tensor Decode(const schema::Tensor& tensor) {
    if (tensor.block() >= blocks_.size()) {
      Fail("a constant refers to weights that do not exist");
      return {};
    }
    const std::vector<int64_t> shape = Numbers(tensor.shape());
    const auto type = static_cast<DType>(tensor.type());
    Tensor result = {type, Dims(shape.begin(), shape.end()),
                     AlignedBlock(tensor.block(), DTypeFromNumber(tensor.type()))};
    if (IsPacked(result.type) && status_.ok()) result.buffer = Unpacked(result);
    return result;
  }

  // A file within an APK is aligned to 4 bytes only. Its wider elements are copied, and the rest stay mapped.
  std::shared_ptr<Buffer> AlignedBlock(size_t block, DType type) {
    if (type == DType::kUnknown) return blocks_[block];  // The checker refuses it.
    const Result<std::shared_ptr<Buffer>> aligned = Aligned(blocks_[block], SizeOf(type));
    if (aligned.ok()) return blocks_[block] = *aligned;
    if (status_.ok()) status_ = aligned.status();
    return nullptr;
  }

  // Constants that share a block share its elements too.
  std::shared_ptr<Buffer> Unpacked(const Tensor& packed) {
    std::shared_ptr<Buffer>& buffer = unpacked_[{packed.buffer.get(), packed.type}];
    if (buffer) return buffer;
    const Result<Tensor> tensor = Unpack(packed.type, packed.shape, {packed.data(), packed.buffer->size()});
    packed.buffer->Evict(0, packed.buffer->size());
    if (tensor.ok()) return buffer = tensor->buffer;
    status_ = tensor.status().code() == ErrorCode::kOutOfMemory ? tensor.status() : Damaged(tensor.status().message());
    return nullptr;
  }

  Attribute Decode(const schema::Attribute& attribute) {
    Attribute result{.name = Text(attribute.name())};
    if (const schema::Ints* ints = attribute.value_as_Ints()) {
      result.value = Numbers(ints->values());
    } else if (const schema::Floats* floats = attribute.value_as_Floats()) {
      result.value = Numbers(floats->values());
    } else if (const schema::Text* text = attribute.value_as_Text()) {
      result.value = Text(text->value());
    } else if (const schema::Tensor* tensor = attribute.value_as_Tensor()) {
      result.value = Decode(*tensor);
    } else {
      Fail("an attribute is of no known kind");
    }
    return result;
  }

  template <typename T, typename Table>
  std::vector<T> Tables(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables) {
    std::vector<T> items;
    if (tables == nullptr || !Spend(tables->size() * sizeof(flatbuffers::uoffset_t))) return items;
    items.reserve(tables->size());
    for (const Table* table : *tables) items.push_back(Decode(*table));
    return items;
  }

  // The verifier does not check the alignment of a vector's elements, so they are copied as bytes.
  template <typename T>
  std::vector<T> Numbers(const flatbuffers::Vector<T>* numbers) {
    if (numbers->size() == 0 || !Spend(numbers->size() * sizeof(T))) return {};
    std::vector<T> items(numbers->size());
    std::memcpy(items.data(), numbers->Data(), items.size() * sizeof(T));
    return items;
  }

  std::string Text(const flatbuffers::String* text) {
    return text != nullptr && Spend(text->size()) ? text->str() : "";
  }

  // Offsets may share their target, so a small hostile file could stand for a huge graph. Ours share nothing, and so
  // never yield more bytes than they have.
  bool Spend(size_t bytes) {
    if (bytes > budget_bytes_) Fail("parts of its graph overlap");
    if (status_.ok()) budget_bytes_ -= bytes;
    return status_.ok();
  }

  void Fail(std::string_view cause) {
    if (status_.ok()) status_ = Damaged(cause);
  }

  std::vector<std::shared_ptr<Buffer>> blocks_;
  std::map<std::pair<const Buffer*, DType>, std::shared_ptr<Buffer>> unpacked_;
  size_t budget_bytes_;
  Status status_;
};

Result<const schema::Model*> Verify(const std::byte* graph, uint32_t graph_bytes) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(graph);
  // A level of nesting is a Graph and a Node. The rest is room for the tables around and below them.
  constexpr int kMaxDepth = 2 * kMaxGraphDepth + 8;
  const uint32_t max_tables = graph_bytes / sizeof(flatbuffers::uoffset_t);
  flatbuffers::Verifier verifier(bytes, graph_bytes, kMaxDepth, max_tables);
  if (!schema::VerifyModelBuffer(verifier)) return Damaged("its graph is malformed");
  return schema::GetModel(bytes);
}

Result<std::vector<std::shared_ptr<Buffer>>> SliceBlocks(const schema::Model& model, const FileHeader& header,
                                                         const std::shared_ptr<Buffer>& file) {
  const uint64_t weight_bytes = header.file_bytes - header.weights_offset();
  std::vector<std::shared_ptr<Buffer>> blocks;
  uint64_t end = 0;
  for (size_t i = 0; i < model.blocks()->size(); ++i) {
    schema::Block block;
    std::memcpy(&block, model.blocks()->Data() + i * sizeof(block), sizeof(block));
    if (block.offset() < end || block.offset() % kWeightAlignment != 0 || block.offset() > weight_bytes ||
        block.size() > weight_bytes - block.offset()) {
      return Damaged("its weights are out of place");
    }
    end = block.offset() + block.size();
    blocks.push_back(SliceHost(file, header.weights_offset() + block.offset(), block.size()));
  }
  return blocks;
}

}  // namespace

Result<CheckedGraph> ReadModel(const std::shared_ptr<Buffer>& file) {
  STRIDA_ASSIGN(const FileHeader header, ReadHeader({file->host(), file->size()}));
  STRIDA_ASSIGN(const auto encoded, Aligned(SliceHost(file, sizeof(header), header.graph_bytes), alignof(uint64_t)));
  STRIDA_ASSIGN(const schema::Model* model, Verify(encoded->host(), header.graph_bytes));
  STRIDA_ASSIGN(std::vector<std::shared_ptr<Buffer>> blocks, SliceBlocks(*model, header, file));
  Decoder decoder(std::move(blocks), header.graph_bytes);
  Graph graph = decoder.Decode(*model->graph());
  STRIDA_TRY(decoder.status());
  file->Evict(0, header.weights_offset());
  return CheckedGraph::Check(std::move(graph));
}

}  // namespace strida
