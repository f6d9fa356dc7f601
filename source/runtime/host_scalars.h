#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/schedule.h"
#include "runtime/memory.h"

namespace strida {

// Repeats on the host a device's arithmetic on single integers, where the host knows the operands. A loop's counters
// and a condition that follows from them can then be read without waiting. Floats are left out, since a device may
// round them in its own way.
class HostScalars {
 public:
  // The steps, whose slots are storage numbers, must outlive this.
  void Find(std::span<const Step> steps, std::span<const Storage> storages);
  // After the steps have been run. `blocks` is by storage, and those of the results that it can work out get mirrored.
  void Mirror(std::span<const Ref<Block>> blocks) {
    for (const Step* step : steps_) Repeat(*step, blocks);
  }

 private:
  void Repeat(const Step& step, std::span<const Ref<Block>> blocks);
  std::optional<Scalar> Read(const Operand& operand, std::span<const Ref<Block>> blocks) const;

  std::vector<const Step*> steps_;
  std::vector<std::optional<Scalar>> results_;  // By storage.
};

}  // namespace strida
