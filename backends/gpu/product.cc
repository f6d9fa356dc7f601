// Matmul and convolution, which share a shader.

#include "gpu/factor.h"
#include "gpu/kernels.h"
#include "gpu/map.h"
#include "gpu/windows.h"
#include "program/coded_weights.h"

namespace strida::gpu {
namespace {

// Fewer lanes side by side would each read less than a memory transaction.
constexpr int kMinAcross = 2;
constexpr int kMaxAcross = 8;
constexpr size_t kStagingBytes = 8192;
// A shorter part of a sum would cost more to add to the others than it saves.
constexpr int64_t kMinSliceDepth = 8;
// A longer sum is always split, since drivers limit how long a lane may loop.
constexpr int64_t kMaxUnsplitDepth = 1 << 14;

bool CanStage(const DeviceLimits& limits) {
  return limits.fast_local && limits.lanes == kMaxAcross * kMaxAcross && limits.local_bytes >= kStagingBytes;
}

// The sizes of one batch, and how the next one follows it.
struct Sizes {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool grouped;  // Whether batches go along the channels rather than the rows.
};

// How a workgroup's lanes share out its blocks. See ProductParams.
struct Method {
  int across;
  int slices = 1;
  bool staged = false;
};

Method ChooseMethod(const Sizes& sizes, int taps, const DeviceLimits& limits, int64_t enough_lanes) {
  Method method{LanesFor(CeilDiv(sizes.columns, 4), std::min(kMaxAcross, limits.lanes))};
  if (sizes.rows <= 4 || taps * sizes.depth > kMaxUnsplitDepth) method.slices = limits.lanes / method.across;

  // While the device has idle lanes, they share each sum: first those of other rows, and then of other columns.
  const int64_t blocks = sizes.batches * CeilDiv(sizes.rows, 4) * CeilDiv(sizes.columns, 4);
  const int64_t most_slices = std::min(sizes.depth / 4, taps * sizes.depth / kMinSliceDepth);
  for (; blocks * method.slices < enough_lanes && 2 * method.slices <= most_slices; method.slices *= 2) {
    if (method.across * method.slices < limits.lanes) continue;
    if (method.across <= kMinAcross) break;
    method.across /= 2;
  }
  const bool fills_tiles = std::min({sizes.rows, sizes.columns, sizes.depth}) > 2 * kMaxAcross;
  method.staged = method.slices == 1 && CanStage(limits) && fills_tiles;
  return method;
}

std::string_view KernelName(const Method& method, const Sizes& sizes, const CodedFactor& coded) {
  if (coded.normalized) return "product of fp16 arithmetic";
  if (coded.params.bits == 16) return "product of fp16 weights";
  if (coded.params.bits != 0) return coded.params.bits == 8 ? "product of int8 weights" : "product of int4 weights";
  if (method.staged) return "tiled product";
  return method.slices == 1 ? "blocked product" : sizes.rows == 1 ? "matvec" : "split product";
}

// `b` is null if the weights are coded.
void EncodeProduct(Encoder& encoder, const Step& step, const Sliding& a, const Factor* b, const Sizes& sizes) {
  const CodedFactor coded = b == nullptr ? encoder.PlaceCoded(step) : CodedFactor();
  const int column_axis = sizes.grouped ? 1 : step.outputs[0].layout.rank() - 1;
  const Sheet y = ByAxis(encoder.Place(step.outputs[0]), column_axis);
  DeviceLimits limits = encoder.limits();
  if (coded.normalized) limits.fast_local = false;  // Only float32 is staged.
  const Method method = ChooseMethod(sizes, a.params.taps, limits, encoder.enough_lanes());
  const int64_t column_tiles = CeilDiv(sizes.columns, 4 * method.across);
  const int64_t row_tiles = CeilDiv(sizes.rows, 4 * limits.lanes / (method.across * method.slices));

  Launch launch(encoder, y.buffer);
  launch.Bind(1, a.input.buffer);
  launch.Bind(2, b != nullptr ? b->batches.buffer : coded.buffer);
  Epilogue epilogue(encoder, step, *EpilogueOf(step.primitive), OwnInputCount(step.primitive), column_axis);
  ProductParams params{.y = launch.Describe(y),
                       .a = a.Describe(launch),
                       .b = b != nullptr ? b->Describe(launch) : Matrix(),
                       .coded = coded.params,
                       .program = epilogue.Describe(launch),
                       .window = a.params,
                       .column_tiles = MakeDivisor(column_tiles),
                       .row_tiles = MakeDivisor(row_tiles),
                       .rows = static_cast<int>(sizes.rows),
                       .columns = static_cast<int>(sizes.columns),
                       .depth = static_cast<int>(sizes.depth),
                       .depth_step = b != nullptr ? b->depth_step : 0,
                       .across = method.across,
                       .slices = method.slices,
                       .staged = method.staged ? 1 : 0};
  params.batch_rows = sizes.grouped ? 0 : params.rows;
  params.batch_columns = sizes.grouped ? params.columns : 0;
  params.batch_depth = sizes.grouped ? params.depth : 0;
  if (sizes.depth % 4 != 0) params.a.aligned = 0;

  encoder.Name(KernelName(method, sizes, coded));
  // With few rows, the time goes in reading b.
  const int64_t work =
      sizes.batches * sizes.columns * (sizes.rows + kMoveWork) * (a.params.taps * sizes.depth + kMoveWork);
  constexpr std::string_view kShaders[2][2] = {{"product", "staged_product"},
                                               {"coded_product", "coded_staged_product"}};
  launch.Run(
      epilogue.Find(coded.normalized ? "half_product" : kShaders[b == nullptr ? 1 : 0][CanStage(limits) ? 1 : 0]),
      params, sizes.batches * row_tiles * column_tiles * limits.lanes, work);
}

void EncodeMatMul(Encoder& encoder, const Step& step) {
  const Layout& layout = step.inputs[1].layout;
  const int batch_axes = DistinctBatchAxes(layout);
  const Sliding a(ByAxis(encoder.Place(step.inputs[0]), layout.rank() - 1));
  const Factor b(PlaceWeights(encoder, step, layout), batch_axes);
  const int64_t batches = b.batches.rows.count();
  EncodeProduct(encoder, step, a, &b,
                {batches, a.input.rows.count() / batches, layout.sizes.back(), a.input.columns, false});
}

// Weights that are larger than a buffer are packed, and multiplied, some columns at a time.
void EncodeByColumns(Encoder& encoder, const Step& step) {
  Layout quad = step.inputs[1].layout;
  const int64_t columns = std::exchange(quad.sizes.back(), 4);
  const auto most = static_cast<int64_t>(4 * (encoder.limits().buffer_bytes / Constants::PackedBytes(quad)));
  for (int64_t first = 0; first < columns; first += most) {
    Step& piece = encoder.piece() = step;
    piece.varies = false;
    const auto narrow = [&](Operand& operand) {
      operand.layout.offset += first * operand.layout.strides.back();
      operand.layout.sizes.back() = std::min(most, columns - first);
    };
    std::for_each(piece.inputs.begin() + 1, piece.inputs.end(), narrow);
    narrow(piece.outputs[0]);
    EncodeMatMul(encoder, piece);
  }
}

}  // namespace

void Encode(Encoder& encoder, const Step& step, const MatMul& matmul) {
  if (step.inputs[0].type != DType::kFloat32) return EncodeSumsOfProducts(encoder, step);
  const bool too_large =
      PacksWeights(step) && Constants::PackedBytes(step.inputs[1].layout) > encoder.limits().buffer_bytes;
  if (matmul.coding == Coding::kPlain && too_large) return EncodeByColumns(encoder, step);
  if (!CodedWeights::Serves(step, encoder.halves())) return EncodeMatMul(encoder, step);
  const Dims& sizes = step.outputs[0].layout.sizes;
  const Sliding a(ByAxis(encoder.Place(step.inputs[0]), sizes.size() - 1));
  EncodeProduct(encoder, step, a, nullptr, {1, a.input.rows.count(), sizes.back(), a.input.columns, false});
}

void Encode(Encoder& encoder, const Step& step, const Convolution& convolution) {
  const Layout& filters = step.inputs[1].layout;
  const int64_t groups = convolution.groups;
  const int64_t columns = filters.sizes[0] / groups;
  if (convolution.coding == Coding::kPlain && groups > 1 && columns == 1 && filters.sizes[1] == 1) {
    return EncodeDepthwise(encoder, step, convolution);
  }
  const Layout& output = step.outputs[0].layout;
  const Sliding a(convolution.window, encoder.Place(step.inputs[0]), output);
  const Sizes sizes = {groups, output.count() / output.sizes[1], columns, a.input.columns / groups, true};
  if (CodedWeights::Serves(step, encoder.halves())) return EncodeProduct(encoder, step, a, nullptr, sizes);

  const Layout weights = FiltersAsMatrices(filters, groups);
  const Factor b(PlaceWeights(encoder, step, weights), weights.rank() - 2);
  EncodeProduct(encoder, step, a, &b, sizes);
}

}  // namespace strida::gpu
