#include "runtime/memory.h"

#include <bit>
#include <set>

#include "core/huge_pages.h"
#include "region/walker.h"

namespace strida {
namespace {

// Small blocks share slabs, which keeps their neighbours close and the number of device allocations low.
constexpr size_t kMinSlabBytes = size_t{16} << 10;
constexpr size_t kMaxSlabBytes = size_t{4} << 20;
constexpr size_t kMaxSharedBlockBytes = kMaxSlabBytes / 16;
constexpr size_t kMaxMirroredBytes = 4096;

struct SizeClass {
  int number;
  size_t bytes;
};

// Four classes for each power of two, so that a block wastes at most a fifth of itself.
SizeClass ClassOf(size_t size_bytes) {
  const size_t last = std::max<size_t>(size_bytes, 64) - 1;
  const int shift = static_cast<int>(std::bit_width(last)) - 3;
  return {4 * shift + static_cast<int>(last >> shift & 3), ((last >> shift) + 1) << shift};
}

}  // namespace

Result<Ref<Block>> Memory::Allocate(size_t size_bytes) {
  if (size_bytes > limits_.max_buffer_bytes) {
    return OutOfMemory("a tensor of {} bytes exceeds the backend's largest buffer of {}; use smaller inputs",
                       size_bytes, limits_.max_buffer_bytes);
  }
  ++handed_out_;
  const SizeClass size = ClassOf(size_bytes);
  Block*& free_list = free_lists_[size.number];
  if (free_list == nullptr) {
    STRIDA_TRY(charge_.Take(sizeof(Block)));
    free_list = &blocks_.emplace_back(Block{.free_list = &free_list});
    if (!limits_.host_memory && size.bytes <= std::min(kMaxMirroredBytes, limits_.max_buffer_bytes)) {
      free_list->host_copy = {static_cast<std::byte*>(host_copies_.allocate(size.bytes)), size.bytes};
    }
  }
  if (free_list->binding.buffer == nullptr) {  // It is new, or was trimmed.
    STRIDA_ASSIGN(free_list->binding,
                  Carve(std::min(AlignUp(size.bytes, limits_.alignment_bytes), limits_.max_buffer_bytes)));
  }
  return Ref(std::exchange(free_list, free_list->next_free));
}

void Memory::Rewind() {
  // Small runs do not pay for the pool that a large one left.
  if (handed_out_ >= blocks_.size() / 4) ListFreeBlocks();
}

void Memory::ListFreeBlocks() {
  handed_out_ = 0;
  free_lists_ = {};
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    if (block->refs == 0) block->Recycle();
  }
}

void Memory::Trim(size_t keep_bytes) {
  if (arena_bytes() > keep_bytes) {
    for (const std::shared_ptr<Buffer>& arena : std::exchange(arenas_, {})) {
      if (arena && limits_.host_memory) DiscardPages(*arena);
    }
  }
  if (pool_bytes_ <= keep_bytes) return;
  size_t idle_bytes = 0;
  for (int number = ClassOf(kMaxSharedBlockBytes).number + 1, last = ClassOf(pool_bytes_).number; number <= last;
       ++number) {
    for (Block* block = free_lists_[number]; block != nullptr; block = block->next_free) {
      if (block->binding.buffer == nullptr) continue;
      idle_bytes += block->binding.buffer->size();
      if (idle_bytes <= keep_bytes) continue;
      const Buffer* buffer = std::exchange(block->binding.buffer, nullptr);
      pool_bytes_ -= buffer->size();
      DiscardPages(*buffer);
      std::erase_if(buffers_, [buffer](const auto& held) { return held.get() == buffer; });
    }
  }
}

void Memory::FreeIdle() {
  Trim(0);
  std::set<const Buffer*> used;
  for (const Block& block : blocks_) {
    if (block.refs > 0) used.insert(block.binding.buffer);
  }
  // Host copies can only go all at once.
  while (!blocks_.empty() && blocks_.back().refs == 0 && (used.empty() || limits_.host_memory)) blocks_.pop_back();
  if (used.empty()) host_copies_.release();
  for (Block& block : blocks_) {
    if (!used.contains(block.binding.buffer)) block.binding = {};
  }
  if (!used.contains(slab_.buffer)) slab_ = {};
  std::erase_if(buffers_, [&](const std::shared_ptr<Buffer>& buffer) { return !used.contains(buffer.get()); });
  pool_bytes_ = 0;
  for (const std::shared_ptr<Buffer>& buffer : buffers_) pool_bytes_ += buffer->size();
  charge_ = {};
  charge_.Overdraw(blocks_.size() * sizeof(Block));
  ListFreeBlocks();
}

