// Reductions. A long one is folded in parts, which further passes fold in turn.

#include <cstdlib>

#include "gpu/kernels.h"
#include "gpu/pieces.h"

namespace strida::gpu {
namespace {

// With fewer lanes than this, a reduction is spread over more. It is the same on every device.
constexpr int64_t kFewLanes = 8192;
// The terms for one lane, while lanes are few and at any time.
constexpr int64_t kFewTerms = 64;
constexpr int64_t kMostTerms = 1024;
// Neighbouring lanes read runs of at least this many elements, where the tensor has them.
constexpr int kRun = 16;

// Term t of result r is at the sum of row r of the first and row t of the second.
struct Terms {
  Sheet results;
  Layout terms;

  bool IsContiguous() const {
    const auto inner = [](const Layout& layout) {
      return layout.count() == 1 ? INT64_MAX
                                 : std::abs(Walker(std::array{&layout}, Walker::Order::kIndex).inner_stride(0));
    };
    return inner(terms) <= inner(results.rows);
  }
};

void ChooseTeam(const Terms& x, int lanes, ReduceParams& params) {
  const int64_t results = x.results.rows.count();
  const bool contiguous = x.IsContiguous();
  const int most = contiguous ? lanes : lanes / LanesFor(results, std::min(kRun, lanes));
  const auto wants_more = [&](int team) {
    return (contiguous && team < kRun ? results * team < INT32_MAX / 4 : results * team < kFewLanes) &&
           4 * team < params.terms;
  };
  for (params.team = 1; params.team < most && wants_more(params.team);) params.team *= 2;
  params.team_step = contiguous ? 1 : lanes / params.team;
  params.part_terms = params.team * static_cast<int>(results * params.team < kFewLanes ? kFewTerms : kMostTerms);
  params.parts = static_cast<int>(CeilDiv(params.terms, params.part_terms));
}

// What a fold needs to know of the whole, of which its terms may be one piece.
struct Whole {
  int64_t first_term = 0;  // The position of the piece's.
  int64_t mean_of = 0;
};

// A y of unknown type takes each result as a part.
void EncodeFold(Encoder& encoder, const Sheet& y, Terms x, const Terms* factor, ReduceParams params, Whole whole = {}) {
  const int64_t results = y.rows.count();
  params.results = MakeDivisor(results);
  Sheet parts;
  for (;; factor = nullptr, params.reads_parts = 1) {
    params.terms = static_cast<int>(x.terms.count());
    ChooseTeam(x, encoder.limits().lanes, params);
    // Each pass leaves at most half as many as the one before, and puts them after those.
    if (params.parts > 1 && parts.rows.rank() == 0) {
      parts.buffer = encoder.Scratch(Context::kPartialResults, 2 * results * params.parts * kVectorBytes);
    }
    parts.rows = {parts.rows.offset, {results}, {params.parts}};
    const Sheet& output = params.parts > 1 ? parts : y;
    Launch launch(encoder, output.buffer);
    launch.Bind(1, x.results.buffer);
    launch.Append({static_cast<uint>(whole.first_term), static_cast<uint>(whole.mean_of >> 32)});
    params.mean_of = static_cast<int>(whole.mean_of);
    params.y = launch.Describe(output);
    if (output.type == DType::kUnknown) params.y.type = 0;
    params.x = launch.Describe(x.results);
    params.x_terms = launch.Describe({.rows = x.terms});
    params.factor = params.factor_terms = {};
    if (factor != nullptr) {
      launch.Bind(2, factor->results.buffer);
      params.factor = launch.Describe(factor->results);
      params.factor_terms = launch.Describe({.rows = factor->terms});
    }
    launch.Run(encoder.Find("reduce"), params, results * params.parts * params.team,
               results * params.terms * 2 * kMoveWork);
    if (params.parts == 1) return;
    x = {{parts.buffer, x.results.type, parts.rows}, {0, {params.parts}, {1}}};
    parts.rows.offset += results * params.parts;
  }
}

// For one result with too many terms. Each piece of them leaves a part, and a last fold takes those.
void EncodeLongFold(Encoder& encoder, const Sheet& y, const Terms& x, ReduceParams params, Whole whole) {
  const Pieces pieces(x.terms.sizes, encoder.max_positions());
  const Buffer* parts = encoder.Scratch(Context::kFurtherResults, pieces.count() * kVectorBytes);
  for (int64_t i = 0; i < pieces.count() && encoder.status().ok(); ++i) {
    const Terms piece{x.results, pieces.Cut(x.terms, i)};
    EncodeFold(encoder, {.buffer = parts, .rows = {.offset = i}}, piece, nullptr, params, whole);
    // Only a search needs positions. In any other fold they could grow to look like the lack of a term.
    if (params.gives_position != 0) whole.first_term += piece.terms.count();
  }
  params.reads_parts = 1;
  EncodeFold(encoder, y, {{parts, x.results.type}, {0, {pieces.count()}, {1}}}, nullptr, params, whole);
}

// The axes of x that pass a test, from the outermost in memory to the innermost.
template <typename Test>
Axes AxesInMemoryOrder(const Layout& x, const Test& test) {
  Axes axes;
  for (int a = 0; a < x.rank(); ++a) {
    if (test(a)) axes.push_back(a);
  }
  std::sort(axes.begin(), axes.end(),
            [&](int a, int b) { return std::pair(std::abs(x.strides[a]), b) > std::pair(std::abs(x.strides[b]), a); });
  return axes;
}

}  // namespace

void Encode(Encoder& encoder, const Step& step, const Reduce& reduce) {
  const Placed x = encoder.Place(step.inputs[0]);
  const Placed y = encoder.Place(step.outputs[0]);
  const Axes kept = AxesInMemoryOrder(x.layout, [&](int a) { return y.layout.sizes[a] != 1; });
  const ReduceParams params{.op = static_cast<int>(OpOf(reduce.kind)),
                            .gives_position = reduce.kind == Reduce::kArgMax || reduce.kind == Reduce::kArgMin ? 1 : 0};
  // Repeats change no extreme. Without them, the position of any term fits in a word.
  const bool skips_repeats = params.op == kOpMax || params.op == kOpMin;
  Layout terms = Permuted(x.layout, AxesInMemoryOrder(x.layout, [&](int a) {
                            return y.layout.sizes[a] == 1 && !(skips_repeats && x.layout.strides[a] == 0);
                          }));
  terms.offset = 0;
  const Whole whole{.mean_of = reduce.kind == Reduce::kMean ? terms.count() : 0};
  const Sheet from{x.buffer, x.type, Permuted(x.layout, kept)};
  const Sheet to{y.buffer, y.type, Permuted(y.layout, kept)};

  encoder.Name("reduce");
  const Pieces pieces(to.rows.sizes, encoder.max_positions() / terms.count());
  for (int64_t i = 0; i < pieces.count(); ++i) {
    if (terms.count() > encoder.max_positions()) {
      EncodeLongFold(encoder, pieces.Cut(to, i), {pieces.Cut(from, i), terms}, params, whole);
    } else {
      EncodeFold(encoder, pieces.Cut(to, i), {pieces.Cut(from, i), terms}, nullptr, params, whole);
    }
  }
}

void EncodeSumsOfProducts(Encoder& encoder, const Step& step) {
  const Sheet y = ByElement(encoder.Place(step.outputs[0]));
  // The factor's axis for the depth gives way to the other factor's own, along which it repeats.
  const auto terms_of = [&](const Operand& operand, int depth_axis) {
    Terms terms{ByElement(encoder.Place(operand))};
    Layout& rows = terms.results.rows;
    terms.terms = {0, {rows.sizes[depth_axis]}, {std::exchange(rows.strides[depth_axis], 0)}};
    rows.sizes = y.rows.sizes;
    return terms;
  };
  const Terms b = terms_of(step.inputs[1], y.rows.rank() - 2);
  encoder.Name("sums of products");
  EncodeFold(encoder, y, terms_of(step.inputs[0], y.rows.rank() - 1), &b, {.op = kOpAdd});
}

}  // namespace strida::gpu
