#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/memory.h"

namespace strida {

struct Counters {
  int64_t bytes_copied = 0;
  int64_t bytes_filled = 0;  // Those of them that all came from one element.
  int64_t dispatches = 0;
  int64_t plans_built = 0;
  double planning_seconds = 0;
};

// A raster whose regions are filled at run time. Tensors that lie at even distances become one region.
class Copier {
 public:
  Copier(Backend& backend, Counters& counters)
      : backend_(backend), counters_(counters), slots_searched_(backend.limits().host_memory ? 1 : 64) {}

  void Begin(Binding target);
  // Copies a tensor to a layout of the target that has the same sizes.
  void Add(const RuntimeTensor& from, const Layout& to);
  // Forgets what the backend has prepared.
  void Reset() {
    for (auto& [type, table] : tables_) table.executable.reset();
  }
  // Unless `seconds` is empty, it adds the copy's time to its one element.
  Status Run(std::span<double> seconds = {});

 private:
  struct Table {
    Step step{.primitive = Raster{}, .varies = true, .label = "a copy from a sequence"};
    std::unique_ptr<Executable> executable;
  };

  int SlotOf(Buffer* buffer);
  bool Extend(const Layout& from, int64_t from_offset, const Layout& to);

  Backend& backend_;
  Counters& counters_;
  int slots_searched_;             // A slot costs the host nothing, but a device may need a dispatch for each.
  std::map<DType, Table> tables_;  // By element type, since a prepared step keeps its type.
  Table* table_ = nullptr;
  std::vector<Binding> slots_;
};

}  // namespace strida
