#include "program/primitive.h"

#include <utility>

namespace strida {

std::string_view PrimitiveName(const Primitive& primitive) { return kPrimitiveNames[primitive.index()]; }

const MapProgram* EpilogueOf(const Primitive& primitive) {
  if (const auto* matmul = std::get_if<MatMul>(&primitive)) return &matmul->epilogue;
  if (const auto* convolution = std::get_if<Convolution>(&primitive)) return &convolution->epilogue;
  if (const auto* norm = std::get_if<Norm>(&primitive)) return &norm->epilogue;
  return nullptr;
}

MapProgram* EpilogueOf(Primitive& primitive) { return const_cast<MapProgram*>(EpilogueOf(std::as_const(primitive))); }

Coding CodingOf(const Primitive& primitive) {
  if (const auto* matmul = std::get_if<MatMul>(&primitive)) return matmul->coding;
  const auto* convolution = std::get_if<Convolution>(&primitive);
  return convolution != nullptr ? convolution->coding : Coding::kPlain;
}

Status IndexOutOfRange(int64_t index, int axis, int64_t size) {
  return InvalidArgument("index {} is out of range for axis {}, which has size {}; use an index in [{}, {}]", index,
                         axis, size, -size, size - 1);
}

}  // namespace strida
