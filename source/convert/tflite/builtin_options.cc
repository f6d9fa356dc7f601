#include <algorithm>
#include <unordered_map>

#include "convert/text.h"
#include "convert/tflite/options.h"

namespace strida::tflite {
namespace {

// By their codes.
constexpr std::string_view kNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
    "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
    "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
    "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE "
    "BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM "
    "ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE "
    "TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK "
    "LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL "
    "REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND "
    "HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE "
    "ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU "
    "DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE "
    "STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE "
    "STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE "
    "STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG "
    "STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT "
    "STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL "
    "STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE "
    "STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE";

enum Kind {
  kEnd,
  kHarmless,  // It cannot change a result in real numbers, or the tensors tell it too.
  kByte,
  kInt,
  kLong,
  kFloat,
  kInts,
  kFloats,
  kText,
  kSubgraph,
  kPadding,
  kMirror,
  kUnimplemented,  // A byte that must be 0.
};

struct Field {
  Kind kind = kEnd;
  std::string_view name;
  int fallback = 0;
  int axis = 0;  // If it is not 0, the field is that element of a list which has one for each axis of an image.
};

// The fields of one table of the schema, in order. `type` is its number in BuiltinOptions, or, if that is negative, in
// BuiltinOptions2.
struct Layout {
  std::string_view operators;
  int type;
  Field fields[8];
};

constexpr Field kSkip = {kHarmless};
constexpr Field kPads = {kPadding, "padding"};
constexpr Field kActivation = {kByte, "fused_activation_function"};
constexpr Field kCellClip = {kFloat, "cell_clip"};
constexpr Field kProjectionClip = {kFloat, "proj_clip"};
constexpr Field kTimeMajor = {kByte, "time_major"};
constexpr Field kMerges = {kByte, "merge_outputs"};
constexpr Field kAligns = {kByte, "align_corners"};
constexpr Field kCentres = {kByte, "half_pixel_centers"};
constexpr Field kAxis = {kInt, "axis"};
constexpr Field Stride(int axis) { return {kInt, "strides", 0, axis}; }
constexpr Field Dilation(int axis) { return {kInt, "dilations", 1, axis}; }

constexpr Layout kLayouts[] = {
    {"CONV_2D", 1, {kPads, Stride(2), Stride(1), kActivation, Dilation(2), Dilation(1), kSkip}},
    {"DEPTHWISE_CONV_2D", 2, {kPads, Stride(2), Stride(1), kSkip, kActivation, Dilation(2), Dilation(1)}},
    {"AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
     5,
     {kPads, Stride(2), Stride(1), {kInt, "ksize", 0, 2}, {kInt, "ksize", 0, 1}, kActivation}},
    {"SVDF", 6, {{kInt, "rank"}, kActivation, kSkip}},
    {"RNN", 7, {kActivation, kSkip}},
    {"FULLY_CONNECTED", 8, {kActivation, {kUnimplemented, "weights_format"}, {kByte, "keep_num_dims"}, kSkip, kSkip}},
    {"SOFTMAX", 9, {{kFloat, "beta"}}},
    {"CONCATENATION", 10, {kAxis, kActivation}},
    {"ADD", 11, {kActivation, kSkip}},
    {"L2_NORMALIZATION", 12, {kActivation}},
    {"LOCAL_RESPONSE_NORMALIZATION",
     13,
     {{kInt, "depth_radius"}, {kFloat, "bias"}, {kFloat, "alpha"}, {kFloat, "beta"}}},
    {"LSTM", 14, {kActivation, kCellClip, kProjectionClip, {kUnimplemented, "kernel_type"}, kSkip}},
    {"RESIZE_BILINEAR", 15, {kSkip, kSkip, kAligns, kCentres}},
    {"RESHAPE", 17, {{kInts, "new_shape"}}},
    {"SPACE_TO_DEPTH", 19, {{kInt, "block_size"}}},
    {"MUL", 21, {kActivation}},
    {"GATHER", 23, {kAxis, {kInt, "batch_dims"}}},
    {"MEAN SUM REDUCE_PROD REDUCE_MIN REDUCE_MAX REDUCE_ANY REDUCE_ALL", 27, {{kByte, "keep_dims"}}},
    {"SUB", 28, {kActivation, kSkip}},
    {"DIV", 29, {kActivation}},
    {"SQUEEZE", 30, {{kInts, "squeeze_dims"}}},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", 31, {kTimeMajor, kActivation, kSkip}},
    {"STRIDED_SLICE",
     32,
     {{kInt, "begin_mask"},
      {kInt, "end_mask"},
      {kInt, "ellipsis_mask"},
      {kInt, "new_axis_mask"},
      {kInt, "shrink_axis_mask"},
      {kByte, "offset"}}},
    {"SPLIT", 35, {{kInt, "num_split"}}},
    {"CAST", 37, {kSkip, kSkip}},
    {"ARG_MAX", 40, {kSkip}},
    {"TRANSPOSE_CONV", 49, {kPads, Stride(2), Stride(1), kActivation, kSkip}},
    {"SPARSE_TO_DENSE", 50, {kSkip}},
    {"SHAPE", 55, {kSkip}},
    {"ARG_MIN", 57, {kSkip}},
    {"FAKE_QUANT", 58, {{kFloat, "min"}, {kFloat, "max"}, {kInt, "num_bits"}, {kByte, "narrow_range"}}},
    {"PACK", 59, {kSkip, kAxis}},
    {"ONE_HOT", 61, {kAxis}},
    {"UNPACK", 64, {{kInt, "num"}, kAxis}},
    {"BIDIRECTIONAL_SEQUENCE_LSTM",
     69,
     {kActivation, kCellClip, kProjectionClip, kMerges, {kByte, "time_major", 1}, kSkip}},
    {"BIDIRECTIONAL_SEQUENCE_RNN", 70, {kTimeMajor, kActivation, kMerges, kSkip}},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",
     71,
     {kActivation, kCellClip, kProjectionClip, kTimeMajor, kSkip, {kUnimplemented, "diagonal_recurrent_tensors"}}},
    {"RESIZE_NEAREST_NEIGHBOR", 74, {kAligns, kCentres}},
    {"LEAKY_RELU", 75, {{kFloat, "alpha"}}},
    {"MIRROR_PAD", 77, {{kMirror, "mode"}}},
    {"SPLIT_V", 79, {{kInt, "num_split"}}},
    {"UNIQUE", 80, {kSkip}},
    {"REVERSE_SEQUENCE", 87, {{kInt, "seq_dim"}, {kInt, "batch_dim"}}},
    {"IF", 92, {{kSubgraph}, {kSubgraph}}},
    {"WHILE", 93, {{kSubgraph}, {kSubgraph}}},
    {"DEPTH_TO_SPACE", 94, {{kInt, "block_size"}}},
    {"BATCH_MATMUL", 101, {{kByte, "adj_x"}, {kByte, "adj_y"}, kSkip}},
    {"CUMSUM", 102, {{kByte, "exclusive"}, {kByte, "reverse"}}},
    {"CALL_ONCE", 103, {{kSubgraph}}},
    {"CONV_3D CONV_3D_TRANSPOSE",
     106,
     {kPads, Stride(1), Stride(3), Stride(2), kActivation, Dilation(1), Dilation(3), Dilation(2)}},
    {"VAR_HANDLE", 111, {{kText, "container"}, {kText, "shared_name"}}},
    {"RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL", 114, {{kLong, "seed"}, {kLong, "seed2"}}},
    {"BUCKETIZE", 115, {{kFloats, "boundaries"}}},
    {"GELU", 116, {{kByte, "approximate"}}},
    {"STABLEHLO_COMPOSITE", -21, {kSkip, {kSubgraph}, kSkip, kSkip, kSkip}},
};

const Layout& FindLayout(std::string_view type) {
  static const auto kByOperator = [] {
    std::unordered_map<std::string_view, const Layout*> layouts;
    for (const Layout& layout : kLayouts) {
      for (const std::string_view name : Words(layout.operators)) layouts[name] = &layout;
    }
    return layouts;
  }();
  static constexpr Layout kNoFields = {};
  const auto found = kByOperator.find(type);
  return found != kByOperator.end() ? *found->second : kNoFields;
}

void SetAxis(std::vector<tf::Option>& options, const Field& field, int64_t value) {
  auto option = std::ranges::find(options, field.name, &tf::Option::name);
  if (option == options.end()) option = options.insert(option, {std::string(field.name), std::vector<int64_t>()});
  auto& list = std::get<std::vector<int64_t>>(option->value);
  list.resize(std::max<size_t>(list.size(), field.axis + 2), 1);
  list[field.axis] = value;
}

void ReadField(const Table& table, int number, const Field& field, std::vector<tf::Option>& options) {
  const auto add = [&](auto value) { options.push_back({std::string(field.name), std::move(value)}); };
  const auto integer = [&](int64_t value) {
    field.axis != 0 ? SetAxis(options, field, value) : add(std::vector{value});
  };
  const auto choice = [&](const char* first, const char* second) {
    const auto index = table.Number<int8_t>(number);
    add(index == 0 ? first : index == 1 ? second : std::to_string(index));
  };
  if (field.kind == kByte) integer(table.Number<int8_t>(number, static_cast<int8_t>(field.fallback)));
  if (field.kind == kInt) integer(table.Number<int32_t>(number, field.fallback));
  if (field.kind == kLong) integer(table.Number<int64_t>(number));
  if (field.kind == kFloat) add(std::vector{table.Number<float>(number)});
  if (field.kind == kInts && table.Has(number)) add(table.Numbers<int32_t>(number));
  if (field.kind == kFloats) add(table.Numbers<float, float>(number));
  if (field.kind == kText) add(std::string(table.Bytes(number)));
  if (field.kind == kPadding) choice("SAME", "VALID");
  if (field.kind == kMirror) choice("REFLECT", "SYMMETRIC");
  if (field.kind == kUnimplemented && table.Number<int8_t>(number) != 0) add(std::monostate());
}

}  // namespace

