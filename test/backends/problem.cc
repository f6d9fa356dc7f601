#include "problem.h"

namespace strida::test {
namespace {

std::string Parameters(const MapProgram& program) {
  std::string text;
  for (int i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program.code[i];
    std::string operands = Join(std::span(instruction.operands).first(Arity(instruction.op)));
    if (instruction.op == MapOp::kInput) operands = Format("{}", instruction.immediate.bits);
    if (instruction.op == MapOp::kConstant) operands = ToString(instruction.type, instruction.immediate);
    text += Format("\n  {}: {} {}({})", i, instruction.type, instruction.op, operands);
  }
  return text;
}

std::string Parameters(const Window& window) {
  return Format("size={} stride={} dilation={} pad_before={}", window.size, window.stride, window.dilation,
                window.pad_before);
}

std::string Parameters(const Raster& /*p*/) { return {}; }
std::string Parameters(const Map& p) { return Parameters(p.program); }
std::string Parameters(const Reduce& p) { return Format("kind={}", static_cast<int>(p.kind)); }
std::string Parameters(const MatMul& p) { return Parameters(p.epilogue); }
std::string Parameters(const Convolution& p) {
  return Format("{} groups={}{}", Parameters(p.window), p.groups, Parameters(p.epilogue));
}
std::string Parameters(const Pool& p) {
  return Format("kind={} {} counted={},{}", static_cast<int>(p.kind), Parameters(p.window), p.counted_before,
                p.counted_after);
}
std::string Parameters(const Softmax& p) { return Format("axis={} log={}", p.axis, p.log); }
std::string Parameters(const Norm& p) {
  return Format("epsilon={} centred={}{}", p.epsilon, p.centred, Parameters(p.epilogue));
}
std::string Parameters(const Gather& p) { return Format("follows={}", p.follows); }
std::string Parameters(const Scatter& p) { return Format("kind={} follows={}", static_cast<int>(p.kind), p.follows); }
std::string Parameters(const Resample& p) { return Format("axis={}", p.axis); }
std::string Parameters(const Sort& p) { return Format("axis={} descending={}", p.axis, p.descending); }
std::string Parameters(const Attention& p) { return Format("nan_is_zero={}{}", p.nan_is_zero, Parameters(p.scores)); }

}  // namespace

Axes Random::Permutation(int size) {
  Axes axes;
  for (int a = 0; a < size; ++a) axes.Insert(Int(0, a), a);
  return axes;
}

Array Array::Of(DType type, const Dims& sizes, const std::vector<double>& numbers) {
  Array array = {type, sizes};
  for (const double number : numbers) array.values.push_back(Scalar::Of(type, number));
  return array;
}

Array Pick(const Array& array, const Layout& layout) {
  Array picked = {array.type, layout.sizes};
  picked.values.reserve(layout.count());
  ForEachAddress(layout, [&](int64_t address) { picked.values.push_back(array.values[address]); });
  return picked;
}

Array Broadcast(const Array& array, const Dims& sizes) {
  Layout layout = Layout::Dense(array.sizes);
  for (int a = 0; a < layout.rank(); ++a) {
    if (layout.sizes[a] == 1) layout.strides[a] = 0;
  }
  layout.sizes = sizes;
  Array repeated = Pick(array, layout);
  repeated.distinct = array.sizes;
  repeated.constant = array.constant;
  return repeated;
}

std::string ToString(DType type, Scalar value) {
  if (IsFloat(type)) return Format("{:.9g}", value.real());
  return IsUnsigned(type) ? Format("{}", static_cast<uint64_t>(value.bits)) : Format("{}", value.bits);
}

std::string Describe(const Primitive& primitive) {
  return Format("{} {}", PrimitiveName(primitive), std::visit([](const auto& p) { return Parameters(p); }, primitive));
}

}  // namespace strida::test
