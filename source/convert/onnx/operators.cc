#include "convert/onnx/operators.h"

#include <algorithm>
#include <span>

#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

constexpr std::string_view kReduce = "keepdims noop_with_empty_axes";
constexpr std::string_view kConv = "auto_pad dilations group kernel_shape pads strides";
constexpr std::string_view kResize =
    "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
    "keep_aspect_ratio_policy mode nearest_mode";

constexpr OperatorRow kOperators[] = {
    // Movement.
    {"Identity", Op::Identity},
    {"Reshape", Op::Reshape, "allowzero", nullptr, 5},
    {"Flatten", Op::Flatten, "axis"},
    {"Squeeze", Op::Squeeze, "", RewriteSqueeze},
    {"Unsqueeze", Op::Unsqueeze, "", RewriteUnsqueeze},
    {"Transpose", Op::Transpose, "perm"},
    {"Slice", Op::Slice, "", RewriteSlice},
    {"Concat", Op::Concat, "axis", nullptr, 4},
    {"Split", Op::Split, "axis num_outputs", RewriteSplit, 2},
    {"Expand", Op::Expand},
    {"Tile", Op::Tile, "", nullptr, 6},
    {"Pad", Op::Pad, "mode", RewritePad, 2},
    {"CenterCropPad", Op::CenterCropPad, "axes"},
    {"DepthToSpace", Op::DepthToSpace, "blocksize mode"},
    {"SpaceToDepth", Op::SpaceToDepth, "blocksize mode"},
    {"Dropout", Op::Identity, "", RewriteDropout},

    // Shapes and generated tensors.
    {"Constant", std::nullopt, "", ImportConstant},
    {"Shape", Op::Shape, "start end"},
    {"Size", Op::Size},
    {"ConstantOfShape", Op::ConstantOfShape, "value"},
    {"Range", Op::Range, "stash_type"},
    {"Trilu", Op::Trilu, "upper"},
    {"EyeLike", Op::EyeLike, "dtype k", ListTypes},
    {"OneHot", Op::OneHot, "axis from_end", RewriteOneHot},

    // Indexing.
    {"Gather", Op::Gather, "axis"},
    {"GatherElements", Op::GatherElements, "axis"},
    {"GatherND", Op::GatherND, "batch_dims"},
    {"Scatter", Op::ScatterElements, "axis"},
    {"ScatterElements", Op::ScatterElements, "axis reduction"},
    {"ScatterND", Op::ScatterND, "reduction"},
    {"TensorScatter", Op::TensorScatter, "axis mode"},
    {"ReverseSequence", Op::ReverseSequence, "batch_axis time_axis"},
    {"Col2Im", Op::Col2Im, "dilations pads strides"},
    {"TfIdfVectorizer", std::nullopt, "", ImportTfIdf},

    // Elementwise.
    {"Cast", Op::Cast, "round_mode saturate to", ListTypes, 6},
    {"CastLike", Op::CastLike, "round_mode saturate"},
    {"BitCast", Op::BitCast, "to", RewriteBitCast},
    {"Neg", Op::Neg},
    {"Abs", Op::Abs},
    {"Sign", Op::Sign},
    {"Floor", Op::Floor},
    {"Ceil", Op::Ceil},
    {"Round", Op::Round},
    {"Sqrt", Op::Sqrt},
    {"Reciprocal", Op::Reciprocal},
    {"Exp", Op::Exp},
    {"Log", Op::Log},
    {"Expm1", Op::Expm1},
    {"Log1p", Op::Log1p},
    {"Sin", Op::Sin},
    {"Cos", Op::Cos},
    {"Tan", Op::Tan},
    {"Tanh", Op::Tanh},
    {"Sinh", Op::Sinh},
    {"Cosh", Op::Cosh},
    {"Asin", Op::Asin},
    {"Acos", Op::Acos},
    {"Atan", Op::Atan},
    {"Asinh", Op::Asinh},
    {"Acosh", Op::Acosh},
    {"Atanh", Op::Atanh},
    {"Erf", Op::Erf},
    {"IsNaN", Op::IsNaN},
    {"IsInf", Op::IsInf, "detect_negative detect_positive"},
    {"Not", Op::Not},
    {"Add", Op::Add},
    {"Sub", Op::Sub},
    {"Mul", Op::Mul},
    {"Div", Op::Div},
    {"Mod", Op::Mod, "fmod"},
    {"Pow", Op::Pow},
    {"Min", Op::Min},
    {"Max", Op::Max},
    {"Sum", Op::Sum},
    {"Mean", Op::Mean},
    {"Equal", Op::Equal},
    {"Less", Op::Less},
    {"LessOrEqual", Op::LessOrEqual},
    {"Greater", Op::Greater},
    {"GreaterOrEqual", Op::GreaterOrEqual},
    {"And", Op::And},
    {"Or", Op::Or},
    {"Xor", Op::Xor},
    {"BitwiseNot", Op::BitwiseNot},
    {"BitwiseAnd", Op::BitwiseAnd},
    {"BitwiseOr", Op::BitwiseOr},
    {"BitwiseXor", Op::BitwiseXor},
    {"BitShift", Op::BitShift, "direction"},
    {"Where", Op::Where},

    // Activations.
    {"Relu", Op::Relu},
    {"LeakyRelu", Op::LeakyRelu, "alpha"},
    {"PRelu", Op::PRelu, "", nullptr, 7},
    {"Elu", Op::Elu, "alpha"},
    {"Selu", Op::Selu, "alpha gamma", nullptr, 6},
    {"Clip", Op::Clip, "", RewriteClip},
    {"Sigmoid", Op::Sigmoid},
    {"HardSigmoid", Op::HardSigmoid, "alpha beta"},
    {"HardSwish", Op::HardSwish},
    {"Gelu", Op::Gelu, "approximate"},
    {"Softplus", Op::Softplus},
    {"Softsign", Op::Softsign},
    {"Mish", Op::Mish},
    {"Celu", Op::Celu, "alpha"},
    {"ThresholdedRelu", Op::ThresholdedRelu, "alpha"},
    {"Shrink", Op::Shrink, "bias lambd"},
    {"Swish", Op::Swish, "alpha"},
    {"SwiGLU", Op::SwiGLU, "alpha"},
    {"GeGLU", Op::GeGLU, "approximate"},

    // Reductions.
    {"ReduceSum", Op::ReduceSum, kReduce, RewriteReduce},
    {"ReduceMean", Op::ReduceMean, kReduce, RewriteReduce},
    {"ReduceMax", Op::ReduceMax, kReduce, RewriteReduce},
    {"ReduceMin", Op::ReduceMin, kReduce, RewriteReduce},
    {"ReduceProd", Op::ReduceProd, kReduce, RewriteReduce},
    {"ReduceL1", Op::ReduceL1, kReduce, RewriteReduce},
    {"ReduceL2", Op::ReduceL2, kReduce, RewriteReduce},
    {"ReduceSumSquare", Op::ReduceSumSquare, kReduce, RewriteReduce},
    {"ReduceLogSum", Op::ReduceLogSum, kReduce, RewriteReduce},
    {"ReduceLogSumExp", Op::ReduceLogSumExp, kReduce, RewriteReduce},
    {"ArgMax", Op::ArgMax, "axis keepdims select_last_index"},
    {"ArgMin", Op::ArgMin, "axis keepdims select_last_index"},
    {"TopK", Op::TopK, "axis largest sorted", RewriteTopK},
    {"CumSum", Op::CumSum, "exclusive reverse"},
    {"CumProd", Op::CumProd, "exclusive reverse"},
    {"LogCumSumExp", Op::LogCumSumExp, "axis"},
    {"NegativeLogLikelihoodLoss", Op::NegativeLogLikelihoodLoss, "ignore_index reduction"},
    {"SoftmaxCrossEntropyLoss", Op::SoftmaxCrossEntropyLoss, "ignore_index reduction"},

    // Products, windows and resampling.
    {"MatMul", Op::MatMul},
    {"Gemm", Op::Gemm, "alpha beta transA transB", RewriteGemm},
    {"Einsum", Op::Einsum, "equation"},
    {"GroupedMatMul", Op::GroupedMatMul, "transB"},
    {"Det", Op::Det},
    {"Conv", Op::Conv, kConv},
    {"CausalConvWithState", Op::CausalConvWithState, "activation dilation"},
    {"DeformConv", Op::DeformConv, "dilations group kernel_shape offset_group pads strides"},
    {"ConvTranspose", Op::ConvTranspose,
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"MaxPool", Op::MaxPool, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    {"AveragePool", Op::AveragePool, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"GlobalMaxPool", Op::GlobalMaxPool},
    {"GlobalAveragePool", Op::GlobalAveragePool},
    {"LpPool", Op::LpPool, "auto_pad ceil_mode dilations kernel_shape p pads strides", nullptr, 2},
    {"GlobalLpPool", Op::GlobalLpPool, "p", nullptr, 2},
    {"MaxUnpool", Op::MaxUnpool, "kernel_shape pads strides"},
    {"MaxRoiPool", std::nullopt, "", ImportMaxRoiPool},
    {"RoiAlign", std::nullopt, "", ImportRoiAlign},
    {"Resize", Op::Resize, kResize, RewriteResize},
    {"Upsample", Op::Resize, kResize, RewriteUpsample, 7},
    {"GridSample", Op::GridSample, "align_corners mode padding_mode", RewriteGridSample},
    {"AffineGrid", Op::AffineGrid, "align_corners"},

    // Normalisation.
    {"Softmax", Op::Softmax, "axis flatten", RewriteSoftmax},
    {"LogSoftmax", Op::LogSoftmax, "axis flatten", RewriteSoftmax},
    {"Hardmax", Op::Hardmax, "axis flatten", RewriteSoftmax},
    {"LayerNormalization", Op::LayerNormalization, "axis epsilon stash_type"},
    {"RMSNormalization", Op::RMSNormalization, "axis epsilon stash_type"},
    {"SimplifiedLayerNormalization", Op::RMSNormalization, "axis epsilon stash_type", DropStatistics},
    {"BatchNormalization", Op::BatchNormalization, "epsilon momentum training_mode", RewriteBatchNorm},
    {"InstanceNormalization", Op::InstanceNormalization, "epsilon"},
    {"GroupNormalization", Op::GroupNormalization, "epsilon num_groups per_group stash_type", RewriteGroupNorm},
    {"MeanVarianceNormalization", Op::MeanVarianceNormalization, "axes epsilon"},
    {"LpNormalization", Op::LpNormalization, "axis p"},
    {"LRN", Op::LRN, "alpha beta bias size"},

    // Transformers.
    {"Attention", Op::Attention,
     "is_causal kv_num_heads left_window_size pad_mask q_num_heads qk_matmul_output_mode right_window_size scale "
     "softcap softmax_precision",
     RewriteAttention},
    {"RotaryEmbedding", Op::RotaryEmbedding, "interleaved num_heads rotary_embedding_dim"},
    {"LinearAttention", std::nullopt, "", ImportLinearAttention},

    // Quantisation.
    {"QuantizeLinear", Op::QuantizeLinear, "axis block_size output_dtype precision saturate", ListTypes},
    {"DequantizeLinear", Op::DequantizeLinear, "axis block_size output_dtype", ListTypes},
    {"DynamicQuantizeLinear", Op::DynamicQuantizeLinear},
    {"MatMulInteger", Op::MatMulInteger},
    {"QLinearMatMul", Op::QLinearMatMul},
    {"ConvInteger", Op::ConvInteger, kConv},
    {"QLinearConv", Op::QLinearConv, kConv},
    {"Pack", Op::Pack, "axis bits group_size output_type radix"},
    {"Unpack", Op::Unpack, "axis bits group_size radix"},
    {"DequantizePacked", Op::DequantizePacked, "format output_dtype shape", ListTypes},

    // Signals.
    {"DFT", Op::DFT, "inverse onesided", RewriteDft},
    {"STFT", Op::STFT, "onesided"},
    {"HannWindow", Op::HannWindow, "output_datatype periodic", ListTypes},
    {"HammingWindow", Op::HammingWindow, "alpha beta output_datatype periodic", RewriteHamming},
    {"BlackmanWindow", Op::BlackmanWindow, "output_datatype periodic", ListTypes},
    {"MelWeightMatrix", Op::MelWeightMatrix, "output_datatype", ListTypes},

    // Results whose size depends on the data.
    {"NonZero", Op::Transpose, "", RewriteNonZero},
    {"Compress", Op::Gather, "axis", RewriteCompress},
    {"Unique", Op::Unique, "axis sorted"},
    {"NonMaxSuppression", Op::NonMaxSuppression, "center_point_box"},

    // Random numbers.
    {"RandomUniform", std::nullopt, "", ImportRandomUniform},
    {"RandomUniformLike", std::nullopt, "", ImportRandomUniform},
    {"RandomNormal", std::nullopt, "", ImportRandomNormal},
    {"RandomNormalLike", std::nullopt, "", ImportRandomNormal},
    {"Bernoulli", std::nullopt, "", ImportBernoulli},
    {"Multinomial", std::nullopt, "", ImportMultinomial},

    // Sequences.
    {"SequenceEmpty", Op::TensorArrayCreate, "dtype", RewriteSequenceEmpty},
    {"SequenceConstruct", Op::TensorArrayInsert, "", RewriteSequenceConstruct},
    {"SequenceLength", Op::TensorArraySize},
    {"SequenceAt", Op::TensorArrayRead},
    {"SequenceInsert", Op::TensorArrayInsert},
    {"SequenceErase", Op::TensorArrayErase},
    {"SplitToSequence", Op::TensorArraySplit, "axis keepdims"},
    {"ConcatFromSequence", Op::TensorArrayConcat, "axis new_axis"},

    // Optionals.
    {"Optional", Op::Optional, "", RewriteOptional},
    {"OptionalHasElement", Op::OptionalHasElement},
    {"OptionalGetElement", Op::OptionalGetElement},

    // Control flow.
    {"If", std::nullopt, "", ImportIf},
    {"Loop", std::nullopt, "", ImportLoop},
    {"Scan", std::nullopt, "", ImportScan, 8},
    {"SequenceMap", std::nullopt, "", ImportSequenceMap},

    // Recurrent layers.
    {"RNN", std::nullopt, "", ImportRnn},
    {"GRU", std::nullopt, "", ImportGru},
    {"LSTM", std::nullopt, "", ImportLstm},
};

// They do not depend on the opset of ONNX's own domain.
constexpr OperatorRow kMicrosoftOperators[] = {
    {"Gelu", Op::Gelu, "", nullptr, 0},
    {"BiasGelu", Op::Gelu, "", RewriteBiasGelu, 0},
    {"FastGelu", Op::Gelu, "approximate", RewriteFastGelu, 0},
    {"QuickGelu", Op::Swish, "alpha", RewriteQuickGelu, 0},
    {"SkipLayerNormalization", Op::LayerNormalization, "epsilon", RewriteSkipNorm, 0},
    {"SkipSimplifiedLayerNormalization", Op::RMSNormalization, "epsilon", RewriteSkipNorm, 0},
    {"EmbedLayerNormalization", Op::LayerNormalization, "epsilon", RewriteEmbedNorm, 0},
    {"BiasAdd", Op::Add, "", RewriteBiasAdd, 0},
    {"BiasSplitGelu", Op::GeGLU, "", RewriteBiasSplitGelu, 0},
    {"FusedMatMul", Op::MatMul, "", RewriteFusedMatMul, 0},
    {"MatMulNBits", std::nullopt, "", ImportMatMulNBits, 0},
    {"QLinearAdd", std::nullopt, "", ImportQLinearAdd, 0},
    {"QLinearMul", std::nullopt, "", ImportQLinearMul, 0},
    {"QLinearSigmoid", std::nullopt, "", ImportQLinearSigmoid, 0},
    {"QLinearLeakyRelu", std::nullopt, "", ImportQLinearLeakyRelu, 0},
    {"QLinearSoftmax", std::nullopt, "", ImportQLinearSoftmax, 0},
    {"QLinearGlobalAveragePool", std::nullopt, "", ImportQLinearGlobalPool, 0},
    {"QLinearAveragePool", std::nullopt, "", ImportQLinearPool, 0},
    {"QLinearConcat", std::nullopt, "", ImportQLinearConcat, 0},
    {"QLinearWhere", std::nullopt, "", ImportQLinearWhere, 0},
    {"QGemm", std::nullopt, "", ImportQGemm, 0},
    {"QAttention", std::nullopt, "", ImportQAttention, 0},
    {"MatMulIntegerToFloat", std::nullopt, "", ImportMatMulIntegerToFloat, 0},
    {"DynamicQuantizeMatMul", std::nullopt, "", ImportDynamicQuantizeMatMul, 0},
    {"DynamicQuantizeLSTM", std::nullopt, "", ImportDynamicQuantizeLstm, 0},
    {"GatherBlockQuantized", std::nullopt, "", ImportGatherBlockQuantized, 0},
    {"QuantizeLinear", Op::QuantizeLinear, "axis", nullptr, 0},
    {"DequantizeLinear", Op::DequantizeLinear, "axis", nullptr, 0},
    {"Attention", std::nullopt, "", ImportProjectedAttention, 0},
    {"MultiHeadAttention", Op::MultiHeadAttention, "mask_filter_value num_heads scale unidirectional",
     RewriteMultiHeadAttention, 0},
    {"GroupQueryAttention", Op::GroupQueryAttention,
     "causal do_rotary kv_num_heads local_window_size num_heads rotary_interleaved scale smooth_softmax softcap",
     RewriteGroupQueryAttention, 0},
    {"RotaryEmbedding", Op::RotaryEmbedding, "interleaved num_heads rotary_embedding_dim", RewriteRotaryEmbedding, 0},
};

constexpr OperatorRow kPreviewOperators[] = {
    {"FlexAttention", std::nullopt, "", ImportFlexAttention, 0},
};

}  // namespace

const OperatorRow* FindOperator(std::string_view domain, std::string_view name) {
  std::span<const OperatorRow> rows;
  if (domain.empty()) rows = kOperators;
  if (domain == "com.microsoft") rows = kMicrosoftOperators;
  if (domain == "ai.onnx.preview") rows = kPreviewOperators;
  const auto row = std::ranges::find(rows, name, &OperatorRow::name);
  return row != rows.end() ? &*row : nullptr;
}

}  // namespace strida::onnx
