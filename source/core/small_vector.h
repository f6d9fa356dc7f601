#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "core/format.h"

namespace strida {

// A vector of plain values that holds its first N without allocating. Sizes and indices are ints, as axes are.
template <typename T, int N>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): "= default" would zero the storage.
  explicit SmallVector(int size, const T& value = T()) { resize(size, value); }
  SmallVector(std::initializer_list<T> items) { assign(items.begin(), items.end()); }
  template <std::forward_iterator It>
  SmallVector(It first, It last) {
    assign(first, last);
  }
  SmallVector(const SmallVector& other) { assign(other.begin(), other.end()); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  // A move takes the other's heap memory, if it has any, and so never allocates.
  SmallVector(SmallVector&& other) noexcept { *this = std::move(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other || other.size_ <= capacity_) return *this = other;
    Free();
    data_ = std::exchange(other.data_, reinterpret_cast<T*>(other.storage_));
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, N);
    return *this;
  }
  ~SmallVector() { Free(); }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](int i) { return data_[i]; }
  const T& operator[](int i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  template <std::forward_iterator It>
  void assign(It first, It last) {
    size_ = 0;
    Reserve(static_cast<int>(std::distance(first, last)));
    for (; first != last; ++first) new (data_ + size_++) T(*first);
  }
  void resize(int size, T value = T()) {
    Reserve(size);
    for (int i = size_; i < size; ++i) new (data_ + i) T(value);
    size_ = size;
  }
  void clear() { size_ = 0; }
  void push_back(T value) { resize(size_ + 1, value); }
  void pop_back() { --size_; }
  void Insert(int index, T value) {
    push_back(value);
    std::copy_backward(begin() + index, end() - 1, end());
    data_[index] = value;
  }
  void Erase(int index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    --size_;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  static constexpr size_t kItemBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.

  void Reserve(int size) {
    if (size > capacity_) Grow(std::max(size, 2 * capacity_));
  }
  [[gnu::noinline]] void Grow(int capacity) {
    const size_t bytes = kItemBytes * capacity;
    T* larger = static_cast<T*>(::operator new(bytes));
    std::memcpy(static_cast<void*>(larger), data_, kItemBytes * size_);
    Free();
    data_ = larger;
    capacity_ = capacity;
  }
  void Free() {
    if (data_ != reinterpret_cast<T*>(storage_)) ::operator delete(data_);
  }

  alignas(T) std::byte storage_[kItemBytes * N];
  T* data_ = reinterpret_cast<T*>(storage_);
  int size_ = 0;
  int capacity_ = N;
};

template <typename T, int N>
std::string ToString(const SmallVector<T, N>& items) {
  return Format("[{}]", Join(items));
}

}  // namespace strida
