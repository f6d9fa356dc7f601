#pragma once

#include "runtime/entry.h"
#include "runtime/stage.h"

namespace strida {

// A node that runs on the host, between two plans.
class HostNode final : public Stage {
 public:
  HostNode(Engine& engine, Scope& scope, int index) : engine_(engine), scope_(scope), index_(index) {}

  // Puts the outputs that later nodes need in the frame.
  Status Run();
  // Forgets the calls of the engine's latest run.
  void UndoRun() {
    if (last_run_number_ == engine_.run_number) calls_ = calls_before_run_;
  }

  void ResetProfile() override;
  void Report(std::string_view graph_path, JsonWriter& json) const override;
  void ListFallbacks(std::vector<std::string>& names) const override;

 private:
  const Node& node() const { return scope_.graph.nodes[index_]; }
  Result<Tensor> Fetch(ValueId id) const;
  Status Deliver(ValueId id, Value result);

  Engine& engine_;
  Scope& scope_;
  int index_;
  History lengths_;  // Of the outputs' first axes.
  std::string last_output_;

  int64_t calls_ = 0;
  int64_t calls_before_run_ = 0;
  int64_t runs_ = 0;  // Of the profile.
  int64_t last_run_number_ = -1;
  double seconds_ = 0;
};

}  // namespace strida
