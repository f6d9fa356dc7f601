#pragma once

#include <optional>
#include <vector>

#include "runtime/array.h"

namespace strida {

// Elements of a run-time array that a plan joins or scatters to. Which they are is worked out for each run, in linear
// time, so it is no guard.
struct Selection {
  // Finds the positions. `input` is the tensor that `indices` names, if it names one.
  Status Locate(const RuntimeArray& array, const RuntimeTensor* input, Memory& memory);
  // Gives `joined` its type and sizes.
  Status Measure(const RuntimeArray& array);
  // After Measure. If neighbouring elements lie at even distances in one block, this makes `joined` a view of it.
  bool LineUp(const RuntimeArray& array);

  ArrayIndices indices;
  std::optional<ArraySpan> span;  // Instead of the indices.
  Access access = Access::kExisting;
  int64_t axis = 0;  // Of a join. It may be negative.
  bool new_axis = true;
  Value result;  // Of a join that is a raster at the start of the plan.

  // Of this run.
  std::vector<int64_t> positions;
  int64_t reach = 0;  // The size of an array that has all those positions.
  int place = 0;      // The axis, counted from the front.
  RuntimeTensor joined;
  std::vector<std::byte> downloaded;
};

}  // namespace strida
