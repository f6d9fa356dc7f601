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

Layout FiltersAsMatrices(const Layout& weights, int64_t groups) {
  const int64_t columns = weights.sizes[0] / groups;
  Layout matrices{.offset = weights.offset, .sizes = {groups}, .strides = {columns * weights.strides[0]}};
  const auto append = [&](int axis, int64_t size) {
    matrices.sizes.push_back(size);
    matrices.strides.push_back(weights.strides[axis]);
  };
  for (int axis = 2; axis < weights.rank(); ++axis) append(axis, weights.sizes[axis]);
  append(1, weights.sizes[1]);
  append(0, columns);
  return matrices;
}

Layout Followed(const Axes& follows, const Layout& data, const Dims& walked) {
  Layout followed{data.offset, walked, Dims(walked.size())};
  for (int axis = 0; axis < follows.size(); ++axis) {
    if (follows[axis] != kIndexed) followed.strides[follows[axis]] += data.strides[axis];
  }
  return followed;
}

Status IndexOutOfRange(int64_t index, int axis, int64_t size) {
  return InvalidArgument("index {} is out of range for axis {}, which has size {}; use an index in [{}, {}]", index,
                         axis, size, -size, size - 1);
}

}  // namespace strida
