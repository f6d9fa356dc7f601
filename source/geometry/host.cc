// Operators that no primitive expresses, most of them because the size of their result depends on the data.

#include "geometry/host.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

Scalar At(const Tensor& x, int64_t index) { return Load(x.type, x.data() + index * SizeOf(x.type)); }

Status RunBitCast(Context& context) {
  const Tensor x = TensorOf(context.input(0));
  STRIDA_TRY(CheckPresent(context, "to"));
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "to", DType::kUnknown));
  if (type == DType::kBool || BitsOf(type) != BitsOf(x.type)) {
    return InvalidArgument("the bits of {} cannot be read as {}; use a type of the same width, or a Cast", x.type,
                           type);
  }
  return SetTensor(context, {type, x.shape, x.buffer});
}

// Before an item is added. A full list takes twice its memory anew.
template <typename T>
Status CheckRoomToGrow(const std::vector<T>& list, uint64_t item_bytes) {
  return list.size() < list.capacity() ? Status() : CheckBudget(3 * item_bytes * list.size());
}

Status RunArgWhere(Context& context) {
  const Tensor x = TensorOf(context.input(0));
  const int rank = x.shape.size();
  const int64_t count = x.count();
  std::vector<int64_t> found;
  for (int64_t i = 0; i < count; ++i) {
    if (x.type == DType::kBool) i = std::find(x.data() + i, x.data() + count, std::byte{1}) - x.data();
    if (i == count || Cast(x.type, DType::kBool, At(x, i)).bits == 0) continue;
    STRIDA_TRY(CheckRoomToGrow(found, sizeof(int64_t)));
    found.push_back(i);
  }
  STRIDA_ASSIGN(const Tensor y, Tensor::Allocate(DType::kInt64, {std::ssize(found), rank}));
  int64_t* row = y.elements<int64_t>().data();
  for (int64_t rest : found) {
    for (int a = rank - 1; a >= 0; rest /= x.shape[a--]) row[a] = rest % x.shape[a];
    row += rank;
  }
  return SetTensor(context, y);
}

// An integer that is ordered as the element is. Every NaN counts as one value, the largest, and -0 equals +0.
int64_t SortKey(DType type, Scalar element) {
  if (!IsFloat(type)) return type == DType::kUint64 ? element.bits ^ INT64_MIN : element.bits;
  if (std::isnan(element.real())) return INT64_MAX;
  return element.bits < 0 ? INT64_MIN - element.bits : element.bits;
}

// A tensor as [outer, count, inner], whose slices are those of the middle axis.
struct Slices {
  Tensor tensor;
  int64_t outer;
  int64_t count;
  int64_t inner;

  int64_t Address(int64_t slice, int64_t o) const { return (o * count + slice) * inner; }
};

// The numbers of equal slices, each group in ascending order, and the groups in that of their elements.
Result<std::vector<std::vector<int64_t>>> GroupEqual(const Slices& x) {
  constexpr int kGroupBytes = 48;  // A list, and its first element.
  const int64_t width = x.outer * x.inner;
  if (width == 0) STRIDA_TRY(CheckListLength(x.count, "indices for slices that are empty"));
  STRIDA_ASSIGN(const Tensor table, Tensor::Allocate(DType::kInt64, {x.count * width}));
  const std::span<int64_t> keys = table.elements<int64_t>();
  for (int64_t i = 0; i < std::ssize(keys); ++i) {
    keys[i] = SortKey(x.tensor.type, At(x.tensor, x.Address(i / width, i % width / x.inner) + i % x.inner));
  }
  const auto before = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(keys.subspan(a * width, width), keys.subspan(b * width, width));
  };
  STRIDA_TRY(CheckBudget(x.count * 3 * sizeof(int64_t)));  // The order, what sorting it takes, and the groups.
  std::vector<int64_t> order(x.count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  std::vector<std::vector<int64_t>> groups;
  for (const int64_t slice : order) {
    if (groups.empty() || before(groups.back()[0], slice)) {
      STRIDA_TRY(CheckRoomToGrow(groups, kGroupBytes));
      groups.emplace_back();
    }
    groups.back().push_back(slice);
  }
  return groups;
}

Status RunUnique(Context& context) {
  Tensor x = TensorOf(context.input(0));
  if (!context.Has("axis")) x.shape = {x.count()};
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.shape.size()));
  const std::span<const int64_t> sizes = x.shape;
  const Slices slices = {x, ElementCount(sizes.first(axis)), sizes[axis], ElementCount(sizes.subspan(axis + 1))};
  STRIDA_ASSIGN(std::vector<std::vector<int64_t>> groups, GroupEqual(slices));
  if (context.Int("sorted", 1) == 0) std::sort(groups.begin(), groups.end());

  const int64_t count = std::ssize(groups);
  Dims shape = x.shape;
  shape[axis] = count;
  STRIDA_ASSIGN(const Tensor y, Tensor::Allocate(x.type, shape));
  std::vector<int64_t> firsts;
  std::vector<int64_t> counts;
  std::vector<int64_t> inverse(slices.count);
  const int size = SizeOf(x.type);
  for (int64_t g = 0; g < count; ++g) {
    firsts.push_back(groups[g][0]);
    counts.push_back(std::ssize(groups[g]));
    for (const int64_t slice : groups[g]) inverse[slice] = g;
    for (int64_t o = 0; o < slices.outer && slices.inner > 0; ++o) {
      std::copy_n(x.data() + slices.Address(firsts[g], o) * size, slices.inner * size,
                  y.data() + (o * count + g) * slices.inner * size);
    }
  }
  STRIDA_TRY(SetIntegers(context, {count}, firsts, 1));
  STRIDA_TRY(SetIntegers(context, {slices.count}, inverse, 2));
  STRIDA_TRY(SetIntegers(context, {count}, counts, 3));
  return SetTensor(context, y);
}

