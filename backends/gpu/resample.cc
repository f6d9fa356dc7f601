#include "gpu/kernels.h"

namespace strida::gpu {

void Encode(Encoder& encoder, const Step& step, const Resample& resample) {
  const Placed y = encoder.Place(step.outputs[0]);
  const Dims& sizes = y.layout.sizes;
  Placed x = encoder.Place(step.inputs[0]);
  const int64_t x_stride = std::exchange(x.layout.strides[resample.axis], 0);
  x.layout.sizes = sizes;
  // The first column of each table, repeated along the other axes.
  std::array tables{encoder.Place(step.inputs[1]), encoder.Place(step.inputs[2])};
  for (Placed& table : tables) {
    const int64_t stride = table.layout.strides[0];
    table.layout = {table.layout.offset, sizes, Dims(sizes.size())};
    table.layout.strides[resample.axis] = stride;
  }
  const Walker walker(std::array<const Layout*, 4>{&y.layout, &x.layout, &tables[0].layout, &tables[1].layout});
  const Sheet output = ByWalk(y, walker, 0);
  std::array sheets{ByWalk(tables[0], walker, 2), ByWalk(tables[1], walker, 3)};

  Launch launch(encoder, y.buffer);
  launch.Bind(1, x.buffer);
  for (const int i : {0, 1}) launch.Bind(2 + i, sheets[i].buffer);
  const bool quads = sheets[0].step == 0 && sheets[1].step == 0;
  const ResampleParams params{.y = launch.Describe(output),
                              .x = launch.Describe(ByWalk(x, walker, 1)),
                              .taps = launch.Describe(sheets[0]),
                              .weights = launch.Describe(sheets[1]),
                              .grid = MakeGrid(output.rows.count(), output.columns, quads ? 4 : 1),
                              .tap_count = static_cast<int>(step.inputs[1].layout.sizes[1]),
                              .x_stride = static_cast<int>(x_stride),
                              .taps_stride = static_cast<int>(step.inputs[1].layout.strides[1]),
                              .weights_stride = static_cast<int>(step.inputs[2].layout.strides[1])};
  encoder.Name("resample");
  launch.Run(encoder.Find("resample"), params, output.rows.count() * params.grid.pieces.size,
             walker.count() * (params.tap_count + 1) * kMoveWork);
}

}  // namespace strida::gpu
