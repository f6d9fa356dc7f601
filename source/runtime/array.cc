#include "runtime/array.h"

#include <bit>

#include "core/on_exit.h"

namespace strida {
namespace {

// Older versions may hold this many changes more than the array has elements.
constexpr int64_t kSpareHistory = 16;

// The logarithm of the size of a ring with that much room.
int OrderOf(int64_t capacity) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(capacity, 4) - 1)));
}

}  // namespace

RuntimeTensor& RuntimeArray::Ring::Insert(int64_t index) {
  if (index < size - index) {
    --head;
    for (int64_t i = 0; i < index; ++i) at(i) = std::move(at(i + 1));
  } else {
    for (int64_t i = size; i > index; --i) at(i) = std::move(at(i - 1));
  }
  ++size;
  return at(index);
}

void RuntimeArray::Ring::Erase(int64_t index) {
  at(index).block = {};
  --size;
  if (index < size - index) {
    for (int64_t i = index; i > 0; --i) at(i) = std::move(at(i - 1));
    ++head;
  } else {
    for (int64_t i = index; i < size; ++i) at(i) = std::move(at(i + 1));
  }
}

RuntimeTensor& RuntimeArray::Insert(int64_t index) {
  if (older_ != nullptr) Record(Change::kInserted, index);
  ++size_;
  RuntimeTensor& slot = ring_->Insert(index);
  slot.type = DType::kUnknown;
  return slot;
}

RuntimeTensor& RuntimeArray::Replace(int64_t index) {
  if (older_ != nullptr) Record(Change::kReplaced, index);
  RuntimeTensor& slot = ring_->at(index);
  slot.block = {};
  slot.type = DType::kUnknown;
  return slot;
}

void RuntimeArray::Erase(int64_t index) {
  if (older_ != nullptr) Record(Change::kErased, index);
  --size_;
  ring_->Erase(index);
}

// Before the change is made.
void RuntimeArray::Record(Change::Kind kind, int64_t index) {
  // The changes have paid for a copy by now, and they keep lost elements alive.
  if (history_ > size_ + kSpareHistory) return older_->Restore();
  Change*& free = pool_->free_changes_;
  if (free == nullptr) free = &pool_->changes_.emplace_back();
  if (kind != Change::kInserted) free->lost = ring_->at(index);
  Change* change = std::exchange(free, free->next);
  change->kind = kind;
  change->index = index;
  change->next = std::exchange(older_->last_change_, change);
  if (change->next == nullptr) older_->first_change_ = change;
  ++history_;
}

// Turns the newer version's elements into its own. The ring has had room for them before.
void RuntimeArray::Undo(Ring& ring, bool for_good) const {
  for (Change* change = last_change_; change != nullptr; change = change->next) {
    if (change->kind == Change::kInserted) {
      ring.Erase(change->index);
      continue;
    }
    RuntimeTensor& slot = change->kind == Change::kErased ? ring.Insert(change->index) : ring.at(change->index);
    if (for_good) {
      slot = std::move(change->lost);  // A copy could allocate, and destructors come here.
    } else {
      slot = change->lost;
    }
  }
}

void RuntimeArray::Restore() {
  const RuntimeArray* version = this;
  while (version->ring_ == nullptr) version = version->newer_;
  Ring* ring = pool_->CopyRing(*version->ring_, std::ssize(version->ring_->slots));
  history_ = version->history_;
  while (version != this) {
    version = version->older_;
    version->Undo(*ring, /*for_good=*/false);
  }
  Adopt(ring);
}

void RuntimeArray::Adopt(Ring* ring) {
  ring_ = ring;
  std::exchange(newer_, nullptr)->older_ = nullptr;
  DropChanges();
}

void RuntimeArray::DropChanges() {
  while (last_change_ != nullptr) {
    Change* change = std::exchange(last_change_, last_change_->next);
    change->lost.block = {};
    change->next = std::exchange(pool_->free_changes_, change);
    --history_;
  }
}

