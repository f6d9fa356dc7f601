#include "cpu/gemm.h"
#include "cpu/kernel.h"
#include "cpu/packing.h"

namespace strida::cpu {
namespace {

class MatMulKernel final : public Kernel {
 public:
  using Kernel::Kernel;

  Status Prepare() override {
    if (CodedPanels::Serves(context_, step_)) {
      STRIDA_TRY(coded_.emplace().Prepare(context_, step_));
      return epilogue_.PrepareWithSink(context_, step_, column_axis());
    }
    Packing packing{.source = input(1), .matrix_axes = row_axis(), .panel_columns = context_.simd.panel_columns};
    for (int axis = 0; axis < row_axis(); ++axis) {
      if (packing.source.strides[axis] == 0) packing.source.sizes[axis] = 1;
    }
    STRIDA_TRY(weights_.Prepare(context_, step_.inputs[1], packing));
    if (weights_.Find(step_.inputs[1]) != nullptr) {
      packed_matrices_ = Still(packing.source.sizes);
      int64_t stride = packing.MatrixFloats(context_.simd.lanes);
      for (int axis = row_axis() - 1; axis >= 0; --axis) {
        if (packing.source.sizes[axis] > 1) packed_matrices_.strides[axis] = stride;
        stride *= packing.source.sizes[axis];
      }
    }
    return epilogue_.PrepareWithSink(context_, step_, column_axis());
  }

  Status Run(Slots slots) override {
    GemmWeights weights{.data = weights_.Find(step_.inputs[1]), .coded = coded()};
    Layout matrices = coded_ ? Still(output().sizes) : weights.data != nullptr ? packed_matrices_ : input(1);
    if (weights.data == nullptr && !coded_) {
      weights = {.data = Floats(InputBase(1, slots)),
                 .packed = false,
                 .row_stride = std::exchange(matrices.strides[row_axis()], 0),
                 .column_stride = matrices.strides[column_axis()]};
    }
    // Batch axes along which the matrix stays the same join the rows.
    const RowWalker rows(step_, slots, column_axis(), {.moving = input(0), .fixed = matrices});
    return RunGemm(context_, rows, PlainGemmInput(Floats(InputBase(0, slots)), input(0).sizes.back()), weights,
                   epilogue_);
  }

  std::string name() const override { return GemmName(context_.simd, coded()); }
  bool multiplies_halves() const override { return coded_ && coded_->normalized(); }

 private:
  const CodedPanels* coded() const { return coded_ ? &*coded_ : nullptr; }
  int row_axis() const { return output().rank() - 2; }
  int column_axis() const { return output().rank() - 1; }

  std::optional<CodedPanels> coded_;
  PackedWeights weights_;
  Layout packed_matrices_;
  Epilogue epilogue_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const MatMul& matmul) {
  if (KeepsKernel("integer") && matmul.coding == Coding::kIntegers) return MakeIntegerGemmKernel(context, step);
  return std::make_unique<MatMulKernel>(context, step);
}

}  // namespace strida::cpu
