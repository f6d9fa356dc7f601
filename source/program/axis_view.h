#pragma once

#include <optional>

#include "program/program.h"

namespace strida {

// A view each of whose axes moves along one axis of its source. Unlike one that joins axes, it gives a single strided
// view of anything that has the source's shape, whatever the layout.
class AxisView {
 public:
  // Null unless `from`, which names addresses of source.view(), is such a view and does not vary.
  static std::optional<AxisView> Of(const View& from, Value source);

  // The axis of the view that runs through all of this axis of the source, in order. -1 if there is none.
  int FindWhole(int source_axis) const;
  // Of an operand that is broadcast to the source's shape. The result is broadcast to the view's. The operand may be
  // shorter along an axis that FindWhole finds, and the result then is too.
  Value Apply(Value operand) const;

 private:
  bool Explain(const Layout& from, const Layout& dense);

  Dims sizes_;
  Dims source_sizes_;
  Dims starts_;  // By axis of the source.
  Axes axes_;    // These two are by axis of the view. One of size 1 has a step of 0.
  Dims steps_;
};

}  // namespace strida
