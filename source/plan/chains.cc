#include <algorithm>

#include "plan/passes.h"

namespace strida {
namespace {

class Chainer {
 public:
  explicit Chainer(Schedule& schedule) : schedule_(schedule), uses_(schedule.storages.size()) {
    for (const std::vector<Task>* tasks : {&schedule.joins, &schedule.tasks}) {
      for (const Task& task : *tasks) {
        for (const Place& place : task.inputs) ++uses_[place.storage];
        for (const Place& place : task.outputs) ++uses_[place.storage];
      }
    }
  }

  void Run(const Backend& backend) {
    std::vector<Step> chain;
    for (size_t next = 1; next < schedule_.tasks.size(); ++next) {
      Task& writer = schedule_.tasks[next - 1];
      if (CanPipe(writer, schedule_.tasks[next])) {
        if (chain.empty()) chain.push_back(Sketch(writer));
        chain.push_back(Sketch(schedule_.tasks[next]));
        writer.piped = backend.Chains(chain);
      }
      if (writer.piped) {
        schedule_.storages[writer.outputs[0].storage].kind = Storage::kUnused;
      } else {
        chain.clear();
      }
    }
  }

 private:
  bool WorksByLines(const Task& task) const {
    const auto varies = [](const Place& place) { return place.view.varies(); };
    if (task.result.type() != DType::kFloat32 || task.outputs[0].view.rank() != 4 || varies(task.outputs[0]) ||
        std::any_of(task.inputs.begin(), task.inputs.end(), varies)) {
      return false;
    }
    if (CodingOf(task.primitive) == Coding::kIntegers) return false;
    if (!std::holds_alternative<Convolution>(task.primitive)) {
      return std::holds_alternative<Pool>(task.primitive) || std::holds_alternative<Map>(task.primitive);
    }
    const Storage::Kind weights = schedule_.storages[task.inputs[1].storage].kind;
    return weights == Storage::kConstant || weights == Storage::kFixed;
  }

  bool CanPipe(const Task& writer, const Task& reader) const {
    if (std::holds_alternative<Map>(reader.primitive) || !WorksByLines(writer) || !WorksByLines(reader)) return false;
    const Place& written = writer.outputs[0];
    const Place& read = reader.inputs[0];
    return written.storage == read.storage && schedule_.storages[read.storage].kind == Storage::kTemporary &&
           uses_[read.storage] == 2 && written.view.Now() == read.view.Now();
  }

  Step Sketch(const Task& task) const {
    const auto operand = [&](const Place& place) {
      return Operand{schedule_.storages[place.storage].value.type(), place.view.Now()};
    };
    Step step{.primitive = task.primitive, .outputs = {operand(task.outputs[0])}};
    for (const Place& place : task.inputs) step.inputs.push_back(operand(place));
    return step;
  }

  Schedule& schedule_;
  std::vector<int> uses_;  // By storage.
};

}  // namespace

void PipeChains(Schedule& schedule, const Backend& backend) { Chainer(schedule).Run(backend); }

}  // namespace strida
