// The quantised operators that ONNX Runtime's tools write. Most are an ordinary one between DequantizeLinear and
// QuantizeLinear, which lowering knows.

#include <algorithm>

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

class Quantized : public Emitter {
 public:
  explicit Quantized(NodeImport& import) : Emitter(import.emitter()), import_(import) {}

  // Of an input that is followed by its scale and its zero point.
  ValueId Real(size_t input, int64_t axis = 1) const { return Real(input, input + 1, input + 2, axis); }
  ValueId Real(size_t input, size_t scale, size_t zero, int64_t axis) const {
    return (*this)(Op::DequantizeLinear, {import_.input(input), import_.input(scale), import_.input(zero)},
                   {IntAttribute("axis", axis)});
  }

  // The output's scale is at `scale`, before its zero point. It has the type of the input `like`.
  Status Yield(ValueId y, size_t scale, size_t like = 0) const {
    STRIDA_TRY(import_.CheckInputCount(scale == 0 ? SIZE_MAX : scale + 2));
    const ValueId zero = import_.input(scale + 1);
    Define(import_.output(0), (*this)(Op::QuantizeLinear, {y, import_.input(scale),
                                                           zero != kNoValue ? zero : Number(0, import_.input(like))}));
    return {};
  }

 private:
  NodeImport& import_;
};

Status ImportBinary(NodeImport& import, Op op) {
  const Quantized emit(import);
  return emit.Yield(emit(op, {emit.Real(0), emit.Real(3)}), 6);
}

Status ImportPool(NodeImport& import, Op op, std::vector<Attribute> attributes) {
  const Quantized emit(import);
  const bool channels_last = import.TakeInt("channels_last").value_or(0) != 0;
  const auto move = [&](ValueId x, const char* equation) {
    return channels_last ? emit(Op::Einsum, {x}, {{"equation", equation}}) : x;
  };
  return emit.Yield(move(emit(op, {move(emit.Real(0), "n...c->nc...")}, std::move(attributes)), "nc...->n...c"), 3);
}

// The sums of a and of input 1, times the scales, plus a bias.
Status YieldScaledProduct(NodeImport& import, ValueId a, ValueId a_scale, ValueId a_zero, size_t b_scale,
                          size_t b_zero) {
  STRIDA_TRY(import.CheckInputCount(b_zero + 2));
  const Quantized emit(import);
  const ValueId sums = emit(Op::MatMulInteger, {a, import.input(1), a_zero, import.input(b_zero)});
  const ValueId scale = emit(Op::Mul, {a_scale, import.input(b_scale)});
  emit.Define(import.output(0),
              emit.Plus(emit(Op::Mul, {emit(Op::CastLike, {sums, scale}), scale}), import.input(b_zero + 1)));
  return {};
}

// Of codes of so many bits, which are packed into bytes along the last axis.
ValueId Unpack(const Emitter& emit, ValueId bytes, ValueId count, int64_t bits) {
  return bits == 8 ? bytes : emit(Op::Unpack, {bytes, count}, {IntAttribute("bits", bits)});
}

// Blocks lie along the last axis. The zero points are packed like the codes, or are left out to be the middle code.
ValueId DecodeBlocks(const Emitter& emit, ValueId bytes, ValueId scales, ValueId zeros, int64_t block, int64_t bits) {
  zeros = zeros != kNoValue ? Unpack(emit, zeros, emit.Length(scales, -1), bits)
                            : emit.Number(static_cast<float>(1 << (bits - 1)), bytes);
  if (bits == 2) bytes = Unpack(emit, bytes, emit(Op::Mul, {emit.Length(bytes, -1), emit.Integer(4)}), bits);
  return emit(
      Op::DequantizeLinear, {bytes, scales, zeros},
      {IntAttribute("axis", -1), IntAttribute("block_size", block), IntAttribute("nibbles", bits == 4 ? 1 : 0)});
}

}  // namespace

Status ImportQLinearAdd(NodeImport& import) { return ImportBinary(import, Op::Add); }
Status ImportQLinearMul(NodeImport& import) { return ImportBinary(import, Op::Mul); }

Status ImportQLinearSigmoid(NodeImport& import) {
  const Quantized emit(import);
  return emit.Yield(emit(Op::Sigmoid, {emit.Real(0)}), 3);
}

Status ImportQLinearLeakyRelu(NodeImport& import) {
  const Quantized emit(import);
  return emit.Yield(emit(Op::LeakyRelu, {emit.Real(0)}, import.TakeNamed({"alpha"})), 3);
}

