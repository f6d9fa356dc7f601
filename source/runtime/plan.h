#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/entry.h"
#include "runtime/host_scalars.h"
#include "runtime/stage.h"
#include "runtime/step_list.h"

namespace strida {

// A run of a graph's nodes, lowered, scheduled and prepared. It holds for every frame that passes its guards.
class Plan final : public Stage {
 public:
  Plan(Engine& engine, Scope& scope, int first, History& history);

  // Plans from the first node on, for the scope's frame as it is now.
  Status Build();
  bool Matches() { return entry_.Matches(); }
  // After Build or a match. It leaves in the frame just the values that the nodes from end() on need.
  Status Run();

  int end() const { return end_; }
  bool follows_counts() const { return entry_.follows_counts(); }
  size_t arena_bytes() const;

  void ResetProfile() override;
  void Report(std::string_view graph_path, JsonWriter& json) const override;
  void ListFallbacks(std::vector<std::string>& names) const override;

 private:
  // A value for the frame. Its tensors are consecutive results of the schedule.
  struct Export {
    ValueId id;
    Item item;
    int first_result;
    bool takes_source = false;  // Whether nothing needs the array that it is an edit of afterwards.
  };
  struct DenseOutput {
    int output;
    Value value;
    int result;
    Dims shape;
  };

  std::vector<ValueId> ListExports() const;
  std::vector<Wanted> PlanExit(Lowering& lowering);
  Status RunPrologue(std::vector<std::shared_ptr<Buffer>>& constants);
  Status UploadKeptConstants(std::span<const std::shared_ptr<Buffer>> constants);

  Status Bind();
  void Unbind();
  Status BindLiteral(int storage);
  Status RunJoins();
  void ExportTensor(int result, DType type, RuntimeTensor& tensor) const;
  void ExportPieces(const Export& exported, RuntimeArray& array) const;
  void ExportScatter(int result, const ArrayScatter& scatter, RuntimeArray& array);
  Result<Ref<RuntimeArray>> ExportArray(const Export& exported);
  Status Exit();

  Engine& engine_;
  Scope& scope_;
  int first_;
  int end_ = 0;

  Program program_;
  Entry entry_;
  Schedule schedule_;
  StepList steps_;
  HostScalars scalars_;
  std::map<int, Ref<Block>> kept_constants_;  // By storage: those in which results lie.
  std::vector<Export> exports_;
  std::vector<DenseOutput> dense_outputs_;
  std::vector<ValueId> dying_;

  std::vector<Binding> slots_;      // By storage.
  std::vector<Ref<Block>> blocks_;  // By storage, during a run.
  std::vector<std::byte> literal_;
  RuntimeTensor row_;  // Of a scatter.
  Ref<Block> zero_;    // What unset slots read, if it leaves an array whose elements have a known shape.

  int64_t runs_ = 0;
  int64_t last_run_number_ = -1;
  std::vector<double> join_seconds_;
};

}  // namespace strida
