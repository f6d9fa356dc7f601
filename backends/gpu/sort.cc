// Sort, as passes that each double the span of the sorted runs, between two buffers.

#include "gpu/kernels.h"
#include "gpu/pieces.h"

namespace strida::gpu {
namespace {

// The items of a line whose runs have this span.
int64_t Pitch(int64_t length, int64_t k, int64_t span) {
  return length / span * std::min(span, k) + std::min(length % span, k);
}

void EncodeLines(Encoder& encoder, const Sheet& x, const Sheet& y, bool descending) {
  const int64_t lines = x.rows.count();
  SortParams params{
      .columns = static_cast<int>(x.columns), .k = static_cast<int>(y.columns), .descending = descending ? 1 : 0};
  const Buffer* from = x.buffer;
  std::array scratch{Context::kPartialResults, Context::kFurtherResults};
  for (params.span = LanesFor(x.columns, encoder.limits().lanes);; params.span *= 2, params.merges = 1) {
    const bool last = params.span >= x.columns;
    params.from_pitch = std::exchange(params.to_pitch, static_cast<int>(Pitch(x.columns, y.columns, params.span)));
    const Buffer* to = last ? y.buffer : encoder.Scratch(scratch[0], lines * params.to_pitch * kVectorBytes);
    params.chunks = MakeDivisor(CeilDiv(std::min(params.span, params.k), kSortChunk));
    const int64_t run_lanes = params.merges != 0 ? params.chunks.size : params.span;
    params.grid = MakeGrid(lines, CeilDiv(x.columns, params.span) * run_lanes, 1);

    Launch launch(encoder, to);
    launch.Bind(1, std::exchange(from, to));
    params.x = launch.Describe(x);
    params.y = launch.Describe(y);
    const int64_t lanes = lines * params.grid.columns;
    launch.Run(encoder.Find("sort"), params, lanes, lanes * kMaxLanes * kMoveWork);
    if (last) return;
    std::swap(scratch[0], scratch[1]);
  }
}

}  // namespace

void Encode(Encoder& encoder, const Step& step, const Sort& sort) {
  const Sheet x = ByAxis(encoder.Place(step.inputs[0]), sort.axis);
  const Sheet y = ByAxis(encoder.Place(step.outputs[0]), sort.axis);
  encoder.Name("merge sort");
  // As many lines at a time as a buffer has room for.
  const auto items =
      std::min(static_cast<int64_t>(encoder.limits().buffer_bytes / kVectorBytes), encoder.max_positions());
  const Pieces pieces(x.rows.sizes, items / x.columns);
  for (int64_t i = 0; i < pieces.count(); ++i)
    EncodeLines(encoder, pieces.Cut(x, i), pieces.Cut(y, i), sort.descending);
}

}  // namespace strida::gpu
