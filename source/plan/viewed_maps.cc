#include "plan/viewed_maps.h"

#include <cstdlib>

#include "program/axis_view.h"

namespace strida {
namespace {

// Longer chains of views are left alone, which keeps planning linear.
constexpr int kMaxViews = 8;

// Null unless the value is such a view, and repeats no work.
std::optional<AxisView> AsAxisView(Value value) {
  if (value->regions.size() != 1) return std::nullopt;
  const Region& region = value->regions[0];
  const Value source = value.program().value(region.source);
  if (region.to.varies() || region.to.Now() != value.view().Now()) return std::nullopt;
  std::optional<AxisView> view = AxisView::Of(region.from, source);
  return view && ElementCount(value.shape()) <= ElementCount(source.shape()) ? view : std::nullopt;
}

}  // namespace

std::optional<Operation> MoveViewToInputs(Value value, std::span<const int> readers) {
  Program& program = value.program();
  std::vector<AxisView> views;
  Value source = value;
  while (source->origin == Origin::kVirtual) {
    if (readers[source.id()] != 1 || std::ssize(views) == kMaxViews || source->regions.size() != 1) return std::nullopt;
    const std::optional<AxisView> view = AsAxisView(source);
    if (!view) return std::nullopt;
    views.push_back(*view);
    source = program.value(source->regions[0].source);
  }
  if (source->origin != Origin::kComputed || source->fixed || readers[source.id()] != 1) return std::nullopt;
  Operation map = program.operations()[source->operation];
  const auto varies = [](Value input) { return Varies(input.shape()); };
  if (!std::holds_alternative<Map>(map.primitive) || std::any_of(map.inputs.begin(), map.inputs.end(), varies)) {
    return std::nullopt;
  }

  map.output = value;
  const NodeScope scope(program, value->node);
  for (Value& input : map.inputs) {
    for (auto view = views.rbegin(); view != views.rend(); ++view) input = view->Apply(input);
  }
  return map;
}

}  // namespace strida
