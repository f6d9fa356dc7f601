#include "gpu/map.h"

#include "gpu/kernels.h"
#include "gpu/pieces.h"

namespace strida::gpu {
namespace {

#define CHECK_NUMBER(name, number) static_assert(static_cast<int>(MapOp::k##name) == (number));
MAP_OPS(CHECK_NUMBER)
#undef CHECK_NUMBER
static_assert(kMaxInstructions == MapProgram::kMaxInstructions);
static_assert(sizeof(ProgramParams::inputs) == MapProgram::kMaxInputs * sizeof(Matrix));

const MapProgram kNoProgram;

// An input that is the output is read through the output's binding, by the lane that then writes it.
void EncodePiece(Encoder& encoder, const MapProgram& program, bool compiled, const Sheet& y, Sheets sheets) {
  Launch launch(encoder, y.buffer);
  launch.Admit(sheets);
  const MapParams params{launch.Describe(y), launch.Describe(program, sheets, 0),
                         MakeGrid(y.rows.count(), y.columns, compiled ? 4 : 1)};
  encoder.Name(compiled ? "map" : "typed map");
  launch.Run(compiled ? encoder.Find("map", program) : encoder.Find("typed_map"), params,
             y.rows.count() * params.grid.pieces.size,
             y.rows.count() * y.columns * program.size() * (compiled ? 8 : 64));
}

// Inputs of the same sizes as the output, from which the walk takes its order.
void EncodeMap(Encoder& encoder, const MapProgram& program, bool compiled, const Operand& output,
               std::span<const Operand* const> inputs) {
  SmallVector<const Layout*, MapProgram::kMaxInputs + 1> layouts{&output.layout};
  for (const Operand* input : inputs) layouts.push_back(&input->layout);
  const Walker walker(layouts);
  const Pieces pieces(Walked(output.layout, walker, 0).sizes, encoder.max_positions());
  for (int64_t piece = 0; piece < pieces.count(); ++piece) {
    const auto sheet_of = [&](const Operand& operand, int number) {
      Placed placed = encoder.Place(operand);
      placed.layout = pieces.Cut(Walked(placed.layout, walker, number), piece);
      return ByAxis(placed, walker.rank() - 1);
    };
    std::array<Sheet, MapProgram::kMaxInputs> sheets;
    for (int i = 0; i < std::ssize(inputs); ++i) sheets[i] = sheet_of(*inputs[i], i + 1);
    EncodePiece(encoder, program, compiled, sheet_of(output, 0), {sheets.data(), inputs.size()});
  }
}

}  // namespace

void Encode(Encoder& encoder, const Step& step, const Map& map) {
  SmallVector<const Operand*, MapProgram::kMaxInputs> inputs;
  for (const Operand& input : step.inputs) inputs.push_back(&input);
  EncodeMap(encoder, map.program, IsPlain(map.program), step.outputs[0], inputs);
}

Epilogue::Epilogue(Encoder& encoder, const Step& step, const MapProgram& program, int first_input, int column_axis)
    : encoder_(encoder), fused_(IsPlain(program) ? program : kNoProgram) {
  if (fused_.empty()) return;
  for (const Operand& input : std::span(step.inputs).subspan(first_input))
    Add(ByAxis(encoder.Place(input), column_axis));
  inputs_ = count_;
}

ProgramParams Epilogue::Describe(Launch& launch) {
  launch.Admit({sheets_.data(), count_});
  return launch.Describe(fused_, {sheets_.data(), inputs_}, 1);
}

void EncodeEpiloguePass(Encoder& encoder, const Step& step) {
  const MapProgram* epilogue = EpilogueOf(step.primitive);
  if (epilogue == nullptr || IsPlain(*epilogue)) return;
  SmallVector<const Operand*, MapProgram::kMaxInputs> inputs{step.outputs.data()};
  for (const Operand& input : std::span(step.inputs).subspan(OwnInputCount(step.primitive))) inputs.push_back(&input);
  EncodeMap(encoder, *epilogue, false, step.outputs[0], inputs);
}

}  // namespace strida::gpu
