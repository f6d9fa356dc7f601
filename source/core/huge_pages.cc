#include "core/huge_pages.h"

#include <algorithm>
#include <utility>

namespace strida {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;
// Less than this is not worth a page of 2 MiB.
constexpr size_t kMinBytes = size_t{256} << 10;
// Only the part that is handed out becomes resident.
constexpr size_t kSlabBytes = size_t{64} << 20;

}  // namespace

Result<std::shared_ptr<Buffer>> AllocateHuge(size_t size) {
  if (size < kMinBytes || size > PTRDIFF_MAX / 2) return AllocateHost(size);
  STRIDA_ASSIGN(std::shared_ptr<Buffer> whole, AllocateHost(AlignUp(size, kHugePageBytes) + kHugePageBytes));
  const size_t skipped = -reinterpret_cast<uintptr_t>(whole->host()) % kHugePageBytes;
  return SliceHost(std::move(whole), skipped, size);
}

Result<std::shared_ptr<Buffer>> HugeHeap::Allocate(size_t size) {
  total_ += size;
  if (total_ < kMinBytes || size > kSlabBytes) return AllocateHuge(size);
  std::shared_ptr<Buffer> slab = slab_.lock();
  if (!slab || size > slab->size() - used_) {
    STRIDA_ASSIGN(slab, AllocateHuge(kSlabBytes));
    slab_ = slab;
    used_ = 0;
  }
  return SliceHost(std::move(slab), std::exchange(used_, used_ + AlignUp(size, kHostAlignment)), size);
}

}  // namespace strida
