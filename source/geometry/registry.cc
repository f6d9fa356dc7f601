#include "geometry/registry.h"

#include <array>

namespace strida {

const GeometryComputer* FindComputer(Op op) {
  static const auto by_op = [] {
    std::array<const GeometryComputer*, static_cast<size_t>(Op::MAX) + 1> table{};
    for (const auto family : {MovementComputers(),
                              PadComputers(),
                              GeneratorComputers(),
                              GatherScatterComputers(),
                              ElementwiseComputers(),
                              ActivationComputers(),
                              ReductionComputers(),
                              SortComputers(),
                              MatMulComputers(),
                              ConvolutionComputers(),
                              PoolComputers(),
                              ResizeComputers(),
                              NormalizationComputers(),
                              TensorArrayComputers(),
                              OptionalComputers(),
                              ExpansionComputers(),
                              StridedComputers(),
                              TrigonometryComputers(),
                              ScanComputers(),
                              QuantizationComputers(),
                              EinsumComputers(),
                              AttentionComputers(),
                              RotaryComputers(),
                              GridComputers(),
                              FourierComputers(),
                              FiltersComputers(),
                              LossComputers(),
                              UnpoolingComputers(),
                              DeformConvComputers(),
                              RoiComputers(),
                              ExpertsComputers(),
                              PackingComputers(),
                              GgufComputers(),
                              MultiHeadAttentionComputers(),
                              GroupQueryAttentionComputers(),
                              HostComputers(),
                              SuppressionComputers(),
                              CustomComputers()}) {
      for (const GeometryComputer& computer : family) table[static_cast<size_t>(computer.op)] = &computer;
    }
    return table;
  }();
  return by_op[static_cast<size_t>(op)];
}

}  // namespace strida
