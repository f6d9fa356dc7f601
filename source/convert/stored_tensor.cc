#include "convert/stored_tensor.h"

#include <algorithm>

#include "core/packing.h"

namespace strida {

Result<Dims> ToDims(const std::optional<std::vector<int64_t>>& shape) {
  if (!shape) return InvalidModel("a constant has no shape");
  if (const Status status = CheckShape(*shape); !status.ok()) return InvalidModel("{}", status.message());
  return Dims(shape->begin(), shape->end());
}

std::shared_ptr<Buffer> PartOf(const std::shared_ptr<Buffer>& file, std::string_view bytes) {
  return SliceHost(file, bytes.empty() ? 0 : reinterpret_cast<const std::byte*>(bytes.data()) - file->host(),
                   bytes.size());
}

Result<Tensor> StoredTensor(DType type, const Dims& shape, std::shared_ptr<Buffer> bytes, Allowance& allowance) {
  const Tensor raw{.type = type, .shape = shape, .buffer = std::move(bytes)};
  const uint64_t needed = PackedBytes(type, raw.count());
  if (raw.buffer->size() != needed)
    return InvalidModel("{}{} needs {} bytes but has {}", type, shape, needed, raw.buffer->size());
  STRIDA_TRY(allowance.TakeConstant(type, shape));
  if (IsPacked(type)) return Unpack(type, shape, {raw.data(), raw.buffer->size()});
  if (type != DType::kBool && reinterpret_cast<uintptr_t>(raw.data()) % SizeOf(type) == 0) return raw;
  STRIDA_ASSIGN(const Tensor copy, Tensor::Copy(type, shape, raw.data()));
  raw.buffer->Evict(0, raw.size_bytes());
  if (type == DType::kBool) {
    for (uint8_t& byte : copy.elements<uint8_t>()) byte = byte != 0 ? 1 : 0;
  }
  return copy;
}

Result<Tensor> Zeros(DType type, const Dims& shape, Allowance& allowance) {
  STRIDA_TRY(allowance.TakeConstant(type, shape));
  STRIDA_ASSIGN(const Tensor tensor, Tensor::Allocate(type, shape));
  std::memset(tensor.data(), 0, tensor.size_bytes());
  return tensor;
}

void RepeatFrom(const Tensor& tensor, int64_t element) {
  const size_t start = element * SizeOf(tensor.type);
  const size_t total = tensor.size_bytes() - start;
  for (size_t filled = SizeOf(tensor.type); filled < total; filled *= 2) {
    std::memcpy(tensor.data() + start + filled, tensor.data() + start, std::min(filled, total - filled));
  }
}

}  // namespace strida
