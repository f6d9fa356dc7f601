#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/json_writer.h"

namespace strida {

struct Node;

// A part of a run, as reports see it: a plan, or a node that runs on the host.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void ResetProfile() = 0;
  virtual void Report(std::string_view graph_path, JsonWriter& json) const = 0;
  // Adds the operators that it ran on a fallback backend, if it ran in the engine's last run.
  virtual void ListFallbacks(std::vector<std::string>& names) const = 0;

 protected:
  static void ListFallback(const Node& node, std::vector<std::string>& names);
};

}  // namespace strida
