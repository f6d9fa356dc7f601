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
    : element_(std::move(element)), pieces_{span}, size_(span.size()), has_spans_(true) {}

const ArraySpan* TensorArray::FirstSpan() const {
  for (const Piece& piece : pieces_) {
    if (const auto* span = std::get_if<ArraySpan>(&piece)) return span;
  }
  return nullptr;
}

std::vector<Value> TensorArray::Tensors() const {
  std::vector<Value> tensors;
  for (const Piece& piece : pieces_) {
    if (const auto* value = std::get_if<Value>(&piece)) tensors.push_back(*value);
  }
  if (scatter_) tensors.push_back(scatter_->rows);
  return tensors;
}

std::pair<size_t, Extent> TensorArray::Locate(Extent index) const {
  if (!has_spans_ && !has_unset_) return {index.Pin(), 0};
  for (size_t piece = 0; piece < pieces_.size(); ++piece) {
    const Extent count = CountOf(pieces_[piece]);
    if (index < count) return {piece, index};
    index -= count;
  }
  return {pieces_.size(), 0};
}

size_t TensorArray::Cut(Extent index) {
  if (index.Identical(0)) return 0;
  if (index.Identical(size_)) return pieces_.size();
  const auto [piece, place] = Locate(index);
  if (piece == pieces_.size() || place.Identical(0) || std::holds_alternative<Value>(pieces_[piece])) return piece;
  const Piece whole = std::exchange(pieces_[piece], Part(pieces_[piece], 0, place));
  pieces_.insert(pieces_.begin() + static_cast<ptrdiff_t>(piece) + 1, Part(whole, place, CountOf(whole)));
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
  if (const auto* value = std::get_if<Value>(&pieces_[piece])) return *value;
  if (const auto* span = std::get_if<ArraySpan>(&pieces_[piece])) {
    return source.Read(span->array, span->begin + place);
  }
  if (!element_.IsComplete()) return UnsetSlot(index);
  return Fill(program, element_.type, ToShape(*element_.shape));
}

void TensorArray::Insert(Extent index, Value value) {
  const size_t piece = Cut(index);
  pieces_.emplace(pieces_.begin() + static_cast<ptrdiff_t>(piece), value);
  size_ += 1;
  edited_ = true;
}

void TensorArray::Erase(Extent index) {
  Cut(index);
  const auto piece = pieces_.begin() + static_cast<ptrdiff_t>(Locate(index).first);
  if (std::holds_alternative<Value>(*piece)) {
    pieces_.erase(piece);
  } else {
    *piece = Part(*piece, 1, CountOf(*piece));
  }
  size_ -= 1;
  edited_ = true;
}

void TensorArray::Grow(Extent count) {
  if (count.Identical(0)) return;
  pieces_.emplace_back(UnsetRun{count});
  size_ += count;
  has_unset_ = edited_ = true;
}

void TensorArray::Scatter(const ArrayScatter& scatter) {
  Grow(scatter.size - size_);
  scatter_ = scatter;
  edited_ = true;
}

}  // namespace strida
