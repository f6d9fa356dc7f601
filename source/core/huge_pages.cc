#include "core/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace strida {
namespace {

// AllocateHost asks for huge pages wherever whole ones fit.
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kMinBytes = kHugePageBytes / 2;
// Only the part that is handed out becomes resident.
constexpr size_t kMaxSlabBytes = size_t{64} << 20;
constexpr size_t kSlabGrowth = 4;

#ifdef __APPLE__
constexpr int kDiscard = MADV_FREE;  // There, the other is only a hint.
#else
constexpr int kDiscard = MADV_DONTNEED;
#endif

size_t BytesToMultiple(const std::byte* address, size_t size) { return -reinterpret_cast<uintptr_t>(address) % size; }

// A slab's memory is not handed out twice, so a piece gives its pages back.
class Piece final : public Buffer {
 public:
  Piece(std::shared_ptr<Buffer> slab, size_t offset, size_t size)
      : Buffer(slab->host() + offset, size), slab_(std::move(slab)) {}
  ~Piece() override { DiscardPages(*this); }

 private:
  std::shared_ptr<Buffer> slab_;
};

// Only the bytes that are asked for become resident, so only those count against the budget.
template <typename Allocate>
Result<std::shared_ptr<Buffer>> ChargeOnly(size_t size, const Allocate& allocate) {
  Charge charge;
  STRIDA_TRY(charge.Take(size));
  const BudgetScope uncounted(nullptr);
  STRIDA_ASSIGN(std::shared_ptr<Buffer> buffer, allocate());
  buffer->charge = std::move(charge);
  return buffer;
}

}  // namespace

void DiscardPages(const Buffer& buffer) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = BytesToMultiple(buffer.host(), page);
  if (buffer.host() == nullptr || buffer.size() < skipped + page) return;
  madvise(buffer.host() + skipped, (buffer.size() - skipped) / page * page, kDiscard);
}

Result<std::shared_ptr<Buffer>> AllocateHuge(size_t size) {
  if (size < kMinBytes || size > PTRDIFF_MAX / 2) return AllocateHost(size);
  return ChargeOnly(size, [&]() -> Result<std::shared_ptr<Buffer>> {
    STRIDA_ASSIGN(std::shared_ptr<Buffer> whole, AllocateHost(AlignUp(size, kHugePageBytes) + kHugePageBytes));
    const size_t skipped = BytesToMultiple(whole->host(), kHugePageBytes);
    return SliceHost(std::move(whole), skipped, size);
  });
}

Result<std::shared_ptr<Buffer>> HugeHeap::Allocate(size_t size) {
  if (size > kMaxSlabBytes) return AllocateHuge(size);
  total_ = std::min(total_ + size, kMaxSlabBytes);
  if (total_ < kMinBytes) return AllocateHost(size);
  return ChargeOnly(size, [&]() -> Result<std::shared_ptr<Buffer>> {
    std::shared_ptr<Buffer> slab = slab_.lock();
    if (!slab || size > slab->size() - used_) {
      STRIDA_ASSIGN(slab, AllocateHuge(std::min(AlignUp(kSlabGrowth * total_, kHugePageBytes), kMaxSlabBytes)));
      slab_ = slab;
      used_ = 0;
    }
    return std::make_shared<Piece>(std::move(slab), std::exchange(used_, used_ + AlignUp(size, kHostAlignment)), size);
  });
}

}  // namespace strida
