#pragma once

#include <array>
#include <optional>

#include "geometry/context.h"

// What the operators of attention share: two products and a softmax, which the planner joins again for a backend that
// has the primitive.
namespace strida {

// Each is [batch, heads, length, size]. Neighbouring heads of the queries may share one of the keys and values.
struct Heads {
  Value queries;
  Value keys;
  Value values;
};

// It gives the shape of the scores, [batch, heads, queries, keys].
Result<Shape> CheckHeads(const Heads& heads);

// Puts the keys and the values behind those of the past, unless both of those are absent.
Result<Heads> WithPast(Context& context, Heads heads, Value past_keys, Value past_values);

// The keys that a query sees. Key j has position j, and query i has position first + i.
struct Sight {
  Extent first;
  Value firsts;         // int64 [batch]. If present, it replaces `first`.
  Value counts;         // int64 [batch]. If present, the later keys are padding.
  int64_t behind = -1;  // How far from its own position a query sees. Negative is no limit.
  int64_t ahead = -1;
};

struct Scoring {
  bool in_float64 = false;
  std::optional<float> scale;  // By default, 1 / sqrt(size).
  float cap = 0;               // If positive, the scaled scores are squeezed between -cap and cap.
  // It broadcasts to the scores. Numbers are added to them, and bool tells which to keep.
  Value mask;
  bool mask_may_hide_all = false;  // Whether to look for queries that the mask leaves with no key.
  Sight sight;
  Value sinks;  // [heads]: the score of one more key, whose value is zero.
};

struct Attended {
  enum Stage { kScaled, kCapped, kMasked, kWeights };

  Value output;  // [batch, heads, queries, size of the values]. A query with no key gives zeros.
  std::array<Value, 4> stages;

  // As [batch, heads, queries, keys].
  Value Scores(Stage stage) const;
};

// The heads and the mask must have been checked.
Result<Attended> Attend(const Heads& heads, const Scoring& scoring);

}  // namespace strida
