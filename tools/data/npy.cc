#include "data/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "data/output_file.h"

namespace strida::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::pair<std::string_view, DType> kTypes[] = {
    {"f2", STRIDA_FLOAT16}, {"f4", STRIDA_FLOAT32}, {"f8", STRIDA_FLOAT64}, {"b1", STRIDA_BOOL},
    {"i1", STRIDA_INT8},    {"i2", STRIDA_INT16},   {"i4", STRIDA_INT32},   {"i8", STRIDA_INT64},
    {"u1", STRIDA_UINT8},   {"u2", STRIDA_UINT16},  {"u4", STRIDA_UINT32},  {"u8", STRIDA_UINT64},
};

// A Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
std::string ReadHeader(ByteSource& source) {
  if (source.remaining() < kMagic.size() || source.ReadString(kMagic.size()) != kMagic) Fail("it is not a NumPy array");
  const int version = source.ReadString(2)[0];
  if (version < 1 || version > 3) Fail("version {} of the .npy format is not supported", version);
  uint32_t length = 0;
  source.Read(std::as_writable_bytes(std::span(&length, 1)).first(version == 1 ? 2 : 4));
  if (length > UINT16_MAX) Fail("its header is damaged: it claims {} bytes", length);
  std::string header = source.ReadString(length);
  std::erase(header, ' ');
  std::replace(header.begin(), header.end(), '"', '\'');
  return header;
}

// The text from the key's value to the end of the header.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const std::string label = Format("'{}':", key);
  const size_t start = header.find(label);
  if (start == std::string_view::npos) Fail("its header is damaged: it has no '{}'", key);
  return header.substr(start + label.size());
}

DType ParseType(std::string_view text) {
  const std::string_view code = text.starts_with('\'') ? text.substr(1, text.find('\'', 1) - 1) : "structured";
  for (const auto& [name, dtype] : kTypes) {
    if (code.size() == 3 && code.find_first_of("<>|=") == 0 && code.ends_with(name)) return dtype;
  }
  Fail("its elements are '{}'; only floats, integers and bool are supported", code);
}

Shape ParseShape(std::string_view text) {
  Shape shape;
  while (text.starts_with(shape.empty() ? '(' : ',')) {
    text.remove_prefix(1);
    if (text.starts_with(')')) return shape;
    const std::from_chars_result end = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (end.ec != std::errc()) break;
    text.remove_prefix(end.ptr - text.data());
    if (text.starts_with('L')) text.remove_prefix(1);  // From Python 2.
    if (text.starts_with(')')) return shape;
  }
  Fail("its header is damaged: the shape cannot be read");
}

void SwapBytes(Array& array) {
  const size_t width = strida_dtype_size(array.dtype);
  for (size_t i = 0; i < array.bytes.size(); i += width) std::reverse(&array.bytes[i], &array.bytes[i] + width);
}

Array FromFortranOrder(const Array& source) {
  Array array = Array::Zeros(source.dtype, source.shape);
  const size_t width = strida_dtype_size(source.dtype);
  for (size_t from = 0; from < source.bytes.size() / width; ++from) {
    // The first axis is the lowest digit of `from`, and the highest of `to`.
    size_t to = 0;
    size_t rest = from;
    for (const int64_t size : source.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(&array.bytes[to * width], &source.bytes[from * width], width);
  }
  return array;
}

}  // namespace

Array ReadNpy(ByteSource& source) {
  const std::string header = ReadHeader(source);
  const DType dtype = ParseType(ValueOf(header, "descr"));
  Shape shape = ParseShape(ValueOf(header, "shape"));
  const std::string_view order = ValueOf(header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False"))
    Fail("its header is damaged: the order cannot be read");
  source.Require(SizeInBytes(dtype, shape));
  Array array = Array::Zeros(dtype, std::move(shape));
  source.Read(array.bytes);
  if (source.remaining() > 0) Fail("{} more bytes follow its {}", source.remaining(), Describe(array.view()));

  array.NormalizeBooleans();
  if (ValueOf(header, "descr").starts_with("'>")) SwapBytes(array);
  if (order.starts_with("True")) return FromFortranOrder(array);
  return array;
}

std::string NpyHeader(const TensorView& tensor) {
  const auto* type =
      std::find_if(std::begin(kTypes), std::end(kTypes), [&](const auto& row) { return row.second == tensor.dtype(); });
  if (type == std::end(kTypes))
    Fail("NumPy's files cannot hold {}; add a Cast to the model, or run it from Python",
         strida_dtype_name(tensor.dtype()));
  std::string header = Format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type->first,
                              Join(tensor.shape()), tensor.shape().size() == 1 ? "," : "");
  constexpr size_t kPrefixBytes = kMagic.size() + 4;
  header.append(63 - (kPrefixBytes + header.size()) % 64, ' ').push_back('\n');
  const char version_and_length[] = {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return std::string(kMagic).append(version_and_length, 4) + header;
}

void WriteNpy(const std::string& path, const TensorView& tensor) {
  WriteFile(path, {NpyHeader(tensor), {static_cast<const char*>(tensor.data()), tensor.size_bytes()}});
}

}  // namespace strida::cli
