#include "program/work.h"

#include <algorithm>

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
  const Window* window = nullptr;
  if (const auto* convolution = std::get_if<Convolution>(&step.primitive)) window = &convolution->window;
  if (const auto* pool = std::get_if<Pool>(&step.primitive)) window = &pool->window;
  if (window == nullptr) return INT64_MAX;
  Dims read = step.inputs[0].layout.sizes;
  for (int a = 2; a < read.size(); ++a) read[a] = std::min(read[a], output.sizes[a] * window->size[a - 2]);
  return ElementCount(read);
}

}  // namespace

int64_t Flops(const Step& step) {
  const int64_t outputs = step.outputs[0].layout.count();
  if (std::holds_alternative<MatMul>(step.primitive)) return 2 * outputs * step.inputs[0].layout.sizes.back();
  if (std::holds_alternative<Attention>(step.primitive)) {
    return 2 * (step.inputs[0].layout.count() + outputs) * step.inputs[1].layout.sizes.back();
  }
  if (!std::holds_alternative<Convolution>(step.primitive)) return 0;
  const Layout& weights = step.inputs[1].layout;
  const int64_t per_element = CodingOf(step.primitive) == Coding::kNibbles ? 2 : 1;
  return 2 * outputs * per_element * (weights.count() / weights.sizes[0]);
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
