#pragma once

#include <memory>
#include <string>

#include "core/kept.h"
#include "cpu/context.h"

namespace strida::cpu {

// Runs one step. It blocks and threads the work, and leaves the arithmetic to microkernels.
class Kernel {
 public:
  Kernel(Context& context, const Step& step) : context_(context), step_(step) {}
  virtual ~Kernel() = default;

  virtual Status Prepare() { return {}; }
  virtual Status Run(Slots slots) = 0;
  virtual bool multiplies_halves() const { return false; }
  virtual std::string name() const { return std::string(PrimitiveName(step_.primitive)); }

 protected:
  const Layout& input(int index) const { return step_.inputs[index].layout; }
  const Layout& output() const { return step_.outputs[0].layout; }
  // Address 0 of a layout.
  std::byte* InputBase(int index, Slots slots) const { return HostBase(step_.inputs[index], slots); }
  std::byte* OutputBase(Slots slots) const { return HostBase(step_.outputs[0], slots); }

  Context& context_;
  const Step& step_;
};

// Whether this build has the kernel of a primitive. What it lacks falls back to the reference backend.
template <typename P, size_t kIndex = 0>
consteval bool HasKernel() {
  if constexpr (std::is_same_v<P, std::variant_alternative_t<kIndex, Primitive>>) {
    return KeepsKernel(kPrimitiveNames[kIndex]);
  } else {
    return HasKernel<P, kIndex + 1>();
  }
}

// The primitive is that of the step.
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Raster& raster);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Map& map);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Reduce& reduce);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const MatMul& matmul);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Convolution& convolution);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Pool& pool);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Softmax& softmax);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Norm& norm);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Attention& attention);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Gather& gather);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Scatter& scatter);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Resample& resample);
std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Sort& sort);

// Whether its groups are so narrow that several fit in a vector. A depthwise convolution's have one channel.
bool IsDepthwise(const Context& context, const Step& step, const Convolution& convolution);
std::unique_ptr<Kernel> MakeDepthwiseKernel(Context& context, const Step& step, const Convolution& convolution);

// The fastest form of Winograd's method, or null if none pays. It needs constant weights.
const WinogradTransforms* ChooseWinograd(const Context& context, const Step& step, const Convolution& convolution);
std::unique_ptr<Kernel> MakeWinogradKernel(Context& context, const Step& step, const Convolution& convolution,
                                           const WinogradTransforms& transforms);

// For steps of Coding::kIntegers.
std::unique_ptr<Kernel> MakeIntegerGemmKernel(Context& context, const Step& step);
// Whether it has one filter for each channel, and its windows lie close enough together to be staged as they are.
bool IsIntegerDepthwise(const Step& step, const Convolution& convolution);
std::unique_ptr<Kernel> MakeIntegerDepthwiseKernel(Context& context, const Step& step, const Convolution& convolution);

// Null unless the raster repeats a pattern of short pieces, which is best copied a row of the target at a time.
std::unique_ptr<Kernel> MakeWeaveKernelIfFaster(Context& context, const Step& step);

// Copies between operands of equal sizes, on all threads.
void CopyOperand(Context& context, const Operand& from, const Operand& to, Slots slots);

}  // namespace strida::cpu
