#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/schedule.h"
#include "runtime/engine.h"

namespace strida {

// Tasks as a backend runs them. It keeps the steps' plain numbers up to date with the symbols, and sends the steps
// that the backend declines to a fallback. Slots are storage numbers.
class StepList {
 public:
  // A prologue is no part of a run. A device leaves it to the fallbacks, and strictness does not apply to it.
  enum Kind { kRun, kPrologue };

  StepList(Engine& engine, Kind kind);

  // The backend in whose memory the slots must be.
  Backend& home() const { return *home_; }

  // `constants` has the host memory of each storage that is constant, and null for the others.
  Status Prepare(const Graph& graph, std::span<const Task> tasks, std::span<const Storage> storages,
                 std::span<const std::shared_ptr<Buffer>> constants);
  Status Run(std::span<const Binding> slots);

  const std::vector<Step>& steps() const { return steps_; }
  bool falls_back(int step) const { return BatchOf(step).fallback; }
  const Backend& backend(int step) const { return *BatchOf(step).backend; }
  std::string KernelName(int step) const;
  std::span<double> seconds() { return seconds_; }
  std::span<const double> seconds() const { return seconds_; }

 private:
  // Consecutive steps of one backend.
  struct Batch {
    int first = 0;
    int count = 0;
    Backend* backend = nullptr;
    bool fallback = false;  // Whether it is reported as one.
    std::unique_ptr<Executable> executable;
    // A step that a device leaves to the host works on copies of its operands.
    std::unique_ptr<Step> staged;
  };
  struct Patch {
    int64_t* number;
    Extent extent;
  };

  Result<Backend*> Choose(const Task& task, const Step& step, bool strict) const;
  Status PrepareBatch(Batch& batch);
  Status RunStaged(const Batch& batch, std::span<const Binding> slots, std::span<double> seconds);
  const Batch& BatchOf(int step) const;

  Engine& engine_;
  Kind kind_;
  Backend* home_;
  std::vector<Step> steps_;
  double work_ = 0;  // At the sizes that it was planned for.
  std::vector<Patch> patches_;
  std::vector<Batch> batches_;
  std::vector<double> seconds_;
  std::vector<std::shared_ptr<Buffer>> staging_;
  std::vector<Binding> staged_slots_;
};

}  // namespace strida
