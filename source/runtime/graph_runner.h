#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/host_node.h"
#include "runtime/plan.h"

namespace strida {

// Runs one graph: plans, and between them control flow and the nodes for the host.
class GraphRunner {
 public:
  GraphRunner(Engine& engine, const Graph& graph, bool in_loop, OutputSink* sink);

  RuntimeValue& input(size_t i) { return scope_.frame[scope_.graph.inputs[i]]; }
  const RuntimeValue& output(size_t i) const { return scope_.frame[scope_.graph.outputs[i]]; }

  // Says that the caller feeds this output back as this input. Call it before the first run.
  void BindState(size_t input, size_t output);

  // Makes runs write a tensor output over the elements of an input, which has its type and shape and which no node
  // reads. Other inputs may share those elements only as a Map allows. Call it before the first run.
  void WriteInto(size_t input, size_t output) { scope_.written_into.push_back({input, output}); }
  Status Run();
  // Drops what the frames hold, at every depth. It must follow every run, however that ends.
  void Release();

  // After a run that failed, at every depth. Another try then draws the same random numbers.
  void DropPlans();

  // In order of execution, with the path of each stage's graph.
  void ForEachStage(const std::string& path, const std::function<void(const std::string&, Stage&)>& visit);

 private:
  // What starts at one node: plans, and the node's own graphs.
  struct Stop {
    std::vector<std::unique_ptr<Plan>> plans;  // The most recently used first.
    History history;
    std::vector<std::unique_ptr<GraphRunner>> runners;
    std::vector<RuntimeValue> carried;
    std::unique_ptr<HostNode> host;
    bool planned_for_few = false;  // Whether what follows `host` has been planned for counts of 0 and 1.
  };

  void FeedBack(size_t input, size_t output);
  Stop& StopAt(int node);
  Result<Plan*> FindPlan(int first);
  [[gnu::cold]] Result<std::unique_ptr<Plan>> BuildPlan(int first, History& history);
  Status RunOnHost(int index);
  void PlanForFew(int index);
  Status RunControlFlow(int index);
  Status RunIf(int index, Stop& stop);
  Status RunLoop(int index, Stop& stop);
  Status RunPasses(const Node& node, Stop& stop, int64_t count);
  Result<int64_t> ReadScalar(const RuntimeValue& value, DType type, std::string_view what);
  void ReleaseInputs(int index);

  Engine& engine_;
  Scope scope_;
  std::vector<std::unique_ptr<Stop>> stops_;  // By node, and one for the end.
};

}  // namespace strida
