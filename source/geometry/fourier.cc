// Fourier transforms, as products with a table of roots of unity. The last axis holds a real or a complex number.

#include <cmath>
#include <complex>
#include <numbers>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

struct Transform {
  int64_t length;
  bool inverse;
  bool one_sided;  // Whether the signal is real, and the spectrum lacks the half that mirrors the other.
};

// exp(2 pi i k / n) for each k, exact at the quarter turns.
std::vector<std::complex<double>> RootsOfUnity(int64_t n) {
  constexpr std::complex<double> kQuarters[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  std::vector<std::complex<double>> roots(n);
  for (int64_t k = 0; k < n; ++k) {
    const double rest = static_cast<double>(4 * k % n) / static_cast<double>(n);
    roots[k] = kQuarters[4 * k / n] * std::polar(1.0, rest * std::numbers::pi / 2);
  }
  return roots;
}

// Along the last axis but one. What the signal lacks of the length counts as zeros.
Result<Value> Fourier(Value x, const Transform& transform) {
  const int64_t n = transform.length;
  const int axis = x.rank() - 2;
  const bool to_real = transform.one_sided && transform.inverse;
  const int64_t read = Min(x.dim(axis), to_real ? n / 2 + 1 : n).Pin();
  const int64_t written = transform.one_sided && !transform.inverse ? n / 2 + 1 : n;
  const int64_t read_parts = x.dim(-1).Pin();
  const int64_t written_parts = to_real ? 1 : 2;
  const Dims table_shape = {read * read_parts, written * written_parts};
  STRIDA_TRY(CheckTableSize(Extent(table_shape[0] + 2) * table_shape[1]));
  STRIDA_TRY(CheckListLength(n, "points in one transform"));

  const std::vector<std::complex<double>> roots = RootsOfUnity(n);
  const auto element = [&](int64_t i) {
    const int64_t row = i / table_shape[1];
    const int64_t column = i % table_shape[1];
    const int64_t k = row / read_parts;
    std::complex<double> root = roots[k * (column / written_parts) % n];
    root = transform.inverse ? root / static_cast<double>(n) : std::conj(root);
    if (row % read_parts == 1) root *= std::complex<double>(0, 1);
    if (to_real && k != 0 && 2 * k != n) root *= 2;
    return Scalar::Real(column % written_parts == 0 ? root.real() : root.imag());
  };
  STRIDA_ASSIGN(const Value table, Tabulate(x.program(), x.type(), table_shape, element));
  const Shape batch = SubShape(x.shape(), 0, axis);
  STRIDA_ASSIGN(const Value y, Multiply(Reshape(Narrow(x, axis, 0, read), Joined(batch, {table_shape[0]})), table));
  return Reshape(y, Joined(batch, {written, written_parts}));
}

Status CheckSignal(Value x) {
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckMinRank(x, 2));
  if (x.dim(-1) == 1 || x.dim(-1) == 2) return {};
  return InvalidArgument("the last size of {} must be 1 for real numbers or 2 for complex ones", x);
}

// The length that an input gives, or else the fallback.
Result<int64_t> ReadLength(Context& context, int input, std::string_view what, Extent fallback) {
  STRIDA_ASSIGN(const Extent length, context.input(input) ? ReadInteger(context, input, what, 1) : fallback);
  if (length < 1) return InvalidArgument("the signal, {}, is too short to transform", context.input(0));
  return length.Pin();
}

Status CheckSides(Value x, const Transform& transform) {
  if (!transform.one_sided || x.dim(-1) == (transform.inverse ? 2 : 1)) return {};
  return InvalidArgument("with onesided = 1, {} must be {}", x, transform.inverse ? "complex" : "real");
}

Status LowerDft(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckSignal(x));
  STRIDA_ASSIGN(const Extent given, context.input(2) ? ReadInteger(context, 2, "axis", -kMaxRank) : Extent(-2));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(given.Pin(), x.rank()));
  const int last = x.rank() - 2;
  if (axis > last) return InvalidArgument("'axis' must not be the last, which holds the parts of a number");
  Transform transform = {.inverse = context.Int("inverse", 0) != 0, .one_sided = context.Int("onesided", 0) != 0};
  STRIDA_TRY(CheckSides(x, transform));
  const Extent whole = transform.inverse && transform.one_sided ? 2 * (x.dim(axis) - 1) : x.dim(axis);
  STRIDA_ASSIGN(transform.length, ReadLength(context, 1, "dft_length", whole));
  STRIDA_ASSIGN(const Value y, Fourier(SwapAxes(Widen(x), axis, last), transform));
  return context.SetOutput(SwapAxes(Cast(y, x.type()), axis, last));
}

Status LowerStft(Context& context) {
  const Value x = context.input(0);
  const Value window = context.input(2);
  // PyTorch's first exporter leaves out the last axis of a real signal.
  const Value signal = x.rank() == 2 ? Unsqueeze(x, 2) : x;
  STRIDA_TRY(CheckRank(signal, 3, "signal"));
  STRIDA_TRY(CheckSignal(signal));
  STRIDA_TRY(CheckSameType({x, window}));
  STRIDA_ASSIGN(const Extent step, ReadInteger(context, 1, "frame_step", 1));
  Transform transform = {.inverse = false, .one_sided = context.Int("onesided", 1) != 0};
  STRIDA_TRY(CheckSides(signal, transform));
  STRIDA_ASSIGN(transform.length,
                ReadLength(context, 3, "frame_length", window ? ElementCount(window.shape()) : x.dim(1)));
  STRIDA_TRY(CheckHasShape(window, {transform.length}, "window"));
  if (x.dim(1) < transform.length) return InvalidArgument("{} is shorter than a frame of {}", x, transform.length);

  Value frames = Frames(Widen(signal), 1, transform.length, step.Pin());
  if (window) frames = Apply(MapOp::kMul, frames, Unsqueeze(Widen(window), 1));
  STRIDA_ASSIGN(const Value y, Fourier(frames, transform));
  return context.SetOutput(Cast(y, x.type()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::DFT, .lower = LowerDft, .max_inputs = 3},
    {.op = Op::STFT, .lower = LowerStft, .min_inputs = 2, .max_inputs = 4},
};

}  // namespace

std::span<const GeometryComputer> FourierComputers() { return Kept<kComputers>(); }

}  // namespace strida