// Before opset 13, a softmax takes all the axes from `axis` on.
Status ImportQLinearSoftmax(NodeImport& import) {
  const Quantized emit(import);
  const std::vector<Attribute> axis = {IntAttribute("axis", import.TakeInt("axis").value_or(-1))};
  const ValueId x = emit.Real(0);
  if (import.TakeInt("opset").value_or(13) >= 13) return emit.Yield(emit(Op::Softmax, {x}, axis), 3);
  const ValueId rows = emit(Op::Softmax, {emit(Op::Flatten, {x}, axis)}, {IntAttribute("axis", 1)});
  return emit.Yield(emit.Reshape(rows, emit(Op::Shape, {x})), 3);
}

Status ImportQLinearGlobalPool(NodeImport& import) { return ImportPool(import, Op::GlobalAveragePool, {}); }

Status ImportQLinearPool(NodeImport& import) {
  return ImportPool(
      import, Op::AveragePool,
      import.TakeNamed({"auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"}));
}

Status ImportQLinearConcat(NodeImport& import) {
  const Quantized emit(import);
  std::vector<ValueId> parts;
  for (size_t i = 2; i < import.node().inputs.size(); i += 3) parts.push_back(emit.Real(i));
  return emit.Yield(emit(Op::Concat, std::move(parts), import.TakeNamed({"axis"})), 0, 2);
}

Status ImportQLinearWhere(NodeImport& import) {
  const Quantized emit(import);
  return emit.Yield(emit(Op::Where, {import.input(0), emit.Real(1), emit.Real(4)}), 7, 1);
}

// (a, scale, zero, b, scale, zero, int32 bias?, scale?, zero?). Without a scale, the output is float32.
Status ImportQGemm(NodeImport& import) {
  const Quantized emit(import);
  const bool transposed = import.TakeInt("transB").value_or(0) != 0;
  const float alpha = import.TakeFloat("alpha").value_or(1);
  std::vector<Attribute> attributes = import.TakeNamed({"transA"});
  attributes.push_back(IntAttribute("transB", transposed ? 1 : 0));
  ValueId y = emit(Op::Gemm, {emit.Real(0), emit.Real(3, transposed ? 0 : 1)}, std::move(attributes));
  if (import.input(6) != kNoValue) {
    const ValueId scale = emit(Op::Mul, {import.input(1), import.input(4)});
    y = emit(Op::Add, {y, emit(Op::Mul, {emit.Cast(import.input(6), DType::kFloat32), scale})});
  }
  if (alpha != 1) y = emit(Op::Mul, {y, emit.Number(alpha, y)});
  if (import.input(7) != kNoValue) return emit.Yield(y, 7);
  emit.Define(import.output(0), y);
  return import.CheckInputCount(9);
}

// (a, b, a_scale, b_scale, a_zero?, b_zero?, bias?)
Status ImportMatMulIntegerToFloat(NodeImport& import) {
  return YieldScaledProduct(import, import.input(0), import.input(2), import.input(4), 3, 5);
}

// (float a, b, b_scale, b_zero?, bias?)
Status ImportDynamicQuantizeMatMul(NodeImport& import) {
  const std::vector<ValueId> a = import.emitter().Several(Op::DynamicQuantizeLinear, 3, {import.input(0)});
  return YieldScaledProduct(import, a[0], a[1], a[2], 2, 3);
}

// An LSTM whose two matrices are [directions, inputs, gates], and have a scale for each direction or for each gate too.
// Its activations stay in floating point.
Status ImportDynamicQuantizeLstm(NodeImport& import) {
  constexpr size_t kFirstScale = 8;
  STRIDA_TRY(import.CheckInputCount(kFirstScale + 4));
  const Quantized emit(import);
  for (const size_t i : {0, 1}) {
    const ValueId codes = import.input(1 + i);
    const auto spread = [&](ValueId x) {
      const ValueId directions = emit.Length(codes, 0);
      const ValueId rows = emit(Op::Reshape, {x, emit.List({directions, emit.Integer(1), emit.Integer(-1)})});
      return emit.Cast(rows, DType::kFloat32);
    };
    const ValueId centred =
        emit(Op::Sub, {emit.Cast(codes, DType::kFloat32), spread(import.input(kFirstScale + 2 * i + 1))});
    import.SetInput(1 + i,
                    emit.Transpose(emit(Op::Mul, {centred, spread(import.input(kFirstScale + 2 * i))}), {0, 2, 1}));
  }
  import.node().inputs.resize(kFirstScale);
  return ImportLstm(import);
}

