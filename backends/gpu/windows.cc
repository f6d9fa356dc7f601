// Pools and depthwise convolutions, in which each channel keeps to itself.

#include "gpu/windows.h"

#include "gpu/factor.h"
#include "gpu/kernels.h"
#include "gpu/map.h"

namespace strida::gpu {
namespace {

// Spatial axis a of that many.
WindowAxis& AxisOf(WindowParams& window, int a, int axes) {
  return *std::array{&window.x, &window.y, &window.z}[axes - 1 - a];
}

}  // namespace

Sliding::Sliding(const Sheet& rows) : input(rows) {
  params.x = params.y = params.z = {.positions = MakeDivisor(1), .taps = MakeDivisor(1), .size = 1, .counted_end = 1};
  params.taps = 1;
}

Sliding::Sliding(const Window& window, const Placed& x, const Layout& output) : Sliding(ByAxis(x, 1)) {
  const int axes = window.size.size();
  for (int a = 0; a < axes; ++a) {
    const int64_t size = x.layout.sizes[a + 2];
    const int64_t positions = output.sizes[a + 2];
    AxisOf(params, a, axes) = {.positions = MakeDivisor(positions),
                               .taps = MakeDivisor(window.size[a]),
                               .stride = static_cast<int>(window.stride[a]),
                               .dilation = static_cast<int>(window.dilation[a]),
                               .pad = static_cast<int>(window.pad_before[a]),
                               .size = static_cast<int>(size),
                               .step = static_cast<int>(x.layout.strides[a + 2])};
    params.taps *= static_cast<int>(window.size[a]);
    if (window.size[a] != 1 || window.stride[a] != 1 || window.pad_before[a] != 0 || positions != size) {
      params.slides = 1;
    }
  }
}

Matrix Sliding::Describe(Launch& launch) const {
  Sheet images = input;
  if (params.slides != 0) images.rows = Select(input.rows, 0, 1);
  Matrix matrix = launch.Describe(images);
  matrix.aligned = input.IsAligned() ? 1 : 0;
  return matrix;
}

void Encode(Encoder& encoder, const Step& step, const Pool& pool) {
  const Placed x = encoder.Place(step.inputs[0]);
  const Sheet y = ByAxis(encoder.Place(step.outputs[0]), 1);
  Sliding sliding(pool.window, x, step.outputs[0].layout);
  sliding.params.slides = 1;  // A position needs the coordinates.
  const int axes = pool.window.size.size();
  for (int a = 0; pool.kind == Pool::kAverage && a < axes; ++a) {
    WindowAxis& axis = AxisOf(sliding.params, a, axes);
    axis.counted_first = static_cast<int>(-pool.counted_before[a]);
    axis.counted_end = static_cast<int>(axis.size + pool.counted_after[a]);
  }
  Launch launch(encoder, y.buffer);
  launch.Bind(1, x.buffer);
  const auto [lowest_low, lowest_high] = ValueWords(x.type, Lowest(x.type));
  const PoolParams params{.y = launch.Describe(y),
                          .x = sliding.Describe(launch),
                          .window = sliding.params,
                          .grid = MakeGrid(y.rows.count(), y.columns, y.type == DType::kFloat32 ? 4 : 1),
                          .op = pool.kind == Pool::kAverage ? kOpAdd : kOpMax,
                          .gives_position = pool.kind == Pool::kArgMax ? 1 : 0,
                          .lowest_low = lowest_low,
                          .lowest_high = lowest_high};
  encoder.Name("pool");
  launch.Run(encoder.Find("pool"), params, y.rows.count() * params.grid.pieces.size,
             y.rows.count() * y.columns * (kMoveWork + 8 * params.window.taps));
}

void EncodeDepthwise(Encoder& encoder, const Step& step, const Convolution& convolution) {
  const Sheet y = ByAxis(encoder.Place(step.outputs[0]), 1);
  Sliding sliding(convolution.window, encoder.Place(step.inputs[0]), step.outputs[0].layout);
  sliding.params.slides = 1;
  // The filters become the last axis.
  Layout filters = step.inputs[1].layout;
  for (Dims* numbers : {&filters.sizes, &filters.strides}) {
    std::rotate(numbers->begin(), numbers->begin() + 1, numbers->end());
  }
  const Sheet weights = PlaceWeights(encoder, step, filters);

  Launch launch(encoder, y.buffer);
  launch.Bind(1, sliding.input.buffer);
  launch.Bind(2, weights.buffer);
  Epilogue epilogue(encoder, step, convolution.epilogue, 2, 1);
  const int64_t rows = y.rows.count();
  const int64_t line = sliding.params.x.positions.size;
  const int64_t fours = CeilDiv(line, 4);
  const DepthwiseParams params{.y = launch.Describe(y),
                               .x = sliding.Describe(launch),
                               .weights = launch.Describe(weights),
                               .program = epilogue.Describe(launch),
                               .window = sliding.params,
                               .grid = MakeGrid(rows / line * fours, y.columns, 4),
                               .fours = MakeDivisor(fours),
                               .tap_step = static_cast<int>(weights.rows.strides.back())};
  encoder.Name("depthwise");
  launch.Run(epilogue.Find("depthwise"), params, int64_t{params.grid.rows} * params.grid.pieces.size,
             rows * y.columns * (kMoveWork + 4 * params.window.taps));
}

}  // namespace strida::gpu
