#include "geometry/tensor_array.h"

namespace strida {

TensorArray::TensorArray(ElementType element, const ArraySpan& span)
    : element_(std::move(element)), pieces_{span}, size_(span.size()), has_spans_(true) {}

const ArraySpan* TensorArray::FirstSpan() const {
  for (const Piece& piece : pieces_) {
    if (const auto* span = std::get_if<ArraySpan>(&piece)) return span;
  }
  return nullptr;
}

std::pair<size_t, Extent> TensorArray::Locate(Extent index) const {
  if (!has_spans_) return {index.Pin(), 0};
  for (size_t piece = 0; piece < pieces_.size(); ++piece) {
    const auto* span = std::get_if<ArraySpan>(&pieces_[piece]);
    const Extent count = span != nullptr ? span->size() : 1;
    if (index < count) return {piece, index};
    index -= count;
  }
  return {pieces_.size(), 0};
}

size_t TensorArray::Cut(Extent index) {
  if (index.Identical(0)) return 0;
  if (index.Identical(size_)) return pieces_.size();
  const auto [piece, place] = Locate(index);
  auto* span = piece < pieces_.size() ? std::get_if<ArraySpan>(&pieces_[piece]) : nullptr;
  if (span == nullptr) return piece;
  const ArraySpan tail{.array = span->array, .begin = span->begin + place, .end = span->end};
  span->end = tail.begin;
  pieces_.emplace(pieces_.begin() + static_cast<ptrdiff_t>(piece) + 1, tail);
  return piece + 1;
}

Value TensorArray::Read(Extent index, ArraySource& source) const {
  const auto [piece, place] = Locate(index);
  const auto* span = std::get_if<ArraySpan>(&pieces_[piece]);
  return span != nullptr ? source.Read(span->array, span->begin + place) : std::get<Value>(pieces_[piece]);
}

void TensorArray::Insert(Extent index, Value value) {
  const size_t piece = Cut(index);
  pieces_.emplace(pieces_.begin() + static_cast<ptrdiff_t>(piece), value);
  size_ += 1;
  element_.type = value.type();
}

void TensorArray::Erase(Extent index) {
  Cut(index);
  const size_t piece = Locate(index).first;
  if (auto* span = std::get_if<ArraySpan>(&pieces_[piece])) {
    span->begin += 1;
  } else {
    pieces_.erase(pieces_.begin() + static_cast<ptrdiff_t>(piece));
  }
  size_ -= 1;
}

}  // namespace strida
