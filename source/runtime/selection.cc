#include "runtime/selection.h"

#include <numeric>

#include "geometry/checks.h"

namespace strida {

Status Selection::Locate(const RuntimeArray& array, const RuntimeTensor* input, Memory& memory) {
  reach = array.size();
  // A plan's guards are checked last, so nothing can be trusted here.
  if (span) {
    const int64_t begin = span->begin.Now();
    const int64_t end = span->end.Now();
    positions.resize(begin >= 0 && begin < end && end <= array.size() ? end - begin : 0);
    std::iota(positions.begin(), positions.end(), begin);
    return {};
  }
  positions.clear();
  for (const Extent index : indices.known) positions.push_back(index.Now());
  if (input != nullptr) {
    const size_t size = SizeOf(input->type);
    STRIDA_TRY(CheckBudget(input->layout.count() * (size + sizeof(int64_t))));
    downloaded.resize(input->layout.count() * size);
    STRIDA_TRY(memory.Download(*input, downloaded.data()));
    for (size_t at = 0; at < downloaded.size(); at += size)
      positions.push_back(Load(input->type, &downloaded[at]).bits);
  }
  for (int64_t& position : positions) {
    STRIDA_ASSIGN(const Extent found, ToPosition(position, array.size(), access));
    position = found.Now();
    reach = std::max(reach, position + 1);
  }
  return {};
}

Status Selection::Measure(const RuntimeArray& array) {
  const RuntimeTensor& head = array[positions[0]];
  if (head.type == DType::kUnknown) return UnsetSlot(positions[0]);
  const Dims& first = head.layout.sizes;
  STRIDA_ASSIGN(place, NormalizeAxis(axis, first.size() + (new_axis ? 1 : 0)));
  Extent length = 0;
  for (const int64_t position : positions) {
    const RuntimeTensor& element = array[position];
    if (element.type == DType::kUnknown) return UnsetSlot(position);
    const Dims& sizes = element.layout.sizes;
    bool fits = sizes.size() == first.size();
    for (int a = 0; fits && a < sizes.size(); ++a) fits = sizes[a] == first[a] || (a == place && !new_axis);
    if (!fits) {
      return InvalidArgument("elements of shapes {} and {} cannot be joined on {}axis {}; they must agree on {}", first,
                             sizes, new_axis ? "the new " : "", place, new_axis ? "every axis" : "the others");
    }
    if (!new_axis) length += sizes[place];
  }
  joined.type = head.type;
  joined.layout.sizes = first;
  if (new_axis) joined.layout.sizes.Insert(place, 0);
  joined.layout.sizes[place] = new_axis ? std::ssize(positions) : length.Now();
  return {};
}

bool Selection::LineUp(const RuntimeArray& array) {
  const RuntimeTensor& head = array[positions[0]];
  if (!head.block) return false;
  Layout& whole = joined.layout;
  whole.offset = head.layout.offset;
  whole.strides = head.layout.strides;
  if (new_axis) whole.strides.Insert(place, 0);
  if (positions.size() > 1 && (new_axis || head.layout.sizes[place] == 1)) {
    whole.strides[place] = array[positions[1]].layout.offset - whole.offset;
  }

  int64_t offset = whole.offset;
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    // Other orders would give a new stride, and so a new plan, for each list of indices.
    if (positions[i] != positions[0] + i) return false;
    const RuntimeTensor& element = array[positions[i]];
    const Layout& layout = element.layout;
    if (!element.block || &*element.block != &*head.block || layout.offset != offset) return false;
    for (int a = 0; a < layout.rank(); ++a) {
      if (layout.sizes[a] > 1 && layout.strides[a] != whole.strides[new_axis && a >= place ? a + 1 : a]) return false;
    }
    offset += whole.strides[place] * (new_axis ? 1 : layout.sizes[place]);
  }
  joined.block = head.block;
  return true;
}

}  // namespace strida