std::string BuiltinName(int32_t code) {
  static const std::vector<std::string_view> kList = Words(kNames);
  return code >= 0 && code < std::ssize(kList) ? std::string(kList[code]) : Format("builtin operator {}", code);
}

// The first field beyond those that are known becomes an option that no rule reads, and so is refused.
std::vector<int64_t> ReadBuiltinOptions(const Table& op, tf::Operation& operation) {
  enum { kOptionsType = 3, kOptions = 4, kSecondOptionsType = 11, kSecondOptions = 12 };
  const Layout& layout = FindLayout(operation.type);
  const bool is_second = op.Number<uint8_t>(kSecondOptionsType) != 0;
  const int type = is_second ? -op.Number<uint8_t>(kSecondOptionsType) : op.Number<uint8_t>(kOptionsType);
  const Table table = type != 0 ? op.Child(is_second ? kSecondOptions : kOptions) : Table();
  if (layout.type != 0 && type != layout.type && table.field_count() > 0)
    throw Damaged{"an operator has another's options"};
  std::vector<int64_t> subgraphs;
  int number = 0;
  for (; number < std::ssize(layout.fields) && layout.fields[number].kind != kEnd; ++number) {
    if (layout.fields[number].kind == kSubgraph) subgraphs.push_back(table.Number<int32_t>(number));
    ReadField(table, number, layout.fields[number], operation.options);
  }
  while (number < table.field_count() && !table.Has(number)) ++number;
  if (number < table.field_count()) operation.options.push_back({.name = Format("field {}", number)});
  return subgraphs;
}

}  // namespace strida::tflite
