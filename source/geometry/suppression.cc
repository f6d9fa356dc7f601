// NonMaxSuppression, on the host.

#include <algorithm>
#include <array>
#include <cmath>

#include "geometry/checks.h"
#include "geometry/host.h"
#include "geometry/registry.h"

namespace strida {
namespace {

enum Input { kBoxes, kScores, kMaxKept, kOverlap, kMinScore };

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  static Box Of(const float* numbers, bool centred) {
    const auto [a, b, c, d] = std::array{numbers[0], numbers[1], numbers[2], numbers[3]};
    if (centred) return {b - d / 2, a - c / 2, b + d / 2, a + c / 2};
    return {std::min(a, c), std::min(b, d), std::max(a, c), std::max(b, d)};
  }
  float area() const { return (bottom - top) * (right - left); }
};

// Whether the intersection is more than `share` of the union.
bool Overlap(const Box& a, const Box& b, float share) {
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  if (std::min(height, width) <= 0) return false;
  return height * width / (a.area() + b.area() - height * width) > share;
}

struct Rule {
  bool centred;
  int64_t max_kept;
  float overlap;
  std::optional<float> min_score;
};

// The boxes of one class that stay, best first. A heap spares sorting those that are never reached.
Result<std::vector<int64_t>> Suppress(const float* boxes, std::span<const float> scores, const Rule& rule,
                                      const Environment& environment) {
  constexpr size_t kBoxesForEachCheck = 256;
  STRIDA_TRY(CheckBudget(scores.size() * sizeof(std::pair<float, int64_t>)));
  std::vector<std::pair<float, int64_t>> heap;  // With negated indices, so that the first of equals is the best.
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (rule.min_score ? scores[i] > *rule.min_score : !std::isnan(scores[i])) heap.emplace_back(scores[i], -i);
  }
  std::make_heap(heap.begin(), heap.end());
  std::vector<int64_t> indices;
  std::vector<Box> kept;
  for (; !heap.empty() && std::ssize(kept) < rule.max_kept; heap.pop_back()) {
    if (heap.size() % kBoxesForEachCheck == 0) STRIDA_TRY(environment.CheckInterrupt());
    std::pop_heap(heap.begin(), heap.end());
    const int64_t index = -heap.back().second;
    const Box box = Box::Of(boxes + 4 * index, rule.centred);
    if (std::ranges::any_of(kept, [&](const Box& better) { return Overlap(box, better, rule.overlap); })) continue;
    kept.push_back(box);
    indices.push_back(index);
  }
  return indices;
}

// An input that is left out or empty has no number.
Result<std::optional<double>> ReadNumber(Context& context, Input input, std::string_view what) {
  const Value x = context.input(input);
  if (!IsGiven(x)) return std::optional<double>();
  STRIDA_TRY(CheckSingle(x, what));
  STRIDA_ASSIGN(const std::vector<double> numbers, context.ReadReals(x));
  return std::optional(numbers[0]);
}

Result<Rule> ReadRule(Context& context) {
  STRIDA_ASSIGN(const auto max_kept, ReadNumber(context, kMaxKept, "max_output_boxes_per_class"));
  STRIDA_ASSIGN(const auto overlap, ReadNumber(context, kOverlap, "iou_threshold"));
  STRIDA_ASSIGN(const auto min_score, ReadNumber(context, kMinScore, "score_threshold"));
  const Rule rule = {.centred = context.Int("center_point_box", 0) != 0,
                     .max_kept = Scalar::Of(DType::kInt64, max_kept.value_or(0)).bits,
                     .overlap = static_cast<float>(overlap.value_or(0)),
                     .min_score = min_score};
  if (rule.overlap >= 0 && rule.overlap <= 1) return rule;
  return InvalidArgument("'iou_threshold' is {}, but must be from 0 to 1", rule.overlap);
}

Status RunSuppression(Context& context) {
  const Value boxes = context.input(kBoxes);
  const Value scores = context.input(kScores);
  STRIDA_TRY(CheckSameType({boxes, scores}));
  if (boxes.type() != DType::kFloat32)
    return InvalidArgument("expected float32 elements, but got {}; cast it first", boxes);
  STRIDA_TRY(CheckRank(scores, 3, "scores"));
  STRIDA_TRY(CheckHasShape(boxes, {scores.dim(0), scores.dim(2), 4}, "boxes"));
  STRIDA_ASSIGN(const Rule rule, ReadRule(context));
  if (IsEmpty(scores.shape())) return SetIntegers(context, {0, 3}, {});

  const float* corners = TensorOf(boxes).elements<const float>().data();
  const std::span<const float> all = TensorOf(scores).elements<const float>();
  const int64_t classes = scores.dim(1).Pin();
  const int64_t count = scores.dim(2).Pin();
  std::vector<int64_t> rows;
  for (int64_t line = 0; line < scores.dim(0) * classes; ++line) {
    const int64_t item = line / classes;
    STRIDA_ASSIGN(const std::vector<int64_t> kept,
                  Suppress(corners + item * count * 4, all.subspan(line * count, count), rule, context.environment()));
    for (const int64_t box : kept) rows.insert(rows.end(), {item, line % classes, box});
  }
  return SetIntegers(context, {std::ssize(rows) / 3, 3}, rows);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::NonMaxSuppression, .lower = RunSuppression, .min_inputs = 2, .max_inputs = 5, .on_host = true},
};

}  // namespace

std::span<const GeometryComputer> SuppressionComputers() { return Kept<kComputers>(); }

}  // namespace strida
