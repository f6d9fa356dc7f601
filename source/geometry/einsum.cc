// Einsum, as diagonals, sums and matrix products, taking the operands from left to right.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// A label for each axis. Letters stand for themselves, and an ellipsis for the bytes ..., 2, 1.
using Labels = std::string;

struct Factor {
  Value value;
  Labels labels;
};

constexpr std::string_view kEllipsis = "...";

bool Has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }
bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// The labels that are among `others`, or else those that are not.
Labels Filter(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](char label) { return Has(others, label) != among; });
  return labels;
}

Result<Labels> ParseTerm(std::string_view term, int unnamed) {
  Labels labels(term);
  const size_t at = labels.find(kEllipsis);
  if (at != Labels::npos) labels.erase(at, kEllipsis.size());
  if (!std::all_of(labels.begin(), labels.end(), IsLetter)) {
    return InvalidArgument("the term '{}' may hold only letters and one ellipsis", term);
  }
  for (int i = 1; at != Labels::npos && i <= unnamed; ++i) labels.insert(at, 1, static_cast<char>(i));
  return labels;
}

Result<std::vector<Factor>> ParseInputs(Context& context, std::string_view terms) {
  const int64_t count = std::count(terms.begin(), terms.end(), ',') + 1;
  if (count != context.input_count()) {
    return InvalidArgument("the equation has {} terms for {} inputs", count, context.input_count());
  }
  std::vector<Factor> factors;
  for (int i = 0; i < count; ++i) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const Value x = context.input(i);
    STRIDA_TRY(CheckSameType({context.input(0), x}));
    STRIDA_ASSIGN(Labels labels, ParseTerm(term, x.rank() - std::count_if(term.begin(), term.end(), IsLetter)));
    if (std::ssize(labels) != x.rank()) return InvalidArgument("the term '{}' does not name each axis of {}", term, x);
    factors.push_back({Widen(x), std::move(labels)});
  }
  return factors;
}

// `arrow` is the rest of the equation from "->" on. Without it, the letters that appear once remain.
Result<Labels> ParseOutput(std::string_view arrow, std::span<const Factor> factors) {
  Labels all;
  for (const Factor& factor : factors) all += factor.labels;
  int unnamed = 0;
  while (Has(all, static_cast<char>(unnamed + 1))) ++unnamed;
  std::string implied(kEllipsis);
  for (char label = 'A'; label <= 'z'; ++label) {
    if (std::count(all.begin(), all.end(), label) == 1) implied += label;
  }
  STRIDA_ASSIGN(const Labels labels, ParseTerm(arrow.empty() ? implied : arrow.substr(2), unnamed));
  for (const char label : labels) {
    if (!Has(all, label) || std::count(labels.begin(), labels.end(), label) > 1) {
      return InvalidArgument("the output's '{}' must be in an input, and in the output only once", Labels(1, label));
    }
  }
  return labels;
}

// Axes with one label become one, whose stride is the sum of theirs.
Result<Factor> TakeDiagonals(Factor factor) {
  View view = factor.value.view();
  for (int a = view.rank() - 1; a > 0; --a) {
    const auto first = static_cast<int>(factor.labels.find(factor.labels[a]));
    if (first == a) continue;
    if (view.sizes[first] != view.sizes[a]) {
      return InvalidArgument("axes {} and {} of {} share a label, but differ in size", first, a, factor.value);
    }
    view.strides[first] += view.strides[a];
    view = view.WithoutAxis(a);
    factor.labels.erase(a, 1);
  }
  return Factor{ViewOf(factor.value, view), factor.labels};
}

Factor SumAllBut(const Factor& factor, const Labels& kept) {
  Axes axes;
  for (int a = 0; a < factor.value.rank(); ++a) {
    if (!Has(kept, factor.labels[a])) axes.push_back(a);
  }
  return {Squeeze(Fold(Reduce::kSum, factor.value, axes), axes), Filter(factor.labels, kept, true)};
}

