#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/kept.h"
#include "geometry/context.h"
#include "schema/op_generated.h"

namespace strida {

inline constexpr int kAnyCount = INT32_MAX;

// How one operator is lowered.
struct GeometryComputer {
  Op op;
  Status (*lower)(Context&);
  int min_inputs = 1;  // These must be present. With max_inputs of kAnyCount, all must.
  int max_inputs = 1;
  int max_outputs = 1;
  enum class First { kTensor, kArray, kEither } first = First::kTensor;  // The other inputs are tensors.
  // Whether it is called in each run, between plans, with constants for inputs. It gives constants too.
  bool on_host = false;
};

constexpr bool KeepsOperator(Op op) {
  const std::initializer_list<Op> kept = {STRIDA_KEPT_OPERATORS};
  return !kIsCutDown || std::find(kept.begin(), kept.end(), op) != kept.end();
}

constexpr bool IsKept(const GeometryComputer& computer) {
  return KeepsOperator(computer.op) && (!computer.on_host || KeepsKernel("host"));
}

// The rows of a family's table that this build keeps. The linker drops the functions of the others.
template <const auto& kTable>
std::span<const GeometryComputer> Kept() {
  static constexpr auto kRows = [] {
    std::array<GeometryComputer, std::count_if(std::begin(kTable), std::end(kTable), IsKept)> rows{};
    std::copy_if(std::begin(kTable), std::end(kTable), rows.begin(), IsKept);
    return rows;
  }();
  return kRows;
}

// One table for each family, in the file of that name.
std::span<const GeometryComputer> MovementComputers();
std::span<const GeometryComputer> PadComputers();
std::span<const GeometryComputer> GeneratorComputers();
std::span<const GeometryComputer> GatherScatterComputers();
std::span<const GeometryComputer> ElementwiseComputers();
std::span<const GeometryComputer> ActivationComputers();
std::span<const GeometryComputer> ReductionComputers();
std::span<const GeometryComputer> SortComputers();
std::span<const GeometryComputer> MatMulComputers();
std::span<const GeometryComputer> ConvolutionComputers();
std::span<const GeometryComputer> PoolComputers();
std::span<const GeometryComputer> ResizeComputers();
std::span<const GeometryComputer> NormalizationComputers();
std::span<const GeometryComputer> TensorArrayComputers();
std::span<const GeometryComputer> OptionalComputers();
std::span<const GeometryComputer> ExpansionComputers();
std::span<const GeometryComputer> StridedComputers();
std::span<const GeometryComputer> TrigonometryComputers();
std::span<const GeometryComputer> ScanComputers();
std::span<const GeometryComputer> QuantizationComputers();
std::span<const GeometryComputer> EinsumComputers();
std::span<const GeometryComputer> AttentionComputers();
std::span<const GeometryComputer> RotaryComputers();
std::span<const GeometryComputer> GridComputers();
std::span<const GeometryComputer> FourierComputers();
std::span<const GeometryComputer> FiltersComputers();
std::span<const GeometryComputer> LossComputers();
std::span<const GeometryComputer> UnpoolingComputers();
std::span<const GeometryComputer> DeformConvComputers();
std::span<const GeometryComputer> RoiComputers();
std::span<const GeometryComputer> ExpertsComputers();
std::span<const GeometryComputer> PackingComputers();
std::span<const GeometryComputer> GgufComputers();
std::span<const GeometryComputer> MultiHeadAttentionComputers();
std::span<const GeometryComputer> GroupQueryAttentionComputers();
std::span<const GeometryComputer> HostComputers();
std::span<const GeometryComputer> SuppressionComputers();
std::span<const GeometryComputer> CustomComputers();

// Null for control flow, which the runtime executes, and for what a cut-down build lacks.
const GeometryComputer* FindComputer(Op op);

}  // namespace strida
