#include "commands/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/terminal.h"
#include "data/array.h"
#include "session/ports.h"

namespace strida::cli {
namespace {

constexpr size_t kMostFloatsInFull = 32;
constexpr size_t kMostIntegersInFull = 256;  // Labels and tokens mean little in part.
constexpr size_t kTopValues = 5;
constexpr size_t kMostShown = 8;  // Of leading values, rows of scores, or elements of a sequence.

// As nested lists, from the element `next` on.
std::string FormatInFull(const TensorView& tensor, size_t axis, size_t& next) {
  if (axis == tensor.shape().size()) return FormatElement(tensor, next++);
  std::vector<std::string> items(tensor.shape()[axis]);
  for (std::string& item : items) item = FormatInFull(tensor, axis + 1, next);
  return Format("[{}]", Join(items));
}

void PrintRange(const TensorView& tensor) {
  const size_t count = tensor.count();
  size_t least = 0;
  size_t greatest = 0;
  size_t finite = 0;
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const double value = ElementAt(tensor, i);
    if (!std::isfinite(value)) continue;
    if (finite++ == 0) least = greatest = i;
    if (value < ElementAt(tensor, least)) least = i;
    if (value > ElementAt(tensor, greatest)) greatest = i;
    sum += value;
  }
  if (finite > 0) {
    Print("  min {}, max {}, mean {:.6g}", FormatElement(tensor, least), FormatElement(tensor, greatest),
          sum / static_cast<double>(finite));
  }
  if (finite < count) Print("  {} of {} values are NaN or infinite", count - finite, count);
}

void PrintTop(const TensorView& tensor, size_t first, size_t length) {
  std::vector<size_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  const auto score = [&](size_t i) { return std::fmax(ElementAt(tensor, first + i), -INFINITY); };  // NaN goes last.
  std::partial_sort(order.begin(), order.begin() + kTopValues, order.end(),
                    [&](size_t a, size_t b) { return score(a) != score(b) ? score(a) > score(b) : a < b; });
  std::vector<std::string> items;
  for (const size_t i : std::span(order).first(kTopValues)) {
    items.push_back(Format("[{}] {}", i, FormatElement(tensor, first + i)));
  }
  Print("  top: {}", Join(items));
}

// The length of the rows if there are a few long ones, as in [batch, classes] or [1, classes, 1, 1]; else 0.
size_t ScoreRowLength(const TensorView& tensor) {
  Shape sizes(tensor.shape().begin(), tensor.shape().end());
  std::erase(sizes, 1);
  const auto length = static_cast<size_t>(sizes.back());
  const bool fits = sizes.size() <= 2 && length > kTopValues && tensor.count() / length <= kMostShown;
  return fits && IsFloat(tensor.dtype()) ? length : 0;
}

void PrintTensor(std::string_view name, const TensorView& tensor) {
  const size_t count = tensor.count();
  if (count <= (IsFloat(tensor.dtype()) ? kMostFloatsInFull : kMostIntegersInFull)) {
    size_t next = 0;
    Print("{}: {} = {}", name, Describe(tensor), count == 0 ? "[]" : FormatInFull(tensor, 0, next));
    return;
  }
  Print("{}: {}", name, Describe(tensor));
  PrintRange(tensor);
  if (const size_t length = ScoreRowLength(tensor); length > 0) {
    for (size_t first = 0; first < count; first += length) PrintTop(tensor, first, length);
    return;
  }
  std::vector<std::string> items(kMostShown);
  for (size_t i = 0; i < items.size(); ++i) items[i] = FormatElement(tensor, i);
  Print("  starts: {}, ...", Join(items));
}

}  // namespace

void PrintSummary(std::string_view name, const Value& value) {
  if (value.is_absent()) return Print("{}: absent", name);
  if (!value.is_sequence()) return PrintTensor(name, value.tensor());
  Print("{}: a sequence of {}", name, Counted(static_cast<int64_t>(value.size()), "tensor"));
  for (size_t i = 0; i < std::min(value.size(), kMostShown); ++i) PrintTensor(ElementName(name, i), value.tensor(i));
  if (value.size() > kMostShown) Print("... and {} more", value.size() - kMostShown);
}

}  // namespace strida::cli