void RuntimeArray::Recycle() {
  if (older_ != nullptr && ring_ != nullptr) {
    older_->Undo(*ring_, /*for_good=*/true);
    older_->history_ = history_;
    older_->Adopt(ring_);
  } else if (ring_ != nullptr) {
    pool_->Free(ring_);
  } else if (older_ != nullptr) {
    if (last_change_ != nullptr) {
      first_change_->next = std::exchange(older_->last_change_, std::exchange(last_change_, nullptr));
      if (first_change_->next == nullptr) older_->first_change_ = first_change_;
    }
    older_->newer_ = newer_;
    newer_->older_ = std::exchange(older_, nullptr);
  } else if (newer_ != nullptr) {
    DropChanges();
    newer_->older_ = nullptr;
  }
  ring_ = nullptr;
  blank.block = {};
  blank.type = DType::kUnknown;
  newer_ = std::exchange(pool_->free_arrays_, this);
}

Ref<RuntimeArray> ArrayPool::NewVersion(const ElementType& element) {
  if (free_arrays_ == nullptr) free_arrays_ = &arrays_.emplace_back();
  Ref array(std::exchange(free_arrays_, std::exchange(free_arrays_->newer_, nullptr)));
  array->pool_ = this;
  array->size_ = array->history_ = 0;
  array->element = element;
  return array;
}

ArrayPool::Ring* ArrayPool::NewRing(int64_t capacity) {
  const int order = OrderOf(capacity);
  Ring*& free = free_rings_[order];
  if (free == nullptr) free = &rings_.emplace_back();
  if (free->slots.empty()) {
    free->slots.resize(size_t{1} << order);
    free->charge.Overdraw(sizeof(RuntimeTensor) << order);
  }
  return std::exchange(free, free->next);
}

Status ArrayPool::CheckRoom(const RuntimeArray* array, int64_t more) const {
  const int64_t capacity = more + (array != nullptr ? array->size() : 0);
  const Ring* ring = array != nullptr ? array->ring_ : nullptr;
  if (ring == nullptr || capacity > std::ssize(ring->slots)) ring = free_rings_[OrderOf(capacity)];
  return CheckBudget(ring != nullptr && !ring->slots.empty() ? 0
                                                             : uint64_t{sizeof(RuntimeTensor)} << OrderOf(capacity));
}

void ArrayPool::FreeIdle() {
  for (Ring* ring : free_rings_) {
    for (; ring != nullptr; ring = ring->next) *ring = {.next = ring->next};
  }
}

ArrayPool::Ring* ArrayPool::CopyRing(Ring& ring, int64_t capacity) {
  Ring* copy = NewRing(capacity);
  const OnExit unless_whole([&] {
    if (copy != nullptr) Free(copy);
  });
  for (int64_t i = 0; i < ring.size; ++i) copy->Insert(i) = ring.at(i);
  return std::exchange(copy, nullptr);
}

void ArrayPool::Free(Ring* ring) {
  while (ring->size > 0) ring->at(--ring->size).block = {};
  ring->head = 0;
  ring->next = std::exchange(free_rings_[std::countr_zero(ring->slots.size())], ring);
}

Ref<RuntimeArray> ArrayPool::New(const ElementType& element, int64_t capacity) {
  Ref<RuntimeArray> array = NewVersion(element);
  array->ring_ = NewRing(capacity);
  return array;
}

Ref<RuntimeArray> ArrayPool::Editable(Ref<RuntimeArray> array, int64_t more) {
  if (array->ring_ == nullptr) array->Restore();
  if (array->older_ == nullptr) array->history_ = 0;
  if (const int64_t capacity = array->size() + more; capacity > std::ssize(array->ring_->slots)) {
    Free(std::exchange(array->ring_, CopyRing(*array->ring_, capacity)));
  }
  if (array.unique()) return array;
  Ref<RuntimeArray> edited = NewVersion(array->element);
  edited->blank = array->blank;
  edited->size_ = array->size_;
  edited->history_ = array->history_;
  edited->ring_ = std::exchange(array->ring_, nullptr);
  edited->older_ = &*array;
  array->newer_ = &*edited;
  return edited;
}

}  // namespace strida
