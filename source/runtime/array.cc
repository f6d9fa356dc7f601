#include "runtime/array.h"

#include <bit>

namespace strida {

RuntimeTensor& RuntimeArray::Insert(int64_t index) {
  if (index < size_ - index) {
    --head_;
    for (int64_t i = 0; i < index; ++i) at(i) = std::move(at(i + 1));
  } else {
    for (int64_t i = size_; i > index; --i) at(i) = std::move(at(i - 1));
  }
  ++size_;
  return at(index);
}

void RuntimeArray::Erase(int64_t index) {
  at(index).block = {};
  --size_;
  if (index < size_ - index) {
    for (int64_t i = index; i > 0; --i) at(i) = std::move(at(i - 1));
    ++head_;
  } else {
    for (int64_t i = index; i < size_; ++i) at(i) = std::move(at(i + 1));
  }
}

void RuntimeArray::Recycle() {
  while (size_ > 0) at(--size_).block = {};
  head_ = 0;
  next_free_ = std::exchange(*free_list_, this);
}

Ref<RuntimeArray> ArrayPool::New(const ElementType& element, int64_t capacity) {
  const auto order = std::bit_width(static_cast<size_t>(std::max<int64_t>(capacity, 4) - 1));
  RuntimeArray*& free_list = free_lists_[order];
  if (free_list == nullptr) {
    RuntimeArray& array = arrays_.emplace_back();
    array.ring_.resize(size_t{1} << order);
    array.free_list_ = &free_list;
    free_list = &array;
  }
  Ref array(std::exchange(free_list, free_list->next_free_));
  array->element = element;
  return array;
}

Ref<RuntimeArray> ArrayPool::Editable(Ref<RuntimeArray> array, int64_t more) {
  if (array.unique() && array->size() + more <= std::ssize(array->ring_)) return array;
  Ref<RuntimeArray> copy = New(array->element, array->size() + more);
  for (int64_t i = 0; i < array->size(); ++i) copy->Insert(i) = (*array)[i];
  return copy;
}

}  // namespace strida
