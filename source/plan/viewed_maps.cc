#include "plan/viewed_maps.h"

#include <cstdlib>

namespace strida {
namespace {

// Longer chains of views are left alone, which keeps planning linear.
constexpr int kMaxViews = 8;

// A view each of whose axes moves along one axis of its source. Unlike one that joins axes, it gives a single strided
// view of anything that has the source's shape, whatever the layout.
class AxisView {
 public:
  // Null unless the value is such a view, and repeats no work.
  static std::optional<AxisView> Of(Value value) {
    if (value->regions.size() != 1) return std::nullopt;
    const Region& region = value->regions[0];
    const Shape& source = value.program().value(region.source).shape();
    if (region.from.varies() || region.to.varies() || Varies(source) || region.to.Now() != value.view().Now() ||
        ElementCount(value.shape()) > ElementCount(source)) {
      return std::nullopt;
    }
    AxisView view;
    view.shape_ = value.shape();
    return view.Explain(region.from.Now(), View::Dense(source).Now()) ? std::optional(view) : std::nullopt;
  }

  // Of an operand that is broadcast to the source's shape. The result is broadcast to the view's.
  Value Apply(Value operand) const {
    const Layout dense = operand.view().Now();
    View from;
    for (int axis = 0; axis < dense.rank(); ++axis) {
      if (dense.sizes[axis] != 1) from.offset += starts_[axis] * dense.strides[axis];
    }
    for (int a = 0; a < shape_.size(); ++a) {
      const bool moves = steps_[a] != 0 && dense.sizes[axes_[a]] != 1;
      from.sizes.push_back(moves ? shape_[a] : Extent(1));
      from.strides.push_back(moves ? steps_[a] * dense.strides[axes_[a]] : 0);
    }
    return operand.program().AddVirtual(operand.type(), from.sizes, {{operand.id(), from, View::Dense(from.sizes)}});
  }

 private:
  bool Explain(const Layout& from, const Layout& dense) {
    for (int axis = 0; axis < dense.rank(); ++axis) {
      starts_.push_back(from.offset / dense.strides[axis] % dense.sizes[axis]);
    }
    Dims lowest = starts_;
    Dims highest = starts_;
    axes_.resize(from.rank());
    steps_.resize(from.rank());
    for (int a = 0; a < from.rank(); ++a) {
      if (from.sizes[a] == 1) continue;
      int& axis = axes_[a];
      while (axis < dense.rank() && dense.strides[axis] > std::abs(from.strides[a])) ++axis;
      if (axis == dense.rank() || from.strides[a] % dense.strides[axis] != 0) return false;
      steps_[a] = from.strides[a] / dense.strides[axis];
      (steps_[a] < 0 ? lowest : highest)[axis] += (from.sizes[a] - 1) * steps_[a];
      if (lowest[axis] < 0 || highest[axis] >= dense.sizes[axis]) return false;
    }
    return true;
  }

  Shape shape_;
  Dims starts_;  // By axis of the source.
  Axes axes_;    // These two are by axis of the view. One of size 1 has a step of 0.
  Dims steps_;
};

}  // namespace

std::optional<Operation> MoveViewToInputs(Value value, std::span<const int> readers) {
  Program& program = value.program();
  std::vector<AxisView> views;
  Value source = value;
  while (source->origin == Origin::kVirtual) {
    if (readers[source.id()] != 1 || std::ssize(views) == kMaxViews || source->regions.size() != 1) return std::nullopt;
    const std::optional<AxisView> view = AxisView::Of(source);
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
  const int node = program.node();
  program.set_node(value->node);
  for (Value& input : map.inputs) {
    for (auto view = views.rbegin(); view != views.rend(); ++view) input = view->Apply(input);
  }
  program.set_node(node);
  return map;
}

}  // namespace strida