// Its axes in the order of `labels`, with size 1 for those that it lacks.
Value Arrange(const Factor& factor, const Labels& labels) {
  const View own = factor.value.view();
  View view;
  for (const char label : labels) {
    const auto a = static_cast<int>(factor.labels.find(label));
    view = a < 0 ? view.WithAxis(view.rank(), 1) : view.WithAxis(view.rank(), own.sizes[a], own.strides[a]);
  }
  return ViewOf(factor.value, view);
}

// The product of two factors, summed over all labels but those that are `needed` later.
Result<Factor> Contract(Factor a, Factor b, const Labels& needed) {
  a = SumAllBut(a, needed + b.labels);
  b = SumAllBut(b, needed + a.labels);
  const Labels shared = Filter(a.labels, b.labels, true);
  const Labels batch = Filter(shared, needed, true);
  const Labels inner = Filter(shared, needed, false);
  const Labels rows = Filter(a.labels, shared, false);
  const Labels columns = Filter(b.labels, shared, false);
  const Labels labels = batch + rows + columns;
  if (inner.empty()) {
    const Value left = Arrange(a, labels);
    const Value right = Arrange(b, labels);
    STRIDA_TRY(CheckBroadcast({left, right}));
    return Factor{Apply(MapOp::kMul, left, right), labels};
  }

  const auto sizes = [](const Factor& factor, const Labels& chosen) {
    Shape shape;
    for (const char label : chosen) shape.push_back(factor.value.dim(static_cast<int>(factor.labels.find(label))));
    return shape;
  };
  STRIDA_ASSIGN(const Shape depth, BroadcastShapes(sizes(a, inner), sizes(b, inner)));
  const Shape left = Joined(Joined(sizes(a, batch), sizes(a, rows)), depth);
  const Shape right = Joined(Joined(sizes(b, batch), depth), sizes(b, columns));
  STRIDA_TRY(CheckShape(left));
  STRIDA_TRY(CheckShape(right));
  const Value first = Reshape(Broadcast(Arrange(a, batch + rows + inner), left),
                              Joined(sizes(a, batch), {ElementCount(sizes(a, rows)), ElementCount(depth)}));
  const Value second = Reshape(Broadcast(Arrange(b, batch + inner + columns), right),
                               Joined(sizes(b, batch), {ElementCount(depth), ElementCount(sizes(b, columns))}));
  STRIDA_ASSIGN(const Value y, Multiply(first, second));
  const Shape shape = Joined(Joined(SubShape(y.shape(), 0, y.rank() - 2), sizes(a, rows)), sizes(b, columns));
  STRIDA_TRY(CheckShape(shape));
  return Factor{Reshape(y, shape), labels};
}

Status LowerEinsum(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Types::kNumber));
  STRIDA_TRY(CheckPresent(context, "equation"));
  std::string equation = context.String("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = std::min(equation.find("->"), equation.size());
  STRIDA_ASSIGN(std::vector<Factor> factors, ParseInputs(context, equation.substr(0, arrow)));
  STRIDA_ASSIGN(const Labels output, ParseOutput(equation.substr(arrow), factors));
  for (Factor& factor : factors) {
    STRIDA_ASSIGN(factor, TakeDiagonals(factor));
  }

  std::vector<Labels> needed(factors.size(), output);  // After each factor.
  for (size_t i = factors.size() - 1; i > 0; --i)
    needed[i - 1] = needed[i] + Filter(factors[i].labels, needed[i], false);
  Factor result = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) {
    STRIDA_ASSIGN(result, Contract(result, factors[i], needed[i]));
  }
  return context.SetOutput(Cast(Arrange(SumAllBut(result, output), output), context.input(0).type()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Einsum, .lower = LowerEinsum, .max_inputs = kAnyCount},
};

}  // namespace

std::span<const GeometryComputer> EinsumComputers() { return Kept<kComputers>(); }

}  // namespace strida
