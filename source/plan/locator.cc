#include "plan/locator.h"

#include <algorithm>
#include <cstdlib>

#include "region/compose.h"

namespace strida {
namespace {

// Composition may add this many regions to those that it starts from. Beyond that, a copy is cheaper.
constexpr int kSpareRegions = 256;
// A source of many regions is copied once its readers have searched this many, which keeps planning linear.
constexpr int64_t kMaxRegionsScanned = 1 << 16;
// So does an allowance for all sources together, which each of the program's own regions adds to. Without it, the
// links of a long chain of concats would each hold the regions of all before.
constexpr int kAllowancePerRegion = 4;

// Whether the view has the strides of a row-major one.
bool IsRowMajor(const View& view) {
  const View dense = View::Dense(view.sizes);
  for (int a = 0; a < view.rank(); ++a) {
    if (view.strides[a] != dense.strides[a] && !view.sizes[a].Identical(1)) return false;
  }
  return true;
}

// The regions of a value, writing to `target` instead of to value.view(). Composition changes what a region reads, so
// each is turned around for it.
bool Retarget(std::span<const Region> regions, Value value, const View& target, std::vector<Region>& result) {
  if (IsRowMajor(target)) {
    result.assign(regions.begin(), regions.end());
    for (Region& region : result) region.to.offset += target.offset;
    return true;
  }
  const Region layout = Simplify({.from = target, .to = value.view()});
  const int limit = 2 * static_cast<int>(regions.size()) + kSpareRegions;
  for (const Region& region : regions) {
    size_t i = result.size();
    if (!Compose({.from = region.to, .to = region.from}, {&layout, 1}, limit, result)) return false;
    for (; i < result.size(); ++i) result[i] = {.source = region.source, .from = result[i].to, .to = result[i].from};
  }
  return true;
}

int64_t SizeNow(const Region& region) { return ElementCount(Now(region.to.sizes)); }

}  // namespace

Place Locator::Allocate(Value value, int inner_axis, Storage::Kind kind) {
  Axes order = AllAxes(value.rank());
  if (inner_axis != kAnyAxis) {
    order.Erase(inner_axis);
    order.push_back(inner_axis);
  }
  int64_t elements = 1;
  for (const Extent size : value.shape()) elements *= size.Capacity();
  const View view = View::Dense(value.shape(), order);
  schedule_.storages.push_back(
      {.kind = kind, .value = value, .elements = elements, .reach = view.Addresses().last + 1});
  return {static_cast<int>(schedule_.storages.size()) - 1, view};
}

void Locator::Record(Value value, const Place& place) {
  Entry& entry = entries_[value.id()];
  entry.resolved = true;
  if (entry.places.empty())
    entry.regions = {Simplify({.source = place.storage, .from = place.view, .to = value.view()})};
  entry.places.push_back(place);
}

void Locator::AddTask(Task task) {
  const bool fixed = schedule_.storages[task.outputs[0].storage].kind == Storage::kFixed;
  const bool join = std::holds_alternative<Raster>(task.primitive) && task.inputs.empty();
  (join ? schedule_.joins : fixed ? schedule_.prologue : schedule_.tasks).push_back(std::move(task));
}

std::span<const Region> Locator::Resolve(Value value) {
  // Chains of virtual tensors can be too long for recursion.
  SmallVector<Value, 16> pending;
  if (!entries_[value.id()].resolved) pending.push_back(value);
  while (!pending.empty()) {
    const Value next = pending.back();
    const int waiting = pending.size();
    for (const Region& region : next->regions) {
      if (!entries_[region.source].resolved) pending.push_back(program_.value(region.source));
    }
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (entries_[next.id()].resolved) continue;
    if (next->origin == Origin::kVirtual) {
      ResolveVirtual(next);
    } else {
      ResolveLeaf(next);
    }
  }
  return entries_[value.id()].regions;
}

void Locator::ResolveLeaf(Value value) {
  if (value->origin == Origin::kInput) {
    Record(value, {Allocate(value, kAnyAxis, Storage::kInput).storage, value->stored});
  } else {
    const bool constant = value->origin == Origin::kConstant;
    Record(value, Allocate(value, kAnyAxis, constant ? Storage::kConstant : Storage::kLiteral));
  }
}

bool Locator::TryCompose(const Region& region, int limit, std::vector<Region>& result) {
  Entry& source = entries_[region.source];
  const auto row_major = std::find_if(source.places.begin(), source.places.end(),
                                      [](const Place& place) { return IsRowMajor(place.view); });
  const auto count = static_cast<int>(source.regions.size());
  const bool direct = !source.places.empty() && row_major == source.places.begin();
  if (!direct && (count == 1 || (source.regions_scanned <= kMaxRegionsScanned && count <= allowance_))) {
    source.regions_scanned += count;
    const size_t before = result.size();
    if (Compose(region, source.regions, limit + count, result)) {
      allowance_ -= static_cast<int64_t>(result.size() - before);
      return true;
    }
    result.resize(before);
  }
  if (row_major == source.places.end()) return false;
  result.push_back({.source = row_major->storage, .from = region.from, .to = region.to});
  result.back().from.offset += row_major->view.offset;
  return true;
}

void Locator::ResolveVirtual(Value value) {
  std::vector<Region> regions;
  int spare = kSpareRegions;
  allowance_ += kAllowancePerRegion * std::ssize(value->regions);
  for (const Region& region : value->regions) {
    const auto before = static_cast<int>(regions.size());
    if (!TryCompose(region, before + spare, regions)) {
      const Value source = program_.value(region.source);
      Copy(source, Allocate(source, kAnyAxis), "composing with the next operator would leave too many regions");
      TryCompose(region, 0, regions);
    }
    const auto supplied = static_cast<int>(entries_[region.source].regions.size());
    spare = std::max(spare - std::max(static_cast<int>(regions.size()) - before - supplied, 0), 1);
  }
  Merge(regions);
  entries_[value.id()].regions.assign(regions.begin(), regions.end());
  entries_[value.id()].resolved = true;
}

int Locator::InnerAxis(Value value) {
  const std::span<const Region> regions = Resolve(value);
  const Region& largest = *std::max_element(regions.begin(), regions.end(),
                                            [](const Region& a, const Region& b) { return SizeNow(a) < SizeNow(b); });
  const View dense = value.view();
  for (int a = largest.from.rank() - 1; a >= 0; --a) {
    if (std::abs(largest.from.strides[a]) != 1) continue;
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (dense.strides[axis] <= largest.to.strides[a]) return axis;
    }
  }
  return kAnyAxis;
}

