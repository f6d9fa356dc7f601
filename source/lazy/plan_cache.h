#pragma once

#include <list>
#include <set>
#include <string>
#include <unordered_map>

#include "lazy/graph_writer.h"
#include "runtime/graph_runner.h"

namespace strida::lazy {

// A value of a graph, and the memory that it is to be written to.
struct Destination {
  ValueId value;
  RuntimeTensor place;
};

// The elements of an expression whose node is done.
RuntimeTensor Locate(const Expr& done);

// Runs recorded graphs, and keeps the plans of the most recent ones. A graph is known by its operators and the layouts
// that it reads and writes. Its numbers are constants until they are seen to change, and inputs from then on.
class PlanCache {
 public:
  explicit PlanCache(Engine& engine) : engine_(engine) {}

  // It takes the writer's graph.
  Status Run(GraphWriter& writer, std::span<const Destination> destinations);
  void Clear();
  // The operators that have run on another backend.
  const std::set<std::string>& fallbacks() const { return fallbacks_; }

 private:
  struct Entry {
    std::string key;
    std::vector<std::optional<Scalar>> folded;  // By leaf.
    Graph graph;
    std::unique_ptr<GraphRunner> runner;
  };

  Entry& Find(GraphWriter& writer, std::span<const Destination> destinations);
  Status Prepare(Entry& entry, GraphWriter& writer, std::span<const Destination> destinations);
  Status Feed(const GraphWriter::Leaf& leaf, RuntimeTensor& input);

  Engine& engine_;
  std::list<Entry> entries_;  // The most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  size_t key_bytes_ = 0;
  std::string key_;
  std::set<std::string> fallbacks_;
};

}  // namespace strida::lazy
