#include "gpu/factor.h"

namespace strida::gpu {

bool PacksWeights(const Step& step) {
  const Operand& weights = step.inputs[1];
  if (!weights.constant || weights.type != DType::kFloat32) return false;
  // A layout that varies would be packed anew for each of its places, unless it is the whole constant.
  const Layout& layout = weights.layout;
  return !step.varies || (layout.end() - layout.begin()) * sizeof(float) == weights.constant->size();
}

Sheet PlaceWeights(Encoder& encoder, const Step& step, const Layout& layout) {
  const Operand& weights = step.inputs[1];
  if (!PacksWeights(step))
    return ByAxis(encoder.Place({weights.type, layout, weights.slot, weights.constant}), layout.rank() - 1);
  Placed packed = encoder.Pack(weights, layout);
  packed.layout.sizes.back() = static_cast<int64_t>(AlignUp(layout.sizes.back(), 4));
  return ByAxis(packed, layout.rank() - 1);
}

int DistinctBatchAxes(const Layout& layout) {
  int axes = layout.rank() - 2;
  while (axes > 0 && (layout.strides[axes - 1] == 0 || layout.sizes[axes - 1] == 1)) --axes;
  return axes;
}

Factor::Factor(const Sheet& whole, int kept_axes)
    : batches(whole), depth_step(static_cast<int>(whole.rows.strides.back())) {
  batches.rows = Select(whole.rows, 0, kept_axes);
  Sheet read = whole;
  if (depth_step == 1 && whole.step != 1) {
    std::swap(read.columns, read.rows.sizes.back());
    std::swap(read.step, read.rows.strides.back());
  }
  aligned = read.IsAligned();
}

Matrix Factor::Describe(Launch& launch) const {
  Matrix matrix = launch.Describe(batches);
  matrix.aligned = aligned ? 1 : 0;
  return matrix;
}

}  // namespace strida::gpu