std::optional<Place> Locator::Find(Value value, const Shape& shape, int unit_axis) {
  const std::span<const Region> regions = Resolve(value);
  const auto reshape = [&](int storage, const View& whole) -> std::optional<Place> {
    const std::optional<View> view = Identical(whole.sizes, shape) ? whole : whole.Reshape(shape);
    if (view && HasUnitStride(*view, unit_axis)) return Place{storage, *view};
    return std::nullopt;
  };
  for (const Place& place : entries_[value.id()].places) {
    if (std::optional<Place> found = reshape(place.storage, place.view)) return found;
  }
  // A lone simplified region lists the elements in row-major order.
  return regions.size() == 1 ? reshape(regions[0].source, regions[0].from) : std::nullopt;
}

void Locator::Copy(Value value, const Place& place, std::string reason) {
  std::vector<Region> copies;
  if (const std::optional<Place> whole = Find(value, value.shape(), kAnyAxis)) {
    copies.push_back({.source = whole->storage, .from = whole->view, .to = place.view});
  } else if (!Retarget(Resolve(value), value, place.view, copies)) {
    Copy(value, Allocate(value, kAnyAxis), "its regions do not compose with the layout that is needed");
    return Copy(value, place, std::move(reason));
  }
  Merge(copies);

  Task task{.primitive = Raster{}, .result = value, .nodes = {value->node}, .reason = std::move(reason)};
  for (const Region& copy : copies) {
    task.inputs.push_back({copy.source, copy.from});
    task.outputs.push_back({place.storage, copy.to});
  }
  AddTask(std::move(task));
  // The prologue runs before any other storage exists.
  if (!value->fixed || schedule_.storages[place.storage].kind == Storage::kFixed) Record(value, place);
}

}  // namespace strida
