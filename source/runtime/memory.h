#pragma once

#include <array>
#include <deque>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "program/backend.h"
#include "program/scalar.h"
#include "runtime/ref.h"

namespace strida {

// Backend memory that holds tensors between plans.
struct Block {
  // For a tensor that grows in place: the block is row-major with `capacity` indices along `axis`, of which versions
  // of the tensor may hold the first `claimed`.
  struct Room {
    int axis = 0;
    int64_t stride = 0;
    int64_t capacity = 0;
    int64_t claimed = 0;
  };

  Binding binding;
  int refs = 0;
  Block** free_list = nullptr;  // Null if the memory is the caller's.
  Block* next_free = nullptr;
  Room room;
  // A small block on a device has host memory too, which saves waiting for a download while it is `mirrored`. Whatever
  // writes to a block that has been read must clear that.
  std::span<std::byte> host_copy;
  bool mirrored = false;

  void Recycle() {
    room = {};
    mirrored = false;
    if (free_list != nullptr) next_free = std::exchange(*free_list, this);
  }
};

// A strided tensor in backend memory. An empty one has no block.
struct RuntimeTensor {
  Ref<Block> block;
  DType type = DType::kUnknown;
  Layout layout;
  uint16_t counted_axes = 0;  // A bit for each axis whose size is known to change with the data, as detections do.

  // Its first element, if it has a block in host memory.
  std::byte* host() const {
    return block->binding.buffer->host() + block->binding.offset_bytes + layout.offset * SizeOf(type);
  }
};

// A session's working memory: arenas for the inside of a plan, and a pool of blocks for what outlives one. It asks the
// backend for more only while it grows.
class Memory {
 public:
  explicit Memory(Backend& backend) : backend_(backend), limits_(backend.limits()) {}

  Result<Ref<Block>> Allocate(size_t size_bytes);
  // A new block that holds these bytes.
  Result<Ref<Block>> Upload(std::span<const std::byte> bytes);
  // Makes `tensor` one of rank 0.
  Status UploadScalar(DType type, Scalar number, RuntimeTensor& tensor);
  // A new block that holds a zero of any type.
  Result<Ref<Block>> UploadZero() { return Upload(std::array<std::byte, sizeof(int64_t)>{}); }
  // A tensor's elements, in row-major order, by one transfer at most. That takes in the gaps between them.
  Status Download(const RuntimeTensor& tensor, std::byte* elements);
  // Makes the pool hand out its free blocks in the order in which it made them. A run that repeats the last then gets
  // the same memory, and the elements of an array lie side by side.
  void Rewind();
  // Gives the memory of large free blocks back to the backend, but for this much, and the arenas if they hold more.
  void Trim(size_t keep_bytes);
  // The same for all that no tensor uses, slabs of small blocks included.
  void FreeIdle();

  // All plans share the arenas, since one runs at a time and leaves nothing in them.
  Status ReserveArenas(std::span<const size_t> sizes_bytes);
  Buffer* arena(int number) const { return arenas_[number].get(); }

  size_t arena_bytes() const;
  size_t pool_bytes() const { return pool_bytes_; }

 private:
  void ListFreeBlocks();
  Result<Binding> Carve(size_t size_bytes);
  // Some of a block's bytes in host memory, until the next call.
  Result<const std::byte*> Reveal(Block& block, size_t offset_bytes, size_t size_bytes);

  Backend& backend_;
  BackendLimits limits_;
  std::vector<std::shared_ptr<Buffer>> arenas_;

  std::vector<std::shared_ptr<Buffer>> buffers_;
  std::deque<Block> blocks_;
  Charge charge_;                         // For `blocks_`.
  std::array<Block*, 256> free_lists_{};  // By size class.
  Binding slab_;                          // What is left of the newest slab.
  size_t pool_bytes_ = 0;
  size_t handed_out_ = 0;  // Since the last rewind.

  std::pmr::monotonic_buffer_resource host_copies_;
  std::vector<std::byte> downloaded_;
};

}  // namespace strida