// By Gaussian elimination, with the largest pivot of each column.
Result<double> Determinant(std::span<double> matrix, int64_t n, const Environment& environment) {
  constexpr int64_t kQuickSize = 64;
  double product = 1;
  for (int64_t k = 0; k < n; ++k) {
    if (n - k > kQuickSize) STRIDA_TRY(environment.CheckInterrupt());
    int64_t best = k;
    for (int64_t r = k + 1; r < n; ++r) {
      if (!(std::abs(matrix[r * n + k]) <= std::abs(matrix[best * n + k]))) best = r;
    }
    double* const pivot = &matrix[k * n];
    if (best != k) std::swap_ranges(pivot, pivot + n, &matrix[best * n]);
    product *= best != k ? -pivot[k] : pivot[k];
    for (int64_t r = k + 1; r < n && pivot[k] != 0; ++r) {
      const double factor = matrix[r * n + k] / pivot[k];
      for (int64_t c = k + 1; c < n; ++c) matrix[r * n + c] -= factor * pivot[c];
    }
  }
  return product;
}

Status RunDet(Context& context) {
  const Value input = context.input(0);
  STRIDA_TRY(CheckType(input, Types::kFloat));
  STRIDA_TRY(CheckMinRank(input, 2));
  if (input.dim(-1) != input.dim(-2)) return InvalidArgument("the matrices of {} must be square", input);
  const Tensor x = TensorOf(input);
  const int64_t n = x.shape.back();
  STRIDA_ASSIGN(const Tensor y, Tensor::Allocate(x.type, Pin(SubShape(input.shape(), 0, input.rank() - 2))));
  STRIDA_ASSIGN(const Tensor copy, Tensor::Allocate(DType::kFloat64, {y.count() > 0 ? n * n : 0}));
  const std::span<double> matrix = copy.elements<double>();
  for (int64_t m = 0; m < y.count(); ++m) {
    for (int64_t i = 0; i < n * n; ++i) matrix[i] = At(x, m * n * n + i).real();
    STRIDA_ASSIGN(const double determinant, Determinant(matrix, n, context.environment()));
    Store(y.type, y.data() + m * SizeOf(y.type), Scalar::Of(y.type, determinant));
  }
  return SetTensor(context, y);
}

// From 0 to below 1. The standard library's distributions differ from one system to the next.
float Share(std::mt19937_64& generator) { return static_cast<float>(generator() >> 40) * 0x1p-24F; }

// With a seed, each session draws the same series of tensors.
template <typename Draw>
Status SetRandom(Context& context, Draw draw) {
  STRIDA_ASSIGN(const Shape shape, ReadList(context, 0, "shape"));
  STRIDA_ASSIGN(const Tensor y, Tensor::Allocate(DType::kFloat32, Pin(shape)));
  const uint64_t seed =
      context.Has("seed") ? std::bit_cast<uint32_t>(context.Float("seed", 0)) : std::random_device()();
  std::mt19937_64 generator((seed << 32) + context.environment().EarlierCalls());
  for (float& element : y.elements<float>()) element = draw(generator);
  return SetTensor(context, y);
}

Status RunRandomUniform(Context& context) {
  const float low = context.Float("low", 0);
  const float high = context.Float("high", 1);
  if (!(low <= high)) return InvalidArgument("'low' is {}, which is above 'high', {}", low, high);
  const float last = std::nextafter(high, low);
  return SetRandom(context, [=](std::mt19937_64& generator) {
    const float share = Share(generator);
    return std::clamp(low * (1 - share) + high * share, low, last);
  });
}

Status RunRandomNormal(Context& context) {
  const float mean = context.Float("mean", 0);
  const float scale = context.Float("scale", 1);
  return SetRandom(context, [=](std::mt19937_64& generator) {  // By Box and Muller's method.
    const float radius = std::sqrt(-2 * std::log(1 - Share(generator)));
    return mean + scale * radius * std::cos(2 * std::numbers::pi_v<float> * Share(generator));
  });
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::BitCast, .lower = RunBitCast, .on_host = true},
    {.op = Op::ArgWhere, .lower = RunArgWhere, .on_host = true},
    {.op = Op::Unique, .lower = RunUnique, .max_outputs = 4, .on_host = true},
    {.op = Op::Det, .lower = RunDet, .on_host = true},
    {.op = Op::RandomUniform, .lower = RunRandomUniform, .on_host = true},
    {.op = Op::RandomNormal, .lower = RunRandomNormal, .on_host = true},
};

}  // namespace

Tensor TensorOf(Value x) { return {x.type(), Pin(x.shape()), x->constant}; }

Status SetTensor(Context& context, const Tensor& tensor, int output) {
  return context.SetOutput(context.program().AddConstant(tensor), output);
}

Status SetIntegers(Context& context, const Dims& shape, std::span<const int64_t> elements, int output) {
  STRIDA_ASSIGN(const Tensor tensor, Tensor::Copy(DType::kInt64, shape, elements.data()));
  return SetTensor(context, tensor, output);
}

std::span<const GeometryComputer> HostComputers() { return Kept<kComputers>(); }

}  // namespace strida
