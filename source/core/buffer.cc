#include "core/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

namespace strida {
namespace {

// Large buffers ask for huge pages, which take far fewer faults to fill and far fewer TLB entries to walk.
void AdviseHugePages([[maybe_unused]] std::byte* memory, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kHugePage;
  if (size >= skipped + kHugePage) madvise(memory + skipped, (size - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

class HeapBuffer final : public Buffer {
 public:
  explicit HeapBuffer(size_t size) {
    void* memory = nullptr;
    if (posix_memalign(&memory, kHostAlignment, size == 0 ? 1 : size) != 0) return;
    host_ = static_cast<std::byte*>(memory);
    size_ = size;
    AdviseHugePages(host_, size);
  }
  ~HeapBuffer() override { std::free(host_); }
};

class BufferSlice final : public Buffer {
 public:
  BufferSlice(std::shared_ptr<Buffer> whole, size_t offset, size_t size)
      : Buffer(whole->host() + offset, size), whole_(std::move(whole)) {}

  void Evict(size_t offset, size_t size) const override { whole_->Evict(host_ - whole_->host() + offset, size); }

 private:
  std::shared_ptr<Buffer> whole_;
};

}  // namespace

Result<std::shared_ptr<Buffer>> AllocateHost(size_t size) {
  Charge charge;
  STRIDA_TRY(charge.Take(size));
  auto buffer = std::make_shared<HeapBuffer>(size);
  buffer->charge = std::move(charge);
  if (buffer->host() == nullptr) return OutOfMemory("cannot allocate {} bytes; use smaller inputs", size);
  return buffer;
}

Result<std::shared_ptr<Buffer>> Aligned(std::shared_ptr<Buffer> buffer, size_t alignment) {
  if (reinterpret_cast<uintptr_t>(buffer->host()) % alignment == 0) return buffer;
  STRIDA_ASSIGN(std::shared_ptr<Buffer> copy, AllocateHost(buffer->size()));
  std::memcpy(copy->host(), buffer->host(), buffer->size());
  buffer->Evict(0, buffer->size());
  return copy;
}

std::shared_ptr<Buffer> SliceHost(std::shared_ptr<Buffer> whole, size_t offset, size_t size) {
  return std::make_shared<BufferSlice>(std::move(whole), offset, size);
}

}  // namespace strida
