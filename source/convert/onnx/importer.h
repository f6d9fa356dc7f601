#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "convert/graph_builder.h"
#include "convert/onnx/proto.h"
#include "convert/onnx/tensor_loader.h"
#include "convert/options.h"

namespace strida::onnx {

// The graph's constants may point into `file`. External data is looked for beside `path`.
Result<Graph> Import(const std::shared_ptr<Buffer>& file, const std::string& path, const ConvertOptions& options,
                     Allowance& allowance);

// What the graphs and nodes of one model share while they are imported.
class Importer {
 public:
  struct Output {
    ValueId id;
    DeclaredType declared;
  };

  Importer(const ModelProto& model, TensorLoader& tensors, UnsupportedList& unsupported,
           std::span<const std::string> custom)
      : model_(model), tensors_(tensors), unsupported_(unsupported), custom_(custom) {}

  TensorLoader& tensors() const { return tensors_; }
  const std::set<std::string>& custom_seen() const { return custom_seen_; }

  // Without the weights that old models list among them.
  std::vector<const ValueInfoProto*> InputsOf(const GraphProto& graph) const;
  // Adds the weights and nodes of a graph whose inputs are bound. What becomes of its outputs is up to the caller.
  Result<std::vector<Output>> AddBody(const GraphProto& graph, GraphBuilder& builder);
  // The inputs of a nested graph need not declare a type, so `arrays` may mark those that are given an array.
  Result<std::vector<Output>> AddInputsAndBody(const GraphProto& graph, GraphBuilder& builder,
                                               const std::vector<bool>& arrays = {});

 private:
  Status AddInitializers(const GraphProto& graph, GraphBuilder& builder);
  Status AddNode(const NodeProto& proto, GraphBuilder& builder);
  Status ListUnsupported(const NodeProto& proto, std::string_view detail, bool visit_graphs, GraphBuilder& builder);

  const ModelProto& model_;
  TensorLoader& tensors_;
  UnsupportedList& unsupported_;
  std::span<const std::string> custom_;
  std::set<std::string> custom_seen_;
};

}  // namespace strida::onnx
