// Operators that put the elements of sliding windows back into an image.

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"
#include "geometry/windows.h"

namespace strida {
namespace {

// Adds each tap of each block to its pixel. Those in the padding go to a spare pixel at the end.
Status LowerCol2Im(Context& context) {
  Program& program = context.program();
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kNumber));
  STRIDA_TRY(CheckRank(x, 3, "input"));
  STRIDA_ASSIGN(const Shape image, ReadList(context, 1, "image_shape", kMaxRank - 2));
  STRIDA_ASSIGN(const Shape block, ReadList(context, 2, "block_shape"));
  STRIDA_TRY(CheckCount(block.size(), image.size(), "block_shape"));
  STRIDA_TRY(CheckShape(image));
  STRIDA_ASSIGN(Sliding sliding, ReadSliding(context, Pin(block)));
  STRIDA_ASSIGN(const Shape slid, SlideOver(Fill(program, x.type(), Joined({1, 1}, image)), sliding));
  const Extent taps = ElementCount(block);
  if (x.dim(1) % taps != 0 || x.dim(2) != ElementCount(slid)) {
    return InvalidArgument("{} must have a multiple of {} rows, and a column for each of {} blocks", x, taps,
                           ElementCount(slid));
  }
  const Shape walked = {x.dim(0), x.dim(1) / taps, taps * x.dim(2)};
  const Shape shape = Joined({walked[0], walked[1]}, image);
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(x.shape())) return context.SetOutput(Fill(program, x.type(), shape));

  const Window& window = sliding.window;
  const Dims sizes = Pin(image);
  const Dims counts = Pin(SubShape(slid, 2, slid.size()));
  const int64_t area = ElementCount(sizes);
  const int64_t blocks = ElementCount(counts);
  const auto pixel = [&](int64_t i) {
    int64_t position = 0;
    int64_t stride = 1;
    int64_t tap = i / blocks;
    int64_t number = i % blocks;
    for (int a = sizes.size() - 1; a >= 0; --a) {
      const int64_t at =
          number % counts[a] * window.stride[a] + tap % window.size[a] * window.dilation[a] - window.pad_before[a];
      if (at < 0 || at >= sizes[a]) return Scalar{area};
      position += at * stride;
      stride *= sizes[a];
      tap /= window.size[a];
      number /= counts[a];
    }
    return Scalar{position};
  };
  STRIDA_ASSIGN(const Value pixels, Tabulate(program, DType::kInt64, {1, 1, walked[2].Pin()}, pixel));
  const Value zeros = Fill(program, Widened(x.type()), WithSize(walked, 2, area + 1));
  const Value sums = AddScatter(Scatter::kAdd, zeros, Reshape(Widen(x), walked), PickAlong(2, pixels, walked));
  return context.SetOutput(Reshape(Cast(Narrow(sums, 2, 0, area), x.type()), shape));
}

// Without `output_shape`, it is the smallest image that pools to x.
Result<Shape> UnpooledShape(Context& context, Value x) {
  STRIDA_TRY(CheckPresent(context, "kernel_shape"));
  STRIDA_ASSIGN(const Dims kernel, SpatialAttribute(context, "kernel_shape", x.rank() - 2, 1));
  STRIDA_ASSIGN(const Sliding sliding, ReadSliding(context, kernel));
  if (context.input(2)) return ReadList(context, 2, "output_shape");
  Shape shape = x.shape();
  for (int a = 0; a < sliding.rank(); ++a) {
    const int64_t padding = sliding.window.pad_before[a] + sliding.pad_after[a];
    shape[2 + a] = (x.dim(2 + a) - 1) * sliding.window.stride[a] + sliding.Span(a) - padding;
  }
  return shape;
}

Status LowerMaxUnpool(Context& context) {
  const Value x = context.input(0);
  const Value positions = context.input(1);
  STRIDA_TRY(CheckMinRank(x, 3));
  STRIDA_TRY(CheckType(positions, Types::kIndex));
  STRIDA_TRY(CheckHasShape(positions, x.shape(), "I"));
  STRIDA_ASSIGN(const Shape shape, UnpooledShape(context, x));
  STRIDA_TRY(CheckCount(shape.size(), x.rank(), "output_shape"));
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(x.shape())) return context.SetOutput(Fill(context.program(), x.type(), shape));

  const Value zeros = Fill(context.program(), x.type(), {ElementCount(shape)});
  STRIDA_TRY(CheckSomethingToPick(zeros));
  STRIDA_ASSIGN(const Value indices, RefuseNegative(context, positions, zeros.dim(0), "I"));
  const Picking picking = {.walked = x.shape(), .follows = {kIndexed}, .indices = {indices}};
  return context.SetOutput(Reshape(AddScatter(Scatter::kReplace, zeros, x, picking), shape));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Col2Im, .lower = LowerCol2Im, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::MaxUnpool, .lower = LowerMaxUnpool, .min_inputs = 2, .max_inputs = 3},
};

}  // namespace

std::span<const GeometryComputer> UnpoolingComputers() { return Kept<kComputers>(); }

}  // namespace strida
