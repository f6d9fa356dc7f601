// Softmax and norm, in which a team of lanes goes through each line three times.

#include "gpu/kernels.h"
#include "gpu/map.h"

namespace strida::gpu {
namespace {

// Fewer would spend more on folding the team than on the line.
constexpr int64_t kColumnsForEachLane = 16;

void EncodeLines(Encoder& encoder, const Step& step, std::string_view shader, int axis, LineParams params) {
  const Sheet x = ByAxis(encoder.Place(step.inputs[0]), axis);
  const Sheet y = ByAxis(encoder.Place(step.outputs[0]), axis);
  Launch launch(encoder, y.buffer);
  launch.Bind(1, x.buffer);
  params.y = launch.Describe(y);
  params.x = launch.Describe(x);
  params.rows = static_cast<int>(y.rows.count());
  params.columns = static_cast<int>(y.columns);
  params.team = LanesFor(CeilDiv(y.columns, kColumnsForEachLane), encoder.limits().lanes);

  const Pipeline* pipeline = nullptr;
  if (const MapProgram* program = EpilogueOf(step.primitive)) {
    Epilogue epilogue(encoder, step, *program, 1, axis);
    params.program = epilogue.Describe(launch);
    pipeline = epilogue.Find(shader);
  } else {
    pipeline = encoder.Find(shader);
  }
  encoder.Name(shader);
  launch.Run(pipeline, params, y.rows.count() * params.team, y.rows.count() * y.columns * 3 * kMoveWork);
}

}  // namespace

void Encode(Encoder& encoder, const Step& step, const Softmax& softmax) {
  EncodeLines(encoder, step, "softmax", softmax.axis, {.variant = softmax.log ? 1 : 0});
}

void Encode(Encoder& encoder, const Step& step, const Norm& norm) {
  EncodeLines(encoder, step, "norm", step.inputs[0].layout.rank() - 1,
              {.variant = norm.centred ? 1 : 0, .epsilon = norm.epsilon});
}

}  // namespace strida::gpu
