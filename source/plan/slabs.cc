#include "plan/slabs.h"

#include <set>

#include "region/compose.h"

namespace strida {
namespace {

// Two steps are no more than a raster and a step. More must each have enough work to pay for themselves.
constexpr int64_t kMinSlabElements = 4096;
constexpr int kMaxSlabs = 16;

// Whether the operation works on each index of this axis, of input i and of its output, by itself.
bool IsIndependent(const Operation& operation, int i, int axis) {
  const Primitive& primitive = operation.primitive;
  const int rank = operation.output.rank();
  if (std::holds_alternative<Map>(primitive)) return true;
  if (i > 0) return false;
  if (std::holds_alternative<MatMul>(primitive) || std::holds_alternative<Norm>(primitive)) return axis < rank - 1;
  if (const auto* softmax = std::get_if<Softmax>(&primitive)) return axis != softmax->axis;
  if (std::holds_alternative<Reduce>(primitive)) return operation.output.dim(axis) != 1;
  if (std::holds_alternative<Pool>(primitive)) return axis < 2;
  return std::holds_alternative<Convolution>(primitive) && axis == 0;
}

// Cuts the value wherever a region starts along the axis. Empty unless each piece is then one view.
std::vector<Slabs::Slab> CutAlong(Value value, std::span<const Region> regions, int axis, int unit_axis) {
  const View dense = value.view();
  const int64_t size = value.dim(axis).Pin();
  std::set<int64_t> starts;
  for (const Region& region : regions) starts.insert(region.to.offset.Pin() / dense.strides[axis] % size);
  const int64_t count = std::ssize(starts);
  if (count < 2 || (count > 2 && ElementCount(value.shape()) < count * kMinSlabElements)) return {};

  std::vector<Slabs::Slab> slabs;
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const int64_t end = std::next(start) == starts.end() ? size : *std::next(start);
    const std::optional<Region> found = Through(dense.Narrow(axis, *start, end - *start), regions);
    if (!found || !HasUnitStride(found->from, unit_axis)) return {};
    slabs.push_back({*start, {found->source, found->from}});
  }
  return slabs;
}

}  // namespace

Task Slabs::Cut(Task task, const Slab& slab) const {
  const Extent count = slab.place.view.sizes[axis];
  const Primitive& primitive = task.primitive;
  const bool weights_are_whole = std::holds_alternative<Convolution>(primitive) ||
                                 (std::holds_alternative<MatMul>(primitive) && axis == task.result.rank() - 2);
  for (int i = 0; i < std::ssize(task.inputs); ++i) {
    View& view = task.inputs[i].view;
    if (i == 0 || i >= OwnInputCount(primitive) || !weights_are_whole) view = view.Narrow(axis, slab.start, count);
  }
  task.inputs[input] = {slab.place.storage, slab.place.view.Broadcast(task.inputs[input].view.sizes)};
  task.outputs[0].view = task.outputs[0].view.Narrow(axis, slab.start, count);
  return task;
}

std::optional<Slabs> FindSlabs(const Operation& operation, int unit_axis, Locator& locator) {
  if (operation.output->fixed) return std::nullopt;
  for (int i = 0; i < std::ssize(operation.inputs); ++i) {
    const Value value = operation.inputs[i];
    const std::span<const Region> regions = locator.Resolve(value);
    const auto moves = [](const Region& region) { return region.to.varies(); };
    if (regions.size() < 2 || regions.size() > kMaxSlabs || value->fixed || Varies(value.shape()) ||
        std::any_of(regions.begin(), regions.end(), moves)) {
      continue;
    }
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (!IsIndependent(operation, i, axis)) continue;
      std::vector<Slabs::Slab> slabs = CutAlong(value, regions, axis, i == 0 ? unit_axis : kAnyAxis);
      if (!slabs.empty()) return Slabs{i, axis, std::move(slabs)};
    }
  }
  return std::nullopt;
}

}  // namespace strida
