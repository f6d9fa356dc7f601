#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "graph/checked_graph.h"
#include "strida/strida.h"

namespace strida {

// The C descriptions of a graph's inputs or outputs. They point into the graph.
class PortList {
 public:
  PortList(const Graph& graph, std::span<const ValueId> ids, bool are_inputs);
  PortList(const PortList&) = delete;
  PortList& operator=(const PortList&) = delete;

  std::span<const strida_port* const> ports() const { return ports_; }

 private:
  struct Entry {
    std::string description;
    std::vector<int64_t> shape;
    std::vector<const char*> axis_names;
    strida_port port{};
  };

  std::deque<Entry> entries_;  // A deque, so that entries never move.
  std::vector<const strida_port*> ports_;
};

}  // namespace strida

struct strida_model {
  explicit strida_model(strida::CheckedGraph checked);

  strida::CheckedGraph graph;
  strida::PortList inputs;
  strida::PortList outputs;
  std::string summary_json;
  std::vector<std::string> imported_from;  // Absolute paths.
};