Result<Binding> Memory::Carve(size_t size_bytes) {
  const bool shared = size_bytes <= kMaxSharedBlockBytes;
  if (!shared || slab_.buffer == nullptr || slab_.offset_bytes + size_bytes > slab_.buffer->size()) {
    const size_t wanted_bytes = std::max(std::clamp(pool_bytes_, kMinSlabBytes, kMaxSlabBytes), limits_.min_slab_bytes);
    const size_t slab_bytes = std::min(wanted_bytes, limits_.max_buffer_bytes);
    STRIDA_ASSIGN(std::shared_ptr<Buffer> buffer, backend_.Allocate(std::max(size_bytes, shared ? slab_bytes : 0)));
    pool_bytes_ += buffers_.emplace_back(std::move(buffer))->size();
    if (!shared) return Binding{buffers_.back().get(), 0};
    slab_ = {buffers_.back().get(), 0};
  }
  const Binding binding = slab_;
  slab_.offset_bytes += size_bytes;
  return binding;
}

Result<Ref<Block>> Memory::Upload(std::span<const std::byte> bytes) {
  STRIDA_ASSIGN(Ref<Block> block, Allocate(bytes.size()));
  STRIDA_TRY(backend_.Upload(bytes, block->binding));
  block->mirrored = !block->host_copy.empty();
  if (block->mirrored) std::copy(bytes.begin(), bytes.end(), block->host_copy.begin());
  return block;
}

Status Memory::UploadScalar(DType type, Scalar number, RuntimeTensor& tensor) {
  std::array<std::byte, sizeof(Scalar)> bytes{};
  Store(type, bytes.data(), number);
  tensor.type = type;
  tensor.layout = {};
  STRIDA_ASSIGN(tensor.block, Upload(std::span(bytes).first(SizeOf(type))));
  return {};
}

Result<const std::byte*> Memory::Reveal(Block& block, size_t offset_bytes, size_t size_bytes) {
  const Binding from{block.binding.buffer, block.binding.offset_bytes + offset_bytes};
  if (limits_.host_memory) return from.buffer->host() + from.offset_bytes;
  if (block.host_copy.empty()) {
    downloaded_.resize(size_bytes);
    STRIDA_TRY(backend_.Download(from, downloaded_));
    return downloaded_.data();
  }
  if (!block.mirrored) STRIDA_TRY(backend_.Download(block.binding, block.host_copy));
  block.mirrored = true;
  return &block.host_copy[offset_bytes];
}

Status Memory::Download(const RuntimeTensor& tensor, std::byte* elements) {
  if (!tensor.block) return {};
  Block& block = *tensor.block;
  const Layout& layout = tensor.layout;
  const size_t size = SizeOf(tensor.type);
  if (layout.IsDense() && block.host_copy.empty()) {
    return backend_.Download(
        {block.binding.buffer, block.binding.offset_bytes + static_cast<size_t>(layout.offset) * size},
        {elements, static_cast<size_t>(layout.count()) * size});
  }
  const int64_t begin = layout.begin();
  STRIDA_ASSIGN(const std::byte* const first, Reveal(block, begin * size, (layout.end() - begin) * size));
  Walker(std::array{&layout}, Walker::Order::kIndex).ForEach(0, layout.count(), [&](const Walker::Offsets& at) {
    elements = std::copy_n(first + (at[0] - begin) * size, size, elements);
  });
  return {};
}

Status Memory::ReserveArenas(std::span<const size_t> sizes_bytes) {
  if (arenas_.size() < sizes_bytes.size()) arenas_.resize(sizes_bytes.size());
  for (size_t i = 0; i < sizes_bytes.size(); ++i) {
    if (arenas_[i] && arenas_[i]->size() >= sizes_bytes[i]) continue;
    arenas_[i].reset();
    STRIDA_ASSIGN(arenas_[i], backend_.Allocate(sizes_bytes[i]));
  }
  return {};
}

size_t Memory::arena_bytes() const {
  size_t total = 0;
  for (const auto& arena : arenas_) total += arena ? arena->size() : 0;
  return total;
}

}  // namespace strida
