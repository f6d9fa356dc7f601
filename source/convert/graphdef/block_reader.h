#pragma once

#include <functional>

#include "convert/graphdef/checkpoint.h"
#include "convert/graphdef/node_set.h"

namespace strida::tf {

// Adds scheduled nodes to a Source, with the functions that they call. Nothing else is loaded.
class BlockReader {
 public:
  using OpenCheckpoint = std::function<Result<Checkpoint>()>;  // Empty for a GraphDef, which has none.

  BlockReader(Source& source, const GraphDef& graph, std::shared_ptr<Buffer> file, Allowance& allowance,
              OpenCheckpoint open_checkpoint)
      : source_(source),
        graph_(graph),
        file_(std::move(file)),
        allowance_(allowance),
        open_checkpoint_(std::move(open_checkpoint)) {}

  // `tensors` gains each endpoint that is read.
  Result<Block*> Read(const NodeSet& nodes, const Schedule& schedule, std::map<Endpoint, TensorId>& tensors);
  // It is opened at its first use, since a model without variables need not have one.
  Result<const Checkpoint*> checkpoint();

 private:
  struct Job {
    const NodeSet& nodes;
    std::map<Endpoint, TensorId>& tensors;
  };

  void AddTensors(const Job& job, const Schedule& schedule);
  Result<Block*> AddBlock(const Job& job, const Schedule& schedule);
  Status Describe(const Job& job, int node, Operation& operation);
  Status Restore(const Job& job, int node, const Operation& operation);
  Result<const Block*> ReadFunction(std::string_view name);
  void SetConstant(TensorId id, SourceTensor tensor);

  Source& source_;
  const GraphDef& graph_;
  std::shared_ptr<Buffer> file_;
  Allowance& allowance_;
  OpenCheckpoint open_checkpoint_;
  std::optional<Checkpoint> checkpoint_;
  std::map<std::string_view, const Block*> functions_;  // Null while it is being read.
  int depth_ = 0;                                       // Of functions, loops and branches.
};

}  // namespace strida::tf