// (x, weights, bias, x_scale, weight_scale, mask?, x_zero?, weight_zero?, past?)
Status ImportQAttention(NodeImport& import) {
  STRIDA_TRY(import.CheckInputCount(9));
  const Quantized emit(import);
  import.node().inputs = {emit.Real(0, 3, 6, 1), emit.Real(1, 4, 7, 1), import.input(2), import.input(5),
                          import.input(8)};
  return ImportProjectedAttention(import);
}

// The weights are [N, blocks, bytes], and each block has a scale and a zero point.
Status ImportMatMulNBits(NodeImport& import) {
  enum Input { kRows, kWeights, kScales, kZeroPoints, kGroups, kBias };
  STRIDA_TRY(import.CheckInputCount(kBias + 1));
  if (import.input(kGroups) != kNoValue) return Unsupported("with g_idx");
  import.Drop("accuracy_level");
  const int64_t depth = import.TakeInt("K").value_or(0);
  const int64_t columns = import.TakeInt("N").value_or(0);
  const int64_t block = import.TakeInt("block_size").value_or(0);
  const int64_t bits = import.TakeInt("bits").value_or(4);
  if (std::min({depth, columns, block}) < 1) return InvalidModel("its K, N and block_size must be positive");
  if (bits != 2 && bits != 4 && bits != 8) return Unsupported("with {} bits", bits);
  const Tensor* zeros =
      import.input(kZeroPoints) != kNoValue ? import.builder().FindConstant(import.input(kZeroPoints)) : nullptr;
  if (import.input(kZeroPoints) != kNoValue && zeros == nullptr)
    return Unsupported("with zero points that are not constant");
  const bool real_zeros = zeros != nullptr && IsFloat(zeros->type);

  const Quantized emit(import);
  const auto rows = [&](Input input) {
    return import.input(input) == kNoValue ? kNoValue
                                           : emit(Op::Reshape, {import.input(input), emit.Integers({columns, -1})});
  };
  const ValueId scales = rows(kScales);
  ValueId weights = DecodeBlocks(emit, rows(kWeights), scales, real_zeros ? kNoValue : rows(kZeroPoints), block, bits);
  if (real_zeros) {
    const ValueId shift = emit(Op::Sub, {emit.Number(static_cast<float>(1 << (bits - 1)), scales), rows(kZeroPoints)});
    const ValueId blocks = emit(Op::Reshape, {weights, emit.Integers({columns, -1, block})});
    const ValueId shifted = emit(Op::Add, {blocks, emit.Unsqueeze(emit(Op::Mul, {shift, scales}), 2)});
    weights = emit(Op::Reshape, {shifted, emit.Integers({columns, -1})});
  }
  const ValueId matrix = emit.Transpose(emit.Slice(weights, 1, 0, depth), {1, 0});
  emit.Define(import.output(0), emit.Plus(emit(Op::MatMul, {import.input(kRows), matrix}), import.input(kBias)));
  return {};
}

// (table, indices, scales, zeros?). A table of uint8 holds packed codes.
Status ImportGatherBlockQuantized(NodeImport& import) {
  STRIDA_TRY(import.CheckInputCount(4));
  const Quantized emit(import);
  const int64_t bits = import.TakeInt("bits").value_or(4);
  const int64_t block = import.TakeInt("block_size").value_or(128);
  const int64_t axis = import.TakeInt("quantize_axis").value_or(1);
  const Tensor* codes = import.input(0) != kNoValue ? import.builder().FindConstant(import.input(0)) : nullptr;
  if (codes == nullptr) return Unsupported("with a table that is not constant");
  if (bits != 2 && bits != 4 && bits != 8) return Unsupported("with {} bits", bits);
  const bool packed = codes->type == DType::kUint8;
  if (packed && axis != -1 && axis != codes->shape.size() - 1) return Unsupported("with blocks along axis {}", axis);
  const ValueId table = packed ? DecodeBlocks(emit, import.input(0), import.input(2), import.input(3), block, bits)
                               : emit(Op::DequantizeLinear, {import.input(0), import.input(2), import.input(3)},
                                      {IntAttribute("axis", axis), IntAttribute("block_size", block)});
  const int64_t along = import.TakeInt("gather_axis").value_or(0);
  emit.Define(import.output(0), emit(Op::Gather, {table, import.input(1)}, {IntAttribute("axis", along)}));
  return {};
}

}  // namespace strida::onnx
