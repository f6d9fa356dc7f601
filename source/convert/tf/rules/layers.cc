// Convolutions, pools, products and norms.

#include <algorithm>

#include "convert/tf/images.h"

namespace strida::tf {
namespace {

// TensorFlow's filters are [window..., inputs, outputs].
ValueId OutputsFirst(OpImport& op, ValueId filter, int64_t rank) {
  std::vector<int64_t> order = {rank - 1, rank - 2};
  for (int64_t a = 0; a < rank - 2; ++a) order.push_back(a);
  return op.Transpose(filter, std::move(order));
}

void Convolve(OpImport& op, int64_t rank, ValueId weights) {
  const Images images(op, rank);
  std::vector<Attribute> attributes = images.Window();
  attributes.push_back(IntAttribute("infer_group", 1));
  op.Yield(images.Out(op(Op::Conv, {images.In(op.Input(0)), weights, op.OptionalInput(2)}, std::move(attributes))));
}

template <int kRank>
void Conv(OpImport& op) {
  Convolve(op, kRank, OutputsFirst(op, op.Input(1), kRank));
}

void Depthwise(OpImport& op) {
  Convolve(op, 4, OutputsFirst(op, op(Op::Reshape, {op.Input(1), op.Integers({0, 0, 1, -1})}), 4));
}

void LiteConv(OpImport& op) { Convolve(op, 4, op.Transpose(op.Input(1), {0, 3, 1, 2})); }
void LiteDepthwise(OpImport& op) { Convolve(op, 4, op.Transpose(op.Input(1), {3, 0, 1, 2})); }

// (output shape, filter, x, bias?).
void ConvolveBack(OpImport& op, int64_t rank, ValueId weights) {
  const Images images(op, rank);
  if (op.Text("padding") == "EXPLICIT") op.Refuse("with explicit padding");
  const int64_t first = images.is_channels_first() ? 2 : 1;
  const ValueId channels = op.Length(weights, 1);
  const auto require = [&](ValueId x) {
    const ValueId asked = op.Select(op.Input(0), images.is_channels_first() ? 1 : rank - 1);
    return op.RequireEqual(x, "the number of output channels, which cannot be grouped,", asked, channels);
  };
  std::vector<ValueId> inputs = {images.In(op.Input(2)), weights, op.OptionalInput(3)};
  std::vector<Attribute> attributes = images.Window();
  // A shape that is known leaves the weights constant, so that a norm can be folded into them.
  if (const auto known = op.PeekIntegers(0); known && std::ssize(*known) == rank - 2) {
    attributes.push_back({"output_shape", *known});
  } else if (known && std::ssize(*known) == rank) {
    attributes.push_back({"output_shape", std::vector(known->begin() + first, known->begin() + first + rank - 2)});
    inputs[1] = require(weights);
  } else {
    inputs.push_back(require(op.Slice(op.Input(0), 0, first, first + rank - 2)));
  }
  op.Yield(images.Out(op(Op::ConvTranspose, std::move(inputs), std::move(attributes))));
}

template <int kRank>
void ConvBack(OpImport& op) {
  ConvolveBack(op, kRank, OutputsFirst(op, op.Input(1), kRank));
}

void LiteConvBack(OpImport& op) { ConvolveBack(op, 4, op.Transpose(op.Input(1), {3, 0, 1, 2})); }

// MediaPipe's: (x, filter, bias). With SAME, its output is (size - 1) * stride + window - padding, where the padding is
// that of a convolution of its input.
void ConvBackWithBias(OpImport& op) {
  const Images images(op, 4);
  const ValueId x = images.In(op.Input(0));
  const ValueId weights = op.Transpose(op.Input(1), {3, 0, 1, 2});
  const ValueId strides = op.Integers(images.Spatial("strides"));
  const ValueId window = op.Slice(op(Op::Shape, {weights}), 0, 2);
  const ValueId one = op.Integer(1);
  const ValueId last = op(Op::Sub, {op.Slice(op(Op::Shape, {x}), 0, 2), one});
  ValueId sizes = op(Op::Add, {op(Op::Mul, {last, strides}), window});
  if (op.Text("padding") == "SAME") {
    const ValueId padding = op(Op::Sub, {window, op(Op::Add, {op(Op::Mod, {last, strides}), one})});
    sizes = op(Op::Sub, {sizes, op(Op::Max, {padding, op.Integer(0)})});
  }
  op.Yield(images.Out(op(Op::ConvTranspose, {x, weights, op.Input(2), sizes}, images.Window())));
}

ValueId Pooled(OpImport& op, Op kind, int64_t rank, ValueId x) {
  const Images images(op, rank);
  std::vector<Attribute> attributes = images.Window();
  attributes.push_back({"kernel_shape", images.Spatial("ksize")});
  return images.Out(op(kind, {images.In(x)}, std::move(attributes)));
}

template <Op kOp, int kRank>
void Pool(OpImport& op) {
  op.Yield(Pooled(op, kOp, kRank, op.Input(0)));
}

void L2Pool(OpImport& op) {
  const ValueId x = op.Input(0);
  op.Yield(op(Op::Sqrt, {Pooled(op, Op::AveragePool, 4, op(Op::Mul, {x, x}))}));
}

// Lines a list of channels up with axis 1 of x.
ValueId AlongSecondAxis(OpImport& op, ValueId list, ValueId x) {
  return op(Op::Unsqueeze, {list, CountFrom(op, op.Integer(1), op(Op::Sub, {op.Rank(x), op.Integer(1)}))});
}

void BiasAdd(OpImport& op) {
  const ValueId x = op.Input(0);
  op.Yield(op(Op::Add, {x, Images(op, 4).is_channels_first() ? AlongSecondAxis(op, op.Input(1), x) : op.Input(1)}));
}

// In training mode it normalises by the batch's own moments, as instance norms use it.
void BatchNorm(OpImport& op) {
  const int64_t rank = op.Text("data_format", "NHWC").size() == 5 ? 5 : 4;
  const Images images(op, rank);
  const ValueId x = images.In(op.Input(0));
  std::vector<ValueId> inputs = op.Inputs(1);
  inputs.insert(inputs.begin(), x);
  if (op.Flag("is_training", true)) {
    std::vector<int64_t> others = ToChannelsLast(rank);
    others.pop_back();
    const ValueId wide = op.Cast(x, DType::kFloat32);
    const ValueId mean = op(Op::ReduceMean, {wide, op.Integers(others)});
    const ValueId centred = op(Op::Sub, {wide, mean});
    const ValueId variance = op(Op::ReduceMean, {op(Op::Mul, {centred, centred}), op.Integers(others)});
    inputs = {x, op.Input(1), op.Input(2), op.Reshape(mean, op.Integers({-1})),
              op.Reshape(variance, op.Integers({-1}))};
  }
  op.Yield(images.Out(
      op(Op::BatchNormalization, std::move(inputs), {{"epsilon", std::vector{op.Float("epsilon", 1e-4F)}}})));
}

// Strida's alpha is for the mean of the window, not its sum.
void LocalResponseNorm(OpImport& op) {
  const int64_t size = 2 * std::clamp<int64_t>(op.Int("depth_radius", 5), -1, INT32_MAX) + 1;
  const Images images(op, 4);
  op.Yield(images.Out(op(Op::LRN, {images.In(op.Input(0))},
                         {IntAttribute("size", size),
                          {"alpha", std::vector{op.Float("alpha", 1) * static_cast<float>(size)}},
                          {"beta", std::vector{op.Float("beta", 0.5F)}},
                          {"bias", std::vector{op.Float("bias", 1)}}})));
}

void L2Norm(OpImport& op) {
  const ValueId x = op.Input(0);
  op.Yield(op(Op::Div, {x, op(Op::Max, {op(Op::ReduceL2, {x, op.Integers({-1})}), op.Scalar(1e-6F)})}));
}

void Softmax(OpImport& op) {
  const float beta = op.Float("beta", 1);
  op.Yield(op(Op::Softmax, {beta == 1 ? op.Input(0) : op(Op::Mul, {op.Input(0), op.Scalar(beta)})}));
}

// Sums have the type of the result, which for integers may be wider than the operands.
ValueId Factor(OpImport& op, int input, bool transposed) {
  const DType type = op.ResultType(op.Has("Tout") ? "Tout" : "T");
  const ValueId x = IsFloat(type) && !op.Has("Tout") ? op.Input(input) : op.Cast(op.Input(input), type);
  if (!transposed) return x;
  const ValueId rows = op(Op::Sub, {op.Rank(x), op.Integer(2)});
  return op(Op::Transpose, {x, op.Concat({CountFrom(op, op.Integer(0), rows), op.Integers({-1, -2})})});
}

void MatMul(OpImport& op) {
  op.Yield(op(Op::MatMul, {Factor(op, 0, op.Flag("transpose_a")), Factor(op, 1, op.Flag("transpose_b"))}));
}
void BatchMatMul(OpImport& op) {
  op.Yield(op(Op::MatMul, {Factor(op, 0, op.Flag("adj_x")), Factor(op, 1, op.Flag("adj_y"))}));
}

void FullyConnected(OpImport& op) {
  const ValueId weights = op.Transpose(op.Input(1), {1, 0});
  ValueId x = op.Input(0);
  if (!op.Flag("keep_num_dims")) x = op.Reshape(x, op.List({op.Integer(-1), op.Length(weights, 0)}));
  const ValueId y = op(Op::MatMul, {x, weights});
  op.Yield(op.HasInput(2) ? op(Op::Add, {y, op.Input(2)}) : y);
}

void Einsum(OpImport& op) { op.Yield(op(Op::Einsum, op.Inputs(), {{"equation", op.Text("equation")}})); }

constexpr Rule kRules[] = {
    {"Conv2D", Conv<4>, "use_cudnn_on_gpu"},
    {"Conv3D CONV_3D", Conv<5>},
    {"DepthwiseConv2dNative", Depthwise},
    {"CONV_2D", LiteConv},
    {"DEPTHWISE_CONV_2D", LiteDepthwise},
    {"Conv2DBackpropInput", ConvBack<4>, "use_cudnn_on_gpu"},
    {"Conv3DBackpropInputV2 CONV_3D_TRANSPOSE", ConvBack<5>},
    {"TRANSPOSE_CONV", LiteConvBack},
    {"Convolution2DTransposeBias", ConvBackWithBias},
    {"MaxPool MAX_POOL_2D", Pool<Op::MaxPool, 4>},
    {"MaxPool3D", Pool<Op::MaxPool, 5>},
    {"AvgPool AVERAGE_POOL_2D", Pool<Op::AveragePool, 4>},
    {"AvgPool3D", Pool<Op::AveragePool, 5>},
    {"L2_POOL_2D", L2Pool},
    {"BiasAdd", BiasAdd},
    {.types = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
     .import = BatchNorm,
     .ignored = "exponential_avg_factor",
     .outputs = "y"},
    {"LRN LOCAL_RESPONSE_NORMALIZATION", LocalResponseNorm},
    {"L2_NORMALIZATION", L2Norm},
    {"Softmax SOFTMAX", Softmax},
    {"LogSoftmax LOG_SOFTMAX", Direct<Op::LogSoftmax>},
    {"MatMul", MatMul, "grad_a grad_b"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3 BATCH_MATMUL", BatchMatMul, "grad_x grad_y"},
    {"FULLY_CONNECTED", FullyConnected},
    {"Einsum", Einsum},
};

}  // namespace

std::span<const Rule> LayerRules() { return kRules; }

}  // namespace strida::tf
