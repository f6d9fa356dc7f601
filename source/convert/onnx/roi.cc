// RoiAlign and MaxRoiPool. Where the work on a roi depends on its size, a Loop takes one at a time, so that none pays
// for the largest.

#include <algorithm>

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// The scaled widths and heights of the boxes that end each row.
ValueId RoiSizes(const Emitter& emit, ValueId rois, float scale, float shift) {
  const ValueId wide = emit(Op::Widen, {rois});
  const ValueId corners = emit(Op::Sub, {emit(Op::Mul, {wide, emit.Number(scale, wide)}), emit.Number(shift, wide)});
  return emit(Op::Sub, {emit.Slice(corners, -1, -2, INT32_MAX), emit.Slice(corners, -1, -4, -2)});
}

// ceil(sizes / bins), in integers, since a device's quotient may be a little above a whole number.
ValueId BinSizes(const Emitter& emit, ValueId sizes, int64_t rows, int64_t columns) {
  const ValueId whole = emit.Cast(emit(Op::Ceil, {sizes}), DType::kInt64);
  const ValueId bins = emit.Integers({columns, rows});
  return emit(Op::Div, {emit(Op::Add, {whole, emit(Op::Sub, {bins, emit.Integer(1)})}), bins});
}

// The result starts as that for no rois, which checks the operands, and grows in place.
void PoolEachRoi(NodeImport& import, Op op, const std::vector<Attribute>& attributes, ValueId bin_sizes) {
  const Node& node = import.node();
  const Emitter emit = import.emitter();
  ValueId count = emit.Length(node.inputs[1], 0);
  if (node.inputs.size() > 2) {
    count = emit.RequireEqual(count, "the length of batch_indices", emit.Length(node.inputs[2], 0), count);
  }
  CountedLoop loop(emit, count);
  const Emitter& body = loop.body();
  std::vector<ValueId> none = {node.inputs[0]};
  std::vector<ValueId> one = {loop.Capture(node.inputs[0])};
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    none.push_back(emit.Slice(node.inputs[i], 0, 0, 0));
    one.push_back(body(Op::Unsqueeze, {loop.Scan(node.inputs[i]), body.Integers({0})}));
  }
  none.push_back(emit.Integers({1, 1}));
  one.push_back(loop.Scan(bin_sizes));

  // A plan ends where the sizes are read. A result is appended ahead of that, in the next pass, so that the plans for
  // the sizes of a roi and those for the room of the whole add up and do not multiply.
  const ValueId nothing = emit(op, none, attributes);
  const std::vector<ValueId> parts = {loop.Carry(nothing), loop.Carry(nothing)};
  const std::vector<ValueId> results = {import.builder().AddValue(node.name), import.builder().AddValue(node.name)};
  loop.Yield(body(Op::Concat, parts, {IntAttribute("axis", 0)}), results[0]);
  loop.Yield(body(op, one, attributes), results[1]);
  std::move(loop).Finish();
  emit.Define(import.output(0), emit(Op::Concat, results, {IntAttribute("axis", 0)}));
}

Status CheckInputs(NodeImport& import, size_t count) {
  const std::vector<ValueId>& inputs = import.node().inputs;
  if (inputs.size() == count && std::ranges::count(inputs, kNoValue) == 0) return {};
  return InvalidModel("it must have {} inputs", count);
}

}  // namespace

Status ImportRoiAlign(NodeImport& import) {
  STRIDA_TRY(CheckInputs(import, 3));
  const std::string coordinates = import.TakeString("coordinate_transformation_mode")
                                      .value_or(import.opset() < 16 ? "output_half_pixel" : "half_pixel");
  const int64_t rows = import.TakeInt("output_height").value_or(1);
  const int64_t columns = import.TakeInt("output_width").value_or(1);
  const int64_t ratio = import.TakeInt("sampling_ratio").value_or(0);
  const float scale = import.TakeFloat("spatial_scale").value_or(1);
  const std::string mode = import.TakeString("mode").value_or("avg");
  std::vector<Attribute> attributes = {{"coordinate_transformation_mode", coordinates},
                                       {"mode", mode},
                                       IntAttribute("output_height", rows),
                                       IntAttribute("output_width", columns),
                                       IntAttribute("sampling_ratio", ratio),
                                       {"spatial_scale", std::vector{scale}}};
  const Emitter emit = import.emitter();
  if (ratio != 0) {
    emit.Define(import.output(0), emit(Op::RoiAlign, import.node().inputs, std::move(attributes)));
    return {};
  }
  const bool half_pixel = coordinates == "half_pixel";
  ValueId sizes = RoiSizes(emit, import.input(1), scale, half_pixel ? 0.5F : 0);
  if (!half_pixel) sizes = emit(Op::Max, {sizes, emit.Number(1, sizes)});
  PoolEachRoi(import, Op::RoiAlign, attributes, BinSizes(emit, sizes, rows, columns));
  return {};
}

Status ImportMaxRoiPool(NodeImport& import) {
  STRIDA_TRY(CheckInputs(import, 2));
  const std::vector<int64_t> bins = import.TakeInts("pooled_shape").value_or(std::vector<int64_t>());
  if (bins.size() != 2) return InvalidModel("its pooled_shape must be a height and a width");
  const float scale = import.TakeFloat("spatial_scale").value_or(1);
  const Emitter emit = import.emitter();
  PoolEachRoi(import, Op::MaxRoiPool, {{"pooled_shape", bins}, {"spatial_scale", std::vector{scale}}},
              BinSizes(emit, RoiSizes(emit, import.input(1), scale, 0), bins[0], bins[1]));
  return {};
}

}  // namespace strida::onnx
