#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "program/program.h"

namespace strida {

// Elements [begin, end) of an array that exists when the plan starts. Lowering need not know how many they are.
struct ArraySpan {
  int array;
  Extent begin;
  Extent end;

  Extent size() const { return end - begin; }
};

// What is known of an array's elements even when it has none.
struct ElementType {
  DType type = DType::kUnknown;
  std::optional<Dims> shape;  // -1 for an unknown size.
  // An optional that has a value is just that value. One that has none is an empty array with this mark, so that it
  // passes through plans and control flow like any array.
  bool absent = false;

  friend bool operator==(const ElementType&, const ElementType&) = default;
};

// The runtime's side of spans. What it tells of their elements is guarded.
class ArraySource {
 public:
  virtual ~ArraySource() = default;
  virtual Value Read(int array, Extent index) = 0;
  // The elements of a span that is not empty, concatenated along `axis` or stacked on it. The axis may be negative.
  virtual Result<Value> Join(const ArraySpan& span, int64_t axis, bool new_axis) = 0;
};

// A list of tensors during lowering, with value semantics. Edits change the list and move no bytes.
class TensorArray {
 public:
  using Piece = std::variant<Value, ArraySpan>;

  explicit TensorArray(ElementType element) : element_(std::move(element)) {}
  TensorArray(ElementType element, const ArraySpan& span);

  const ElementType& element() const { return element_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  Extent size() const { return size_; }
  // Null unless it is an edit of an earlier array. All its spans are of that one, in order.
  const ArraySpan* FirstSpan() const;
  bool has_spans() const { return has_spans_; }

  // Indices must be in range and not negative.
  Value Read(Extent index, ArraySource& source) const;
  void Insert(Extent index, Value value);
  void Erase(Extent index);

 private:
  // The piece that holds an element, and the element's place in it.
  std::pair<size_t, Extent> Locate(Extent index) const;
  // Makes a piece start at `index`, and returns its number.
  size_t Cut(Extent index);

  ElementType element_;
  std::vector<Piece> pieces_;
  Extent size_;
  bool has_spans_ = false;
};

}  // namespace strida
