#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "gpu/stream.h"

namespace strida::gpu {

// A tensor in a device buffer. The layout counts from the buffer's start.
struct Placed {
  const Buffer* buffer = nullptr;
  DType type = DType::kUnknown;
  Layout layout;
};

// Copies of constants on the device, made on first use and kept for as long as the constant lives. Small ones share
// buffers, since a device need not allow many.
class Constants {
 public:
  Constants(Stream& stream, size_t max_buffer_bytes) : stream_(stream), max_buffer_bytes_(max_buffer_bytes) {}

  // As it lies. Of a constant that is larger than a buffer, only the part around the layout is copied.
  Result<Placed> Place(const Operand& operand);
  // A float32 layout made row-major, with its last axis padded with zeros to whole vectors. Broadcast axes stay so.
  Result<Placed> Pack(const std::shared_ptr<Buffer>& constant, const Layout& layout);
  static size_t PackedBytes(const Layout& layout);

  // Bytes that `fill` derives from a constant, into memory that starts as zeros. The layout's offset counts words.
  Result<Placed> Make(const std::shared_ptr<Buffer>& constant, const std::string& name, size_t size_bytes,
                      const std::function<void(std::byte*)>& fill);

  // Frees the copies of constants that are gone.
  void DropOrphans();
  size_t size_bytes() const { return size_bytes_; }

 private:
  // The layout of a range of bytes has an offset and no axes.
  using Key = std::variant<Layout, std::string>;

  struct Entry {
    std::weak_ptr<Buffer> constant;
    Key key;
    std::shared_ptr<Buffer> buffer;
    size_t offset_bytes;
    size_t size_bytes;
  };

  const Entry* Find(const std::shared_ptr<Buffer>& constant, const Key& key) const;
  Result<const Entry*> Add(const std::shared_ptr<Buffer>& constant, const Key& key, std::span<const std::byte> bytes);

  Stream& stream_;
  size_t max_buffer_bytes_;
  std::unordered_multimap<const Buffer*, Entry> entries_;
  std::weak_ptr<Buffer> shared_;  // The newest buffer for small ones.
  size_t shared_used_bytes_ = 0;
  size_t size_bytes_ = 0;
};

}  // namespace strida::gpu
