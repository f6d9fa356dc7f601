#pragma once

#include <array>
#include <deque>
#include <vector>

#include "geometry/tensor_array.h"
#include "runtime/memory.h"

namespace strida {

// A TensorArray between plans: a ring of views, so an edit at either end costs O(1) and none moves a tensor's bytes.
class RuntimeArray {
 public:
  ElementType element;
  int refs = 0;

  int64_t size() const { return size_; }
  const RuntimeTensor& operator[](int64_t i) const { return ring_[Slot(i)]; }

  // These two need an array from ArrayPool::Editable. Insert returns the new element for the caller to fill.
  RuntimeTensor& Insert(int64_t index);
  void Erase(int64_t index);

  void Recycle();

 private:
  friend class ArrayPool;
  size_t Slot(int64_t i) const { return (head_ + i) & (ring_.size() - 1); }
  RuntimeTensor& at(int64_t i) { return ring_[Slot(i)]; }

  std::vector<RuntimeTensor> ring_;  // Its size is a power of two.
  size_t head_ = 0;
  int64_t size_ = 0;
  RuntimeArray** free_list_ = nullptr;
  RuntimeArray* next_free_ = nullptr;
};

// Recycles arrays by capacity, so that steady runs do not allocate.
class ArrayPool {
 public:
  Ref<RuntimeArray> New(const ElementType& element, int64_t capacity);
  // The array itself if nobody else holds it and it has room for `more` elements, or else a copy that does.
  Ref<RuntimeArray> Editable(Ref<RuntimeArray> array, int64_t more);

 private:
  std::deque<RuntimeArray> arrays_;
  std::array<RuntimeArray*, 64> free_lists_{};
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
