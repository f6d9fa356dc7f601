#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "convert/emitter.h"
#include "convert/onnx/importer.h"
#include "convert/onnx/operators.h"

namespace strida::onnx {

// One ONNX node on its way into a graph. It starts with the inputs, outputs and attributes that the model gave it,
// and its row's rewrite edits them into the form that op.fbs describes.
class NodeImport {
 public:
  NodeImport(Importer& importer, GraphBuilder& builder, Node node, int64_t opset)
      : importer_(importer), builder_(builder), node_(std::move(node)), opset_(opset) {}

  Status Run(const NodeProto& proto, const OperatorRow& row);
  // For an operator that the application defines. Its numbers become tensors, which tell one from a list of one.
  Status RunCustom(const NodeProto& proto, std::string name);

  int64_t opset() const { return opset_; }
  Importer& importer() const { return importer_; }
  GraphBuilder& builder() const { return builder_; }
  Emitter emitter() const { return {builder_, node_.name}; }
  Node& node() { return node_; }

  // kNoValue if it is left out.
  ValueId input(size_t i) const { return i < node_.inputs.size() ? node_.inputs[i] : kNoValue; }
  ValueId output(size_t i) const { return i < node_.outputs.size() ? node_.outputs[i] : kNoValue; }
  Status CheckInputCount(size_t most) const {
    const size_t count = node_.inputs.size();
    return count <= most ? Status() : InvalidModel("it has {} inputs, but takes at most {}", count, most);
  }
  void SetInput(size_t i, ValueId id);
  // Adds a node that has this one's name, ahead of it.
  ValueId Apply(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes = {});

  // These remove an attribute and return its value. One of the wrong kind stays, and so fails the node as unknown.
  std::optional<std::vector<int64_t>> TakeInts(std::string_view name);
  std::optional<std::vector<float>> TakeFloats(std::string_view name);
  std::optional<int64_t> TakeInt(std::string_view name);
  std::optional<float> TakeFloat(std::string_view name);
  std::optional<std::string> TakeString(std::string_view name);
  std::vector<std::string_view> TakeStrings(std::string_view name);  // Empty if there is none.
  std::optional<Tensor> TakeTensor(std::string_view name);
  Result<const GraphProto*> TakeGraph(std::string_view name);
  bool has_taken_graphs() const { return has_taken_graphs_; }
  // Those that it has, for another node, whose lowering checks their kinds.
  std::vector<Attribute> TakeNamed(std::initializer_list<const char*> names);
  // Removes an attribute that cannot change a result.
  void Drop(std::string_view name);
  void Set(Attribute attribute) { node_.attributes.push_back(std::move(attribute)); }

 private:
  Status LoadAttribute(const AttributeProto& attribute);
  Status RefuseUnknownAttributes(std::string_view known) const;
  template <typename T>
  std::optional<T> Take(std::string_view name);
  template <typename T>
  std::optional<T> TakeOne(std::string_view name);
  const AttributeProto* TakeOther(std::string_view name, AttributeProto::Kind kind);

  Importer& importer_;
  GraphBuilder& builder_;
  Node node_;
  int64_t opset_;
  std::vector<const AttributeProto*> others_;  // Graphs, and kinds that a Node cannot hold.
  bool has_taken_graphs_ = false;
};

}  // namespace strida::onnx
