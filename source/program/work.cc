#include "program/work.h"

#include <algorithm>

#include "program/window.h"

namespace strida {
namespace {

// A broadcast, or windows that overlap, reach an element more than once.
int64_t DistinctElements(const Layout& layout) {
  if (layout.count() == 0) return 0;
  int64_t count = 1;
  for (int a = 0; a < layout.rank(); ++a) count *= layout.strides[a] == 0 ? 1 : layout.sizes[a];
  return std::min(count, layout.end() - layout.begin());
}

// A gather picks from its first input, and a window that is smaller than its stride skips some of it.
int64_t MostReadOfFirstInput(const Step& step) {
  const Layout& output = step.outputs[0].layout;
  if (std::holds_alternative<Gather>(step.primitive)) return output.count();
  const Window* window = WindowOf(step.primitive);
  if (window == nullptr) return INT64_MAX;
  Dims read = step.inputs[0].layout.sizes;
  for (int a = 2; a < read.size(); ++a) {
    if (window->size[a - 2] <= read[a] / output.sizes[a]) read[a] = output.sizes[a] * window->size[a - 2];
  }
  return ElementCount(read);
}

double Count(const Operand& operand) { return static_cast<double>(operand.layout.count()); }

double ExactFlops(const Step& step) {
  const double outputs = Count(step.outputs[0]);
  const auto depth = [&](int input) { return static_cast<double>(step.inputs[input].layout.sizes.back()); };
  if (std::holds_alternative<MatMul>(step.primitive)) return 2 * outputs * depth(0);
  if (std::holds_alternative<Attention>(step.primitive)) return 2 * (Count(step.inputs[0]) + outputs) * depth(1);
  if (!std::holds_alternative<Convolution>(step.primitive)) return 0;
  const Operand& weights = step.inputs[1];
  const double per_element = CodingOf(step.primitive) == Coding::kNibbles ? 2 : 1;
  return 2 * outputs * per_element * (Count(weights) / static_cast<double>(weights.layout.sizes[0]));
}

}  // namespace

int64_t Flops(const Step& step) { return static_cast<int64_t>(std::min(ExactFlops(step), 0x1p62)); }

double Work(const Step& step) {
  constexpr double kFlopsPerElement = 256;
  double elements = 0;
  for (const Operand& output : step.outputs) elements += Count(output);
  if (const auto* pool = std::get_if<Pool>(&step.primitive)) {
    const Dims& sizes = step.inputs[0].layout.sizes;
    for (int a = 2; a < sizes.size(); ++a)
      elements *= static_cast<double>(std::min(pool->window.size[a - 2], sizes[a]));
  } else if (std::holds_alternative<Resample>(step.primitive)) {
    elements *= static_cast<double>(step.inputs[1].layout.sizes.back());
  } else if (!std::holds_alternative<Gather>(step.primitive)) {
    for (const Operand& input : step.inputs) elements = std::max(elements, Count(input));
  }
  return std::max(elements, ExactFlops(step) / kFlopsPerElement);
}

int64_t BytesAccessed(const Step& step) {
  int64_t bytes = 0;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const int64_t most = i == 0 ? MostReadOfFirstInput(step) : INT64_MAX;
    bytes += std::min(DistinctElements(step.inputs[i].layout), most) * SizeOf(step.inputs[i].type);
  }
  for (const Operand& output : step.outputs) bytes += output.layout.count() * SizeOf(output.type);
  return bytes;
}

int64_t BytesCopied(const Step& step) {
  if (!std::holds_alternative<Raster>(step.primitive)) return 0;
  int64_t bytes = 0;
  for (const Operand& output : step.outputs) bytes += output.layout.count() * SizeOf(output.type);
  return bytes;
}

int64_t BytesFilled(const Step& step) {
  if (!std::holds_alternative<Raster>(step.primitive)) return 0;
  int64_t bytes = 0;
  for (const Operand& input : step.inputs) {
    const Dims& strides = input.layout.strides;
    const bool repeats = std::all_of(strides.begin(), strides.end(), [](int64_t stride) { return stride == 0; });
    if (repeats && input.layout.count() > 1) bytes += input.layout.count() * SizeOf(input.type);
  }
  return bytes;
}

bool ComputesSmallTypes(const Step& step) {
  const Primitive& primitive = step.primitive;
  const auto* scatter = std::get_if<Scatter>(&primitive);
  if (std::holds_alternative<Raster>(primitive) || std::holds_alternative<Gather>(primitive) ||
      (scatter != nullptr && scatter->kind == Scatter::kReplace)) {
    return false;
  }
  const MapProgram* program = EpilogueOf(primitive);
  if (const auto* map = std::get_if<Map>(&primitive)) program = &map->program;
  return std::ranges::any_of(step.inputs, IsSmall, &Operand::type) ||
         (program != nullptr && std::ranges::any_of(program->code, IsSmall, &Instruction::type));
}

}  // namespace strida
