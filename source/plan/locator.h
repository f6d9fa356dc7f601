#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "plan/schedule.h"
#include "program/backend.h"

namespace strida {

inline bool HasUnitStride(const View& view, int axis) {
  return axis == kAnyAxis || view.strides[axis] == 1 || view.sizes[axis] == 1;
}

// Knows where each value's elements are while a Schedule is built. It composes a virtual tensor's regions down to
// storages when somebody asks for it, and adds a raster when somebody needs it in one piece.
class Locator {
 public:
  Locator(const Program& program, Schedule& schedule) : program_(program), schedule_(schedule) {
    entries_.reserve(program.value_count());
    for (int id = 0; id < program.value_count(); ++id) entries_.emplace_back(&memory_);
  }

  // New memory for a value, dense but for `inner_axis`, which is innermost.
  Place Allocate(Value value, int inner_axis, Storage::Kind kind);
  Place Allocate(Value value, int inner_axis) {
    return Allocate(value, inner_axis, value->fixed ? Storage::kFixed : Storage::kTemporary);
  }
  // Says that the value can be read at `place` from now on.
  void Record(Value value, const Place& place);
  void AddTask(Task task);

  // Simplified regions from storages to the addresses of value.view().
  std::span<const Region> Resolve(Value value);
  // The axis along which most of the value is contiguous.
  int InnerAxis(Value value);

  // The value where it already is, under `shape`, which may split its axes, and with stride 1 along `unit_axis`.
  std::optional<Place> Find(Value value, const Shape& shape, int unit_axis);
  // Adds a raster that copies the value to `place`, which it then records.
  void Copy(Value value, const Place& place, std::string reason);

 private:
  struct Entry {
    explicit Entry(std::pmr::memory_resource* memory) : regions(memory), places(memory) {}

    bool resolved = false;
    std::pmr::vector<Region> regions;
    std::pmr::vector<Place> places;  // Whole copies. `regions` read the first.
    int64_t regions_scanned = 0;
  };

  void ResolveLeaf(Value value);
  void ResolveVirtual(Value value);
  bool TryCompose(const Region& region, int limit, std::vector<Region>& result);

  const Program& program_;
  Schedule& schedule_;
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<Entry> entries_;
  int64_t allowance_ = 1 << 16;  // How many more regions composition may make.
};

}  // namespace strida
