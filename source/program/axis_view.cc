#include "program/axis_view.h"

#include <cstdlib>

namespace strida {

std::optional<AxisView> AxisView::Of(const View& from, Value source) {
  if (from.varies() || Varies(source.shape())) return std::nullopt;
  AxisView view;
  view.sizes_ = Now(from.sizes);
  view.source_sizes_ = Now(source.shape());
  return view.Explain(from.Now(), source.view().Now()) ? std::optional(view) : std::nullopt;
}

int AxisView::FindWhole(int source_axis) const {
  for (int a = 0; a < sizes_.size(); ++a) {
    if (axes_[a] == source_axis && steps_[a] == 1 && sizes_[a] == source_sizes_[source_axis]) return a;
  }
  return -1;
}

Value AxisView::Apply(Value operand) const {
  const Layout dense = operand.view().Now();
  View from;
  for (int axis = 0; axis < dense.rank(); ++axis) {
    if (dense.sizes[axis] != 1) from.offset += starts_[axis] * dense.strides[axis];
  }
  for (int a = 0; a < sizes_.size(); ++a) {
    const bool moves = steps_[a] != 0 && dense.sizes[axes_[a]] != 1;
    from.sizes.push_back(moves ? std::min(sizes_[a], dense.sizes[axes_[a]]) : 1);
    from.strides.push_back(moves ? steps_[a] * dense.strides[axes_[a]] : 0);
  }
  return operand.program().AddVirtual(operand.type(), from.sizes, {{operand.id(), from, View::Dense(from.sizes)}});
}

bool AxisView::Explain(const Layout& from, const Layout& dense) {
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

}  // namespace strida
