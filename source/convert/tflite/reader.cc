// The field numbers are those of TFLite's schema.fbs.

#include "convert/tflite/reader.h"

#include <algorithm>
#include <set>

#include "convert/text.h"
#include "convert/tf/ports.h"
#include "convert/tflite/options.h"
#include "convert/tflite/tensors.h"

namespace strida::tflite {
namespace {

using tf::kNoTensor;
using tf::TensorId;

enum ModelField { kVersion, kOperatorCodes, kSubgraphs, kBuffers = 4, kSignatures = 7 };
enum SignatureField { kSignatureInputs, kSignatureOutputs, kKey, kSubgraph = 4 };

std::string_view Name(const Table& table, int field) {
  if (!IsName(table.Bytes(field))) throw Damaged{"a name is not valid UTF-8"};
  return table.Bytes(field);
}

template <typename T>
const T& At(const std::vector<T>& list, int64_t index) {
  if (index < 0 || index >= std::ssize(list)) throw Damaged{"an index is out of range"};
  return list[index];
}

class Reader {
 public:
  Reader(const std::shared_ptr<Buffer>& file, Allowance& allowance)
      : file_(file),
        allowance_(allowance),
        size_(std::min<size_t>(file->size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
        // Tables may overlap, so their number is limited too.
        verifier_(reinterpret_cast<const uint8_t*>(file->host()), size_, 2, static_cast<flatbuffers::uoffset_t>(size_)),
        model_(Table::Root(verifier_, allowance, reinterpret_cast<const uint8_t*>(file->host()))),
        codes_(model_.Children(kOperatorCodes)),
        subgraphs_(model_.Children(kSubgraphs)),
        read_(subgraphs_.size()) {
    for (const Table& buffer : model_.Children(kBuffers)) buffers_.push_back(InnerOrOuterBytes(buffer, 0, 1, *file));
    if (buffers_.empty()) buffers_.emplace_back();
  }

  // A list of the operators takes the first signature, if none stands out.
  Status ReadMain(std::string_view wanted, bool takes_any) {
    if (const auto version = model_.Number<uint32_t>(kVersion); version != 3) {
      return Unsupported("it has version {} of TFLite's schema, and Strida reads version 3", version);
    }
    const std::vector<Table> signatures = model_.Children(kSignatures);
    Table signature;
    if (!signatures.empty() || !wanted.empty()) {
      std::vector<std::string_view> keys;
      keys.reserve(signatures.size());
      for (const Table& table : signatures) keys.push_back(Name(table, kKey));
      const Result<size_t> chosen = tf::ChooseSignature(keys, wanted);
      keys_.assign(keys.begin(), keys.end());
      if (!takes_any || !wanted.empty()) STRIDA_TRY(chosen.status());
      signature = signatures[chosen.ok() ? *chosen : 0];
    }
    STRIDA_ASSIGN(main_, ReadSubgraph(signature.Number<uint32_t>(kSubgraph)));
    source_.main = main_->block;
    NameTensors(signature);
    return {};
  }

  Wiring MakeWiring() const {
    const auto names = [&](const std::vector<TensorId>& ids) {
      std::vector<std::string> found;
      for (const TensorId id : ids) {
        if (id != kNoTensor) found.push_back(source_.tensors[id].name);
      }
      return found;
    };
    Wiring wiring{.signatures = keys_, .sources = names(main_->block->inputs)};
    for (const TensorId id : main_->tensors) {
      if (source_.tensors[id].is_constant || source_.tensors[id].is_variable)
        wiring.sources.push_back(source_.tensors[id].name);
    }
    for (const tf::Port& port : source_.outputs) wiring.outputs.push_back(source_.tensors[port.tensor].name);
    for (const tf::Operation& op : main_->block->operations)
      wiring.operators.push_back({op.name, op.type, names(op.inputs), names(op.outputs)});
    return wiring;
  }

  Status CutMain(const Cut& cut) {
    STRIDA_ASSIGN(const Part part, FindPartWithEffects(cut));
    const auto port = [&](const std::string& name) {
      return PortOf(
          name, *std::ranges::find_if(main_->tensors, [&](TensorId id) { return source_.tensors[id].name == name; }));
    };
    std::vector<tf::Operation> operations;
    for (size_t i = 0; i < part.operators.size(); ++i) {
      if (part.operators[i]) operations.push_back(std::move(main_->block->operations[i]));
    }
    std::vector<tf::Port> inputs;
    for (const Cut::Input& input : cut.inputs) {
      STRIDA_TRY(tf::CheckNewInput(input, inputs.emplace_back(port(input.name))));
      for (tf::Operation& operation : operations)
        std::ranges::replace(operation.outputs, inputs.back().tensor, kNoTensor);
    }
    std::set<TensorId> listed;
    for (const tf::Port& input : inputs) listed.insert(input.tensor);
    for (const tf::Port& input : source_.inputs) {
      const bool is_needed = part.tensors.contains(source_.tensors[input.tensor].name);
      if (is_needed && listed.insert(input.tensor).second) inputs.push_back(input);
    }
    source_.inputs = std::move(inputs);
    if (!cut.outputs.empty()) source_.outputs.clear();
    for (const std::string& name : cut.outputs) source_.outputs.push_back(port(name));
    main_->block->operations = std::move(operations);
    return {};
  }

  // The ports bind the main block's tensors, so it takes none itself.
  tf::Source Finish() && {
    source_.main = &source_.blocks.emplace_back(tf::Block{.operations = std::move(main_->block->operations)});
    return std::move(source_);
  }

 private:
  struct Subgraph {
    tf::Block* block = nullptr;
    std::vector<TensorId> tensors;
    bool is_whole = false;
  };

  // Whether the operation is of this type, which reads or assigns a variable, or calls one that is.
  bool Reaches(const tf::Operation& operation, std::string_view type) const {
    return operation.type == type || std::ranges::any_of(operation.blocks, [&](const tf::Block* block) {
             return reached_.contains({block, type});
           });
  }

  // A part that uses variables also keeps all that assigns to any.
  Result<Part> FindPartWithEffects(Cut cut) const {
    Wiring wiring = MakeWiring();
    STRIDA_ASSIGN(const Part plain, FindPart(wiring, cut));
    const std::vector<tf::Operation>& operations = main_->block->operations;
    cut.outputs = plain.outputs;
    bool uses_variables = false;
    for (size_t i = 0; i < operations.size(); ++i) {
      uses_variables = uses_variables || (plain.operators[i] && Reaches(operations[i], "READ_VARIABLE"));
      if (!Reaches(operations[i], "ASSIGN_VARIABLE")) continue;
      wiring.operators[i].outputs.push_back(cut.outputs.emplace_back(Format("#effect {}", i)));
    }
    return uses_variables ? FindPart(wiring, cut) : plain;
  }

  tf::Port PortOf(std::string name, TensorId id) const {
    return {
        .name = std::move(name), .tensor = id, .type = source_.tensors[id].type, .shape = source_.tensors[id].shape};
  }

  // Ports have their names in the signature, and each other tensor its own, with its number if that is taken.
  void NameTensors(const Table& signature) {
    std::set<std::string> taken;
    std::set<TensorId> named;
    const auto rename = [&](TensorId id, const std::string& name) {
      if (name.empty() || named.contains(id) || !taken.insert(name).second) return;
      named.insert(id);
      source_.tensors[id].name = name;
    };
    for (const int field : {kSignatureInputs, kSignatureOutputs}) {
      for (const Table& entry : signature.Children(field)) {
        const tf::Port port = PortOf(std::string(Name(entry, 0)), At(main_->tensors, entry.Number<uint32_t>(1)));
        (field == kSignatureInputs ? source_.inputs : source_.outputs).push_back(port);
        rename(port.tensor, port.name);
      }
    }
    tf::Block& block = *main_->block;
    for (const std::vector<TensorId>* ids : {&block.inputs, &block.outputs, &main_->tensors}) {
      for (const TensorId id : *ids) {
        const std::string name = source_.tensors[id].name;
        rename(id, name);
        rename(id, Format("{}#{}", name, id - main_->tensors[0]));
      }
    }
    if (signature) return;
    for (const TensorId id : block.inputs) source_.inputs.push_back(PortOf(source_.tensors[id].name, id));
    std::set<TensorId> listed;
    for (const TensorId id : block.outputs) {
      if (listed.insert(id).second) source_.outputs.push_back(PortOf(source_.tensors[id].name, id));
    }
  }

  // Ports, operations and the wiring copy the names of these.
  std::vector<TensorId> Ids(const Subgraph& subgraph, const Table& table, int field, bool may_lack) const {
    std::vector<TensorId> ids;
    for (const int64_t index : table.Numbers<int32_t>(field)) {
      ids.push_back(may_lack && index == -1 ? kNoTensor : At(subgraph.tensors, index));
      if (ids.back() != kNoTensor) table.Spend(source_.tensors[ids.back()].name.size());
    }
    return ids;
  }

  Result<Subgraph*> ReadSubgraph(int64_t index) {
    enum { kTensors, kInputs, kOutputs, kOperators };
    enum { kBuffer = 2, kName = 3 };
    const Table& table = At(subgraphs_, index);
    Subgraph& subgraph = read_[index];
    if (subgraph.is_whole) return &subgraph;
    if (subgraph.block != nullptr || ++depth_ > tf::kMaxCallDepth)
      return InvalidModel("subgraph {} is recursive, or called too deeply", index);
    subgraph.block = &source_.blocks.emplace_back();
    for (const Table& entry : table.Children(kTensors)) {
      Result<tf::SourceTensor> tensor =
          ReadTensor(entry, At(buffers_, entry.Number<uint32_t>(kBuffer)), file_, allowance_);
      if (!tensor.ok()) return tensor.status().In(Format("tensor '{}'", Name(entry, kName)));
      tensor->name = tf::PlainName(Name(entry, kName));
      subgraph.tensors.push_back(source_.Add(*std::move(tensor)));
    }
    subgraph.block->inputs = Ids(subgraph, table, kInputs, false);
    subgraph.block->outputs = Ids(subgraph, table, kOutputs, false);
    for (const Table& entry : table.Children(kOperators)) {
      tf::Operation operation;
      if (const Status status = ReadOperation(subgraph, entry, operation); !status.ok()) {
        return status.In(Format("{} '{}'", operation.type, operation.name));
      }
      for (const std::string_view type : {"READ_VARIABLE", "ASSIGN_VARIABLE"}) {
        if (Reaches(operation, type)) reached_.emplace(subgraph.block, type);
      }
      subgraph.block->operations.push_back(std::move(operation));
    }
    --depth_;
    subgraph.is_whole = true;
    return &subgraph;
  }

  // Old converters wrote symmetric int8 weights as uint8, for the layers that compute with them in floats.
  void SignHybridWeights(const tf::Operation& operation) {
    const std::string_view type = operation.type;
    const bool has_weights = type.ends_with("LSTM") || type.ends_with("RNN") || type == "SVDF" || type == "CONV_2D" ||
                             type == "FULLY_CONNECTED" || type == "EMBEDDING_LOOKUP";
    if (!has_weights || operation.outputs.empty() ||
        source_.tensors[operation.outputs[0]].type.dtype != DType::kFloat32)
      return;
    for (const TensorId id : operation.inputs) {
      if (id == kNoTensor || !source_.tensors[id].constant || source_.tensors[id].type.dtype != DType::kUint8) continue;
      source_.tensors[id].type.dtype = source_.tensors[id].constant->type = DType::kInt8;
    }
  }

  // Operators have no names, so each takes that of its first output.
  Status ReadOperation(const Subgraph& subgraph, const Table& table, tf::Operation& operation) {
    enum { kCode, kInputs, kOutputs, kCustomOptions = 5, kOuterOptions = 9 };
    enum { kSmallCode, kCustomCode, kLargeCode = 3 };
    const Table& code = At(codes_, table.Number<uint32_t>(kCode));
    operation.type = BuiltinName(std::max<int32_t>(code.Number<int8_t>(kSmallCode), code.Number<int32_t>(kLargeCode)));
    operation.inputs = Ids(subgraph, table, kInputs, true);
    operation.outputs = Ids(subgraph, table, kOutputs, false);
    operation.name = operation.outputs.empty() ? operation.type : source_.tensors[operation.outputs[0]].name;
    if (operation.type == "CUSTOM") {
      operation.type = Name(code, kCustomCode);
      return ReadCustomOptions(InnerOrOuterBytes(table, kCustomOptions, kOuterOptions, *file_), operation, allowance_);
    }
    for (const int64_t index : ReadBuiltinOptions(table, operation)) {
      STRIDA_ASSIGN(const Subgraph* called, ReadSubgraph(index));
      (operation.type == "CALL_ONCE" ? source_.initializers : operation.blocks).push_back(called->block);
    }
    SignHybridWeights(operation);
    if (!operation.inputs.empty() && operation.inputs[0] != kNoTensor)
      operation.options.push_back({"T", source_.tensors[operation.inputs[0]].type});
    if (!operation.outputs.empty()) operation.options.push_back({"DstT", source_.tensors[operation.outputs[0]].type});
    return {};
  }

  std::shared_ptr<Buffer> file_;
  Allowance& allowance_;
  size_t size_;  // Of the FlatBuffer, at most.
  flatbuffers::Verifier verifier_;
  Table model_;
  std::vector<Table> codes_;
  std::vector<Table> subgraphs_;
  std::vector<std::string_view> buffers_;
  std::vector<Subgraph> read_;
  Subgraph* main_ = nullptr;
  int depth_ = 0;
  std::set<std::pair<const tf::Block*, std::string_view>> reached_;

  std::vector<std::string> keys_;
  tf::Source source_;
};

template <typename Read>
auto Guarded(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const Damaged& damage) {
    return InvalidModel("the TFLite file is damaged: {}; download or export it again", damage.cause);
  } catch (const Status& status) {
    return status;
  }
}

}  // namespace

Result<tf::Source> Read(const std::shared_ptr<Buffer>& file, const ConvertOptions& options, Allowance& allowance) {
  return Guarded([&]() -> Result<tf::Source> {
    Reader reader(file, allowance);
    STRIDA_TRY(reader.ReadMain(options.signature, false));
    if (!options.cut.empty()) STRIDA_TRY(reader.CutMain(tf::WithPlainNames(options.cut)));
    return std::move(reader).Finish();
  });
}

Result<Wiring> WiringOf(const std::shared_ptr<Buffer>& file, std::string_view signature) {
  return Guarded([&]() -> Result<Wiring> {
    Allowance allowance(file->size());
    Reader reader(file, allowance);
    STRIDA_TRY(reader.ReadMain(signature, true));
    return reader.MakeWiring();
  });
}

}  // namespace strida::tflite
