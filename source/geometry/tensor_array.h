#pragma once

#include <deque>
#include <memory>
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

// Slots that nothing has been written to.
struct UnsetRun {
  Extent count;
};

// Which positions an operator takes: those of elements, also the end, or any.
enum class Access { kExisting, kInsert, kGrow };

// What is known of an array's elements even when it has none, and the rules for adding some.
struct ElementType {
  DType type = DType::kUnknown;
  std::optional<Dims> shape;  // -1 for an unknown size.
  // An optional that has a value is just that value. One that has none is an empty array with this mark, so that it
  // passes through plans and control flow like any array.
  bool absent = false;
  bool dynamic_size = true;       // Whether a write past the end grows the array.
  bool identical_shapes = false;  // Whether the first element fixes `shape`.
  bool infers_unset = false;      // Whether it gives unset slots its shape, should `shape` leave that open.

  // Whether the type and every size are known, so that an unset slot reads as zeros.
  bool IsComplete() const;
  Access write_access() const { return dynamic_size ? Access::kGrow : Access::kExisting; }

  friend bool operator==(const ElementType&, const ElementType&) = default;
};

// The most slots that one operator may add. Each costs up to a kilobyte.
inline constexpr int64_t kMaxNewSlots = 1 << 22;

// The most elements that an array may have when a plan ends.
inline constexpr int64_t kMaxArrayLength = 1 << 23;

// The slot that an index names in an array of `size`. A negative one counts back from the end.
Result<Extent> ToPosition(Extent index, Extent size, Access access);
// The error for reading an unset slot of an array whose element type is not complete.
Status UnsetSlot(Extent position);

// Indices, as the caller gave them, into an array that exists when the plan starts.
struct ArrayIndices {
  int array;
  Value input;                // An input of the plan, whose elements are no guard,
  std::vector<Extent> known;  // or else these.
};

// Rows that the runtime writes to an array once the plan has run.
struct ArrayScatter {
  int selection;  // The runtime's number for their positions.
  Extent size;    // Of the array afterwards.
  Value rows;
};

// The runtime's side of spans. What it tells of their elements is guarded. No span or list of indices may be empty.
class ArraySource {
 public:
  virtual ~ArraySource() = default;
  virtual Result<Value> Read(int array, Extent index) = 0;
  // The elements concatenated along `axis`, or stacked on it. The axis may be negative.
  virtual Result<Value> Join(const ArraySpan& span, int64_t axis, bool new_axis) = 0;
  // The elements stacked on a new first axis.
  virtual Result<Value> Gather(ArrayIndices indices) = 0;
  virtual Result<ArrayScatter> Scatter(ArrayIndices indices, Value rows) = 0;
};

// A list of tensors during lowering, with value semantics. Edits change the list and move no bytes.
class TensorArray {
 public:
  using Piece = std::variant<Value, ArraySpan, UnsetRun>;
  using Pieces = std::deque<Piece>;
  static Extent CountOf(const Piece& piece);

  explicit TensorArray(ElementType element) : element_(std::move(element)) {}
  TensorArray(ElementType element, const ArraySpan& span);

  const ElementType& element() const { return element_; }
  const Pieces& pieces() const { return *pieces_; }
  // It is applied after the pieces.
  const std::optional<ArrayScatter>& scatter() const { return scatter_; }
  Extent size() const { return size_; }
  // Null unless it is an edit of an earlier array. All its spans are of that one, in order.
  const ArraySpan* FirstSpan() const;
  bool has_spans() const { return has_spans_; }
  // Whether it is an earlier array just as the plan found it.
  bool is_original() const { return has_spans_ && !edited_; }
  // Whether the runtime must apply the edits before the elements can be known: after a scatter, and after an edit that
  // gave the unset slots of its spans a shape.
  bool needs_next_plan() const { return scatter_ || completed_spans_; }
  // The tensors that it holds: those among the pieces, in order, and then the scatter's rows.
  std::vector<Value> Tensors() const;

  // Checks that an element of this type and shape may be added, and records what that tells of the others.
  Status Admit(DType type, const Shape& shape);

  // Indices must be in range and not negative, and elements must have been admitted.
  Result<Value> Read(Extent index, Program& program, ArraySource& source) const;
  void Insert(Extent index, Value value);
  void Erase(Extent index);
  // Adds unset slots at the end.
  void Grow(Extent count);
  void Scatter(const ArrayScatter& scatter);

 private:
  // The piece that holds an element, and the element's place in it.
  std::pair<size_t, Extent> Locate(Extent index) const;
  // Makes a piece start at `index`, and returns its number.
  size_t Cut(Extent index);
  // The list, for a change from that piece on.
  Pieces& Edit(size_t piece);

  ElementType element_;
  std::shared_ptr<Pieces> pieces_ = std::make_shared<Pieces>();  // Copies share it until they are edited.
  mutable size_t leading_values_ = 0;  // So many of the first pieces are known to be single elements.
  std::optional<ArrayScatter> scatter_;
  Extent size_;
  bool has_spans_ = false;
  bool has_unset_ = false;
  bool edited_ = false;
  bool completed_spans_ = false;
};

}  // namespace strida
