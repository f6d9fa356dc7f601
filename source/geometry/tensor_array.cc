#include "geometry/tensor_array.h"

#include <algorithm>

#include "geometry/views.h"

namespace strida {
namespace {

// Elements [begin, end) of a span or of a run.
TensorArray::Piece Part(const TensorArray::Piece& piece, Extent begin, Extent end) {
  const auto* span = std::get_if<ArraySpan>(&piece);
  if (span == nullptr) return UnsetRun{end - begin};
  return ArraySpan{.array = span->array, .begin = span->begin + begin, .end = span->begin + end};
}

}  // namespace

bool ElementType::IsComplete() const {
  return type != DType::kUnknown && shape && std::find(shape->begin(), shape->end(), -1) == shape->end();
}

Result<Extent> ToPosition(Extent index, Extent size, Access access) {
  const Extent limit = size + (access == Access::kGrow ? kMaxNewSlots : access == Access::kInsert ? 1 : 0);
  const Extent position = index < 0 ? index + size : index;
  if (position >= 0 && position < limit) return position;
  if (limit == 0) return InvalidArgument("position {} is out of range, as the sequence is empty", index);
  return InvalidArgument("position {} is out of range for a sequence of {} elements; use one in [{}, {}]", index, size,
                         -size, limit - 1);
}

Status UnsetSlot(Extent position) {
  return InvalidArgument("slot {} is unset and its shape is not known; write to it, or give a full element_shape",
                         position);
}

Extent TensorArray::CountOf(const Piece& piece) {
  if (const auto* span = std::get_if<ArraySpan>(&piece)) return span->size();
  if (const auto* run = std::get_if<UnsetRun>(&piece)) return run->count;
  return 1;
}

TensorArray::TensorArray(ElementType element, const ArraySpan& span)
    : element_(std::move(element)), size_(span.size()), has_spans_(true) {
  pieces_->emplace_back(span);
}

const ArraySpan* TensorArray::FirstSpan() const {
  if (!has_spans_) return nullptr;
  for (const Piece& piece : pieces()) {
    if (const auto* span = std::get_if<ArraySpan>(&piece)) return span;
  }
  return nullptr;
}

std::vector<Value> TensorArray::Tensors() const {
  std::vector<Value> tensors;
  for (const Piece& piece : pieces()) {
    if (const auto* value = std::get_if<Value>(&piece)) tensors.push_back(*value);
  }
  if (scatter_) tensors.push_back(scatter_->rows);
  return tensors;
}

std::pair<size_t, Extent> TensorArray::Locate(Extent index) const {
  if (!has_spans_ && !has_unset_) return {index.Pin(), 0};
  const Pieces& list = pieces();
  while (leading_values_ < list.size() && std::holds_alternative<Value>(list[leading_values_])) ++leading_values_;
  const auto skipped = static_cast<int64_t>(leading_values_);
  if (skipped > 0 && index < skipped) return {index.Pin(), 0};
  index -= skipped;
  for (size_t piece = leading_values_; piece < list.size(); ++piece) {
    const Extent count = CountOf(list[piece]);
    if (index < count) return {piece, index};
    index -= count;
  }
  return {list.size(), 0};
}

TensorArray::Pieces& TensorArray::Edit(size_t piece) {
  if (pieces_.use_count() > 1) pieces_ = std::make_shared<Pieces>(*pieces_);
  leading_values_ = std::min(leading_values_, piece);
  edited_ = true;
  return *pieces_;
}

size_t TensorArray::Cut(Extent index) {
  if (index.Identical(0)) return 0;
  if (index.Identical(size_)) return pieces().size();
  const auto [piece, place] = Locate(index);
  if (piece == pieces().size() || place.Identical(0) || std::holds_alternative<Value>(pieces()[piece])) return piece;
  Pieces& list = Edit(piece);
  const Piece whole = std::exchange(list[piece], Part(list[piece], 0, place));
  list.insert(list.begin() + static_cast<ptrdiff_t>(piece) + 1, Part(whole, place, CountOf(whole)));
  return piece + 1;
}

Status TensorArray::Admit(DType type, const Shape& shape) {
  if (element_.type != DType::kUnknown && element_.type != type) {
    return InvalidArgument("cannot put {}{} into a sequence of {}; cast it first", type, shape, element_.type);
  }
  const auto fits = [](Extent size, int64_t wanted) { return wanted < 0 || size == wanted; };
  if (element_.shape && !std::equal(shape.begin(), shape.end(), element_.shape->begin(), element_.shape->end(), fits)) {
    return InvalidArgument("cannot put {}{} into a sequence whose elements have shape {}", type, shape,
                           *element_.shape);
  }
  const bool was_complete = element_.IsComplete();
  element_.type = type;
  if (element_.identical_shapes) element_.shape = Pin(shape);
  completed_spans_ = has_spans_ && !was_complete && element_.IsComplete();
  edited_ = true;
  return {};
}

Result<Value> TensorArray::Read(Extent index, Program& program, ArraySource& source) const {
  const auto [piece, place] = Locate(index);
  if (const auto* value = std::get_if<Value>(&pieces()[piece])) return *value;
  if (const auto* span = std::get_if<ArraySpan>(&pieces()[piece])) {
    return source.Read(span->array, span->begin + place);
  }
  if (!element_.IsComplete()) return UnsetSlot(index);
  return Fill(program, element_.type, ToShape(*element_.shape));
}

void TensorArray::Insert(Extent index, Value value) {
  const size_t piece = Cut(index);
  Pieces& list = Edit(piece);
  list.emplace(list.begin() + static_cast<ptrdiff_t>(piece), value);
  size_ += 1;
}

void TensorArray::Erase(Extent index) {
  Cut(index);
  const size_t number = Locate(index).first;
  Pieces& list = Edit(number);
  const auto piece = list.begin() + static_cast<ptrdiff_t>(number);
  // A span stays even when it is empty, since it says which array this is an edit of.
  if (!std::holds_alternative<ArraySpan>(*piece) && CountOf(*piece).Identical(1)) {
    list.erase(piece);
  } else {
    *piece = Part(*piece, 1, CountOf(*piece));
  }
  size_ -= 1;
}

void TensorArray::Grow(Extent count) {
  if (count.Identical(0)) return;
  Edit(pieces().size()).emplace_back(UnsetRun{count});
  size_ += count;
  has_unset_ = true;
}

void TensorArray::Scatter(const ArrayScatter& scatter) {
  Grow(scatter.size - size_);
  scatter_ = scatter;
  edited_ = true;
}

}  // namespace strida
