#include "data/onnx_data.h"

#include <protozero/pbf_reader.hpp>
#include <utility>

#include "base/text.h"
#include "data/small_types.h"

namespace strida::cli {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// Field numbers, from onnx.proto.
enum TensorField {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kTensorName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
};
enum SequenceField { kSequenceName = 1, kElementType = 2, kTensorValues = 3 };
enum OptionalField { kOptionalName = 1, kContentType = 2, kTensorValue = 3, kSequenceValue = 5 };

// protozero only asserts the wire type.
pbf_reader& Expect(pbf_reader& message, pbf_wire_type type) {
  if (message.wire_type() != type) Fail("it is damaged, or is not the kind of value that the model has there");
  return message;
}

protozero::data_view Bytes(pbf_reader& message) { return Expect(message, pbf_wire_type::length_delimited).get_view(); }

void Append(const void* data, size_t size, std::vector<std::byte>& bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes.insert(bytes.end(), first, first + size);
}

// A repeated field may be packed or not.
void AppendVarints(pbf_reader& message, std::vector<int64_t>& values) {
  if (message.wire_type() == pbf_wire_type::length_delimited) {
    for (const int64_t value : message.get_packed_int64()) values.push_back(value);
  } else {
    values.push_back(Expect(message, pbf_wire_type::varint).get_int64());
  }
}

void AppendFixed(pbf_reader& message, std::vector<std::byte>& bytes) {
  if (message.wire_type() == pbf_wire_type::fixed32) {
    const uint32_t bits = message.get_fixed32();
    Append(&bits, sizeof(bits), bytes);
  } else if (message.wire_type() == pbf_wire_type::fixed64) {
    const uint64_t bits = message.get_fixed64();
    Append(&bits, sizeof(bits), bytes);
  } else {
    const protozero::data_view packed = Bytes(message);
    Append(packed.data(), packed.size(), bytes);
  }
}

// Gives each element a byte. They come as a stream of bits, lowest first.
void Unpack(Array& array) {
  const uint64_t count = SizeInBytes(array.dtype, array.shape);
  const size_t bits = BitsOf(array.dtype);
  const std::vector<std::byte> packed = std::exchange(array.bytes, {});
  if (count / 8 > packed.size() || packed.size() != (count * bits + 7) / 8) {
    Fail("it is damaged or cut short: {} bytes do not make a {}", packed.size(), Describe(array.view()));
  }
  array.bytes.resize(count);
  for (uint64_t bit = 0; bit < count * bits; ++bit) {
    array.bytes[bit / bits] |= (packed[bit / 8] >> (bit % 8) & std::byte{1}) << (bit % bits);
  }
}

Array ParseTensor(pbf_reader message, std::string& name) {
  Array array{.dtype = STRIDA_UNKNOWN_DTYPE};
  std::vector<int64_t> integers;  // Or the bits of float16.
  while (message.next()) {
    switch (message.tag()) {
      case kDims:
        AppendVarints(message, array.shape);
        break;
      case kDataType:
        array.dtype = Expect(message, pbf_wire_type::varint).get_int32();
        break;
      case kTensorName:
        name = Bytes(message).to_string();
        break;
      case kRawData:
      case kFloatData:
      case kDoubleData:
        AppendFixed(message, array.bytes);
        break;
      case kInt32Data:
      case kInt64Data:
      case kUint64Data:
        AppendVarints(message, integers);
        break;
      case kExternalData:
        Fail("its elements are in another file, which is not supported for test data");
      default:
        message.skip();
    }
  }
  const size_t width = strida_dtype_size(array.dtype);
  if (width == 0) Fail("it is not a tensor of a supported type (its ONNX type number is {})", array.dtype);
  for (const int64_t& value : integers) Append(&value, width, array.bytes);  // The low bytes.
  const int bits = IsSmall(array.dtype) ? BitsOf(array.dtype) : 8;
  if (bits < 8 && (bits != 6 || integers.empty())) Unpack(array);  // A list of integers has one for each 6-bit element.
  if (array.bytes.size() != SizeInBytes(array.dtype, array.shape)) {
    Fail("it is damaged or cut short: {} bytes do not make a {}", array.bytes.size(), Describe(array.view()));
  }
  array.NormalizeBooleans();
  return array;
}

OnnxValue ParseSequence(pbf_reader message) {
  OnnxValue value;
  std::string element_name;
  while (message.next()) {
    if (message.tag() == kSequenceName) {
      value.name = Bytes(message).to_string();
    } else if (message.tag() == kTensorValues) {
      value.tensors.push_back(ParseTensor(pbf_reader(Bytes(message)), element_name));
    } else if (message.tag() == kElementType) {
      message.skip();
    } else {
      Fail("it is not a sequence of tensors, which the model has there");
    }
  }
  return value;
}

OnnxValue ParseValue(pbf_reader message, strida_kind kind) {
  if (kind == STRIDA_SEQUENCE) return ParseSequence(message);
  OnnxValue value;
  value.tensors.push_back(ParseTensor(message, value.name));
  return value;
}

OnnxValue ParseOptional(pbf_reader message, strida_kind kind) {
  OnnxValue value{.absent = true};
  while (message.next()) {
    if (message.tag() == kOptionalName) {
      value.name = Bytes(message).to_string();
    } else if (message.tag() == (kind == STRIDA_SEQUENCE ? kSequenceValue : kTensorValue)) {
      value.tensors = ParseValue(pbf_reader(Bytes(message)), kind).tensors;
      value.absent = false;
    } else if (message.tag() == kContentType) {
      message.skip();
    } else {
      Fail("it is not the optional that the model has there");
    }
  }
  return value;
}

}  // namespace

OnnxValue ParseOnnxValue(std::string_view bytes, const Port& port) {
  try {
    const pbf_reader message(bytes.data(), bytes.size());
    return port.is_optional != 0 ? ParseOptional(message, port.kind) : ParseValue(message, port.kind);
  } catch (const protozero::exception& error) {
    Fail("it is damaged or cut short ({})", error.what());
  }
}

}  // namespace strida::cli
