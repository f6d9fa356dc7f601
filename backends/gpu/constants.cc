#include "gpu/constants.h"

#include <algorithm>
#include <cstring>

#include "region/walker.h"

namespace strida::gpu {
namespace {

constexpr size_t kMinSharedBytes = size_t{256} << 10;
constexpr size_t kMaxSharedBytes = size_t{8} << 20;
constexpr size_t kEntriesPerSweep = 256;

bool IsBroadcast(const Layout& layout, int axis) { return layout.strides[axis] == 0 && axis < layout.rank() - 1; }

// With the elements that it needs as its offset.
Layout PackedLayout(const Layout& layout) {
  Layout packed = layout;
  packed.offset = 1;
  for (int a = layout.rank() - 1; a >= 0; --a) {
    packed.strides[a] = IsBroadcast(layout, a) ? 0 : packed.offset;
    if (IsBroadcast(layout, a)) continue;
    packed.offset *= a == layout.rank() - 1 ? static_cast<int64_t>(AlignUp(layout.sizes[a], 4)) : layout.sizes[a];
  }
  return packed;
}

// Each element once, so that the sizes of batches along which it repeats make no difference.
Layout Distinct(Layout layout) {
  for (int a = 0; a < layout.rank(); ++a) {
    if (IsBroadcast(layout, a)) layout.sizes[a] = 1;
    if (layout.sizes[a] == 1) layout.strides[a] = 0;
  }
  return layout;
}

void Gather(const std::byte* from, const Layout& source, float* to, Layout target) {
  target.sizes = source.sizes;
  const Walker walker(std::array<const Layout*, 2>{&target, &source});
  walker.ForEachRun(0, walker.count(), [&](const Walker::Offsets& at, int64_t length) {
    for (int64_t i = 0; i < length; ++i) {
      std::memcpy(to + at[0] + i * walker.inner_stride(0), from + (at[1] + i * walker.inner_stride(1)) * sizeof(float),
                  sizeof(float));
    }
  });
}

}  // namespace

Result<Placed> Constants::Place(const Operand& operand) {
  const Buffer& constant = *operand.constant;
  const size_t size = SizeOf(operand.type);
  const size_t begin = operand.layout.begin() * size;
  const size_t end = operand.layout.end() * size;
  // Parts overlap by half, so that few of them serve a layout that moves.
  size_t first = constant.size() <= max_buffer_bytes_ ? 0 : begin - begin % (max_buffer_bytes_ / 2);
  if (end - first > max_buffer_bytes_) first = begin;
  if (end - first > max_buffer_bytes_) {
    return OutOfMemory("{} bytes of a constant exceed the device's largest buffer of {}; use the cpu backend",
                       end - begin, max_buffer_bytes_);
  }
  const Layout key{.offset = static_cast<int64_t>(first)};
  SharedEntry entry = Find(operand.constant, key);
  if (entry == nullptr) {
    const size_t count = std::min(constant.size() - first, max_buffer_bytes_);
    STRIDA_ASSIGN(entry, Add(operand.constant, key, {constant.host() + first, count}));
    constant.Evict(first, count);
  }
  Placed placed{entry->buffer.get(), operand.type, operand.layout};
  placed.layout.offset += static_cast<int64_t>(entry->offset_bytes / size) - static_cast<int64_t>(first / size);
  return placed;
}

size_t Constants::PackedBytes(const Layout& layout) { return PackedLayout(layout).offset * sizeof(float); }

Result<Derived> Constants::Pack(const std::shared_ptr<Buffer>& constant, const Layout& layout) {
  Layout packed = PackedLayout(layout);
  const int64_t elements = std::exchange(packed.offset, 0);
  const Layout key = Distinct(layout);
  SharedEntry entry = Find(constant, key);
  if (entry == nullptr) {
    STRIDA_ASSIGN(const std::shared_ptr<Buffer> host, AllocateHost(elements * sizeof(float)));
    std::memset(host->host(), 0, host->size());
    Gather(constant->host(), key, reinterpret_cast<float*>(host->host()), packed);
    STRIDA_ASSIGN(entry, Add(constant, key, {host->host(), static_cast<size_t>(elements) * sizeof(float)}));
    constant->Evict(0, constant->size());
  }
  packed.offset = static_cast<int64_t>(entry->offset_bytes / sizeof(float));
  return Derived{{entry->buffer.get(), DType::kFloat32, packed}, entry};
}

Result<Derived> Constants::Make(const std::shared_ptr<Buffer>& constant, const std::string& name, size_t size_bytes,
                                const std::function<void(std::byte*)>& fill) {
  SharedEntry entry = Find(constant, name);
  if (entry == nullptr) {
    STRIDA_ASSIGN(const std::shared_ptr<Buffer> host, AllocateHost(size_bytes));
    std::memset(host->host(), 0, size_bytes);
    fill(host->host());
    STRIDA_ASSIGN(entry, Add(constant, name, {host->host(), size_bytes}));
  }
  return Derived{{entry->buffer.get(), DType::kUint32, {.offset = static_cast<int64_t>(entry->offset_bytes / 4)}},
                 entry};
}

Constants::Index Constants::IndexOf(const Buffer& constant, const Key& key) {
  const auto* name = std::get_if<std::string>(&key);
  return {reinterpret_cast<uintptr_t>(&constant),
          name != nullptr ? std::hash<std::string>()(*name) : static_cast<uint64_t>(std::get<Layout>(key).offset)};
}

Constants::SharedEntry Constants::Find(const std::shared_ptr<Buffer>& constant, const Key& key) const {
  for (auto [it, end] = entries_.equal_range(IndexOf(*constant, key)); it != end; ++it) {
    if (!it->second->constant.expired() && it->second->key == key) return it->second;
  }
  return nullptr;
}

Result<Constants::SharedEntry> Constants::Add(const std::shared_ptr<Buffer>& constant, const Key& key,
                                              std::span<const std::byte> bytes) {
  const size_t shared_bytes = std::min(std::clamp(size_bytes_, kMinSharedBytes, kMaxSharedBytes), max_buffer_bytes_);
  Entry entry{constant, key, shared_.lock(), shared_used_bytes_, bytes.size()};
  const bool small = bytes.size() <= shared_bytes / 8;
  if (!small || !entry.buffer || entry.offset_bytes + bytes.size() > entry.buffer->size()) {
    STRIDA_ASSIGN(entry.buffer, stream_.Allocate(small ? shared_bytes : bytes.size()));
    entry.offset_bytes = 0;
  }
  STRIDA_TRY(stream_.Upload(bytes, {entry.buffer.get(), entry.offset_bytes}));
  if (small) {
    shared_ = entry.buffer;
    shared_used_bytes_ = AlignUp(entry.offset_bytes + bytes.size(), kHostAlignment);
  }
  const auto added = entries_.emplace(IndexOf(*constant, key), std::make_shared<Entry>(std::move(entry)));
  size_bytes_ += bytes.size();
  return added->second;
}

void Constants::Sweep() {
  if (sweeps_to_skip_-- > 0) return;
  uintptr_t previous = 0;
  int idle = 0;
  std::erase_if(entries_, [&](const auto& item) {
    if (std::exchange(previous, item.first.first) != item.first.first) idle = 0;
    const Entry& entry = *item.second;
    const auto* layout = std::get_if<Layout>(&entry.key);
    const bool is_idle = (layout == nullptr || layout->rank() > 0) && item.second.use_count() == 1;
    const bool goes = entry.constant.expired() || (is_idle && ++idle > kMaxIdleForms);
    if (goes) size_bytes_ -= entry.size_bytes;
    return goes;
  });
  sweeps_to_skip_ = entries_.size() / kEntriesPerSweep;
}

}  // namespace strida::gpu
