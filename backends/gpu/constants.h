#pragma once

#include <functional>
#include <map>
#include <memory>

#include "gpu/placed.h"
#include "gpu/stream.h"

namespace strida::gpu {

// A form that was derived from a constant, and is kept while anyone has its hold.
struct Derived {
  Placed placed;
  std::shared_ptr<const void> hold;
};

// Copies of constants on the device, made on first use and kept for as long as the constant lives, but for surplus
// derived forms. Small ones share buffers, since a device need not allow many.
class Constants {
 public:
  // Of one constant. Each shape of an input may take another slice of it, so these must have a limit.
  static constexpr int kMaxIdleForms = 4;

  Constants(Stream& stream, size_t max_buffer_bytes) : stream_(stream), max_buffer_bytes_(max_buffer_bytes) {}

  // As it lies. Of a constant that is larger than a buffer, only the part around the layout is copied.
  Result<Placed> Place(const Operand& operand);
  // A float32 layout made row-major, with its last axis padded with zeros to whole vectors. Broadcast axes stay so.
  Result<Derived> Pack(const std::shared_ptr<Buffer>& constant, const Layout& layout);
  static size_t PackedBytes(const Layout& layout);

  // Bytes that `fill` derives from a constant, into memory that starts as zeros. The layout's offset counts words.
  Result<Derived> Make(const std::shared_ptr<Buffer>& constant, const std::string& name, size_t size_bytes,
                       const std::function<void(std::byte*)>& fill);

  // Frees the copies of constants that are gone, and surplus forms that nobody holds. With many copies it ignores most
  // calls, so that they take constant time on average.
  void Sweep();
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

  using SharedEntry = std::shared_ptr<const Entry>;
  // A constant, and a number that tells most of its keys apart.
  using Index = std::pair<uintptr_t, uint64_t>;

  static Index IndexOf(const Buffer& constant, const Key& key);
  SharedEntry Find(const std::shared_ptr<Buffer>& constant, const Key& key) const;
  Result<SharedEntry> Add(const std::shared_ptr<Buffer>& constant, const Key& key, std::span<const std::byte> bytes);

  Stream& stream_;
  size_t max_buffer_bytes_;
  std::multimap<Index, SharedEntry> entries_;
  size_t sweeps_to_skip_ = 0;
  std::weak_ptr<Buffer> shared_;  // The newest buffer for small ones.
  size_t shared_used_bytes_ = 0;
  size_t size_bytes_ = 0;
};

}  // namespace strida::gpu
