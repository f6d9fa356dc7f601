#include "gpu/factor.h"
#include "gpu/kernels.h"
#include "gpu/map.h"

namespace strida::gpu {

void Encode(Encoder& encoder, const Step& step, const Attention& attention) {
  const int last = step.outputs[0].layout.rank() - 1;
  const Sheet y = ByAxis(encoder.Place(step.outputs[0]), last);
  // Heads that share their keys and values become rows of one batch, and so read them once.
  const int batch_axes = std::max(DistinctBatchAxes(step.inputs[1].layout), DistinctBatchAxes(step.inputs[2].layout));
  const Factor k(ByAxis(encoder.Place(step.inputs[1]), last), batch_axes);
  const Factor v(ByAxis(encoder.Place(step.inputs[2]), last), batch_axes);
  const int64_t batches = k.batches.rows.count();
  const int64_t rows = y.rows.count() / batches;
  const int64_t keys = k.batches.columns;

  const int across = LanesFor(CeilDiv(y.columns, 4), encoder.limits().lanes);
  const int team = std::max(across, LanesFor(CeilDiv(keys, 4), encoder.limits().lanes));
  const int64_t column_tiles = CeilDiv(y.columns, 4 * across);

  Launch launch(encoder, y.buffer);
  launch.Bind(1, k.batches.buffer);
  launch.Bind(2, v.batches.buffer);
  Epilogue scores(encoder, step, attention.scores, 3, last);
  const Sheet& q = scores.Add(ByAxis(encoder.Place(step.inputs[0]), last));
  const ProgramParams program = scores.Describe(launch);
  const AttentionParams params{.y = launch.Describe(y),
                               .q = launch.Describe(q),
                               .k = k.Describe(launch),
                               .v = v.Describe(launch),
                               .program = program,
                               .column_tiles = MakeDivisor(column_tiles),
                               .row_tiles = MakeDivisor(CeilDiv(rows, 4)),
                               .batches = static_cast<int>(batches),
                               .rows = static_cast<int>(rows),
                               .depth = static_cast<int>(q.columns),
                               .keys = static_cast<int>(keys),
                               .columns = static_cast<int>(y.columns),
                               .k_depth_step = k.depth_step,
                               .v_key_step = v.depth_step,
                               .team = team,
                               .across = across,
                               .nan_is_zero = attention.nan_is_zero ? 1 : 0};
  const int64_t teams = batches * params.row_tiles.size * column_tiles;
  encoder.Name("attention");
  launch.Run(scores.Find("attention"), params, teams * team, teams * keys * 8 * (q.columns + 4 * across + kMoveWork));
}

}  // namespace strida::gpu
