#include "convert/literals.h"

#include <memory>

namespace strida {
namespace {

template <typename T>
class ListBuffer final : public Buffer {
 public:
  explicit ListBuffer(std::span<const T> values) : values_(values.begin(), values.end()) {
    values_.reserve(1);  // A host buffer has an address even when it is empty.
    host_ = reinterpret_cast<std::byte*>(values_.data());
    size_ = values.size_bytes();
  }

 private:
  std::vector<T> values_;
};

template <typename T>
Tensor MakeTensor(DType type, const Dims& shape, std::span<const T> values) {
  return {.type = type, .shape = shape, .buffer = std::make_shared<ListBuffer<T>>(values)};
}

}  // namespace

Tensor IntegerList(std::span<const int64_t> values) { return MakeTensor(DType::kInt64, {std::ssize(values)}, values); }
Tensor FloatList(std::span<const float> values) { return MakeTensor(DType::kFloat32, {std::ssize(values)}, values); }
Tensor IntegerScalar(int64_t value) { return MakeTensor<int64_t>(DType::kInt64, {}, {&value, 1}); }
Tensor FloatScalar(float value) { return MakeTensor<float>(DType::kFloat32, {}, {&value, 1}); }
Tensor BoolList(bool value) {
  const uint8_t byte = value ? 1 : 0;
  return MakeTensor<uint8_t>(DType::kBool, {1}, {&byte, 1});
}

Attribute IntAttribute(std::string name, int64_t value) { return {std::move(name), std::vector<int64_t>{value}}; }

std::optional<std::vector<int64_t>> ToIntegers(const Tensor& tensor, int64_t most) {
  if (tensor.count() > most) return std::nullopt;
  const auto widen = [](auto elements) { return std::vector<int64_t>(elements.begin(), elements.end()); };
  if (tensor.type == DType::kInt32) return widen(tensor.elements<int32_t>());
  if (tensor.type == DType::kInt64) return widen(tensor.elements<int64_t>());
  return std::nullopt;
}

}  // namespace strida
