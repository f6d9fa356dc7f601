#pragma once

#include <array>
#include <deque>
#include <vector>

#include "geometry/tensor_array.h"
#include "runtime/memory.h"

namespace strida {

class ArrayPool;

// One version of a TensorArray between plans. Its elements are a ring of views, so an edit at either end costs O(1)
// and none moves a tensor's bytes.
//
// An edit of a version that others hold takes the ring along, and leaves that version a list of changes to undo. It
// gets the ring back if the newer one is dropped, and a copy if it is used before that. So reading one version never
// moves the elements of another.
class RuntimeArray {
 public:
  ElementType element;
  RuntimeTensor blank;  // What unset slots read as: zeros, or no type at all if `element` is not complete.
  int refs = 0;

  int64_t size() const { return size_; }
  const RuntimeTensor& operator[](int64_t i) const {
    if (ring_ == nullptr) const_cast<RuntimeArray*>(this)->Restore();  // Its elements stay the same.
    const RuntimeTensor& slot = ring_->at(i);
    return slot.type == DType::kUnknown ? blank : slot;
  }

  // These need an array from ArrayPool::New or Editable. The first two return an unset slot for the caller to fill.
  RuntimeTensor& Insert(int64_t index);
  RuntimeTensor& Replace(int64_t index);
  void Erase(int64_t index);

  void Recycle();

 private:
  friend class ArrayPool;

  struct Ring {
    RuntimeTensor& at(int64_t i) { return slots[(head + i) & (slots.size() - 1)]; }
    RuntimeTensor& Insert(int64_t index);
    void Erase(int64_t index);

    std::vector<RuntimeTensor> slots;  // A power of two of them.
    size_t head = 0;
    int64_t size = 0;
    Ring* next = nullptr;
    Charge charge;
  };
  struct Change {
    enum Kind { kInserted, kReplaced, kErased };
    Kind kind = kInserted;
    int64_t index = 0;
    RuntimeTensor lost;
    Change* next = nullptr;  // The one before it in time.
  };

  void Record(Change::Kind kind, int64_t index);
  void Undo(Ring& ring, bool for_good) const;
  void Restore();
  // Takes a ring that holds its elements, and so leaves the newer version.
  void Adopt(Ring* ring);
  void DropChanges();

  ArrayPool* pool_ = nullptr;
  int64_t size_ = 0;
  // It has either a ring, or a newer version and the changes that led to that.
  Ring* ring_ = nullptr;
  RuntimeArray* newer_ = nullptr;
  Change* last_change_ = nullptr;
  Change* first_change_ = nullptr;
  RuntimeArray* older_ = nullptr;
  int64_t history_ = 0;  // With a ring: at least as many changes as all older versions hold.
};

// Recycles arrays and their parts, so that steady runs do not allocate.
class ArrayPool {
 public:
  Ref<RuntimeArray> New(const ElementType& element, int64_t capacity);
  // A version with the same elements and room for `more`, which nobody else holds. It costs O(1) amortised.
  Ref<RuntimeArray> Editable(Ref<RuntimeArray> array, int64_t more);
  // Whether the budget lets an array, or a new one if that is null, get so many more elements.
  Status CheckRoom(const RuntimeArray* array, int64_t more) const;
  // Frees the slots of the rings that no array has.
  void FreeIdle();

 private:
  friend class RuntimeArray;
  using Ring = RuntimeArray::Ring;
  using Change = RuntimeArray::Change;

  Ref<RuntimeArray> NewVersion(const ElementType& element);
  Ring* NewRing(int64_t capacity);
  Ring* CopyRing(Ring& ring, int64_t capacity);
  void Free(Ring* ring);

  std::deque<RuntimeArray> arrays_;
  std::deque<Ring> rings_;
  std::deque<Change> changes_;
  RuntimeArray* free_arrays_ = nullptr;  // Linked by `newer_`.
  std::array<Ring*, 64> free_rings_{};   // By the logarithm of their capacity.
  Change* free_changes_ = nullptr;
};

// What a graph value holds during a run: an array if it has one, else a tensor.
struct RuntimeValue {
  RuntimeTensor tensor;
  Ref<RuntimeArray> array;

  void Release() {
    tensor.block = {};
    array = {};
  }
};

// By ValueId.
using Frame = std::vector<RuntimeValue>;

}  // namespace strida
