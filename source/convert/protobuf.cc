#include "convert/protobuf.h"

#include <bit>

namespace strida::protobuf {
namespace {

template <typename Visit>
void ForEachNumber(const Field& field, pbf_wire_type wire, Visit visit) {
  if (field.wire == wire) return visit(field.bits);
  const char* next = field.Bytes().data();
  const char* end = next + field.payload.size();
  if (wire == pbf_wire_type::varint) {
    while (next != end) visit(protozero::decode_varint(&next, end));
    return;
  }
  const size_t width = wire == pbf_wire_type::fixed32 ? 4 : 8;
  if (field.payload.size() % width != 0) throw Malformed("a list of numbers ends inside a number");
  for (; next != end; next += width) {
    uint64_t bits = 0;
    std::memcpy(&bits, next, width);
    visit(bits);
  }
}

}  // namespace

Status Parse(const std::function<void()>& read) {
  try {
    read();
    return {};
  } catch (const Malformed& error) {
    return InvalidModel("{}", error.cause);
  } catch (const protozero::end_of_buffer_exception&) {
    return InvalidModel("it is cut short (truncated)");
  } catch (const protozero::exception&) {
    return InvalidModel("its bytes are not valid protobuf");
  }
}

void AppendInts(const Field& field, std::vector<int64_t>& values) {
  ForEachNumber(field, pbf_wire_type::varint, [&](uint64_t bits) { values.push_back(static_cast<int64_t>(bits)); });
}

void AppendFloats(const Field& field, std::vector<float>& values) {
  ForEachNumber(field, pbf_wire_type::fixed32,
                [&](uint64_t bits) { values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits))); });
}

std::string_view Name(const Field& field) {
  if (!IsName(field.Bytes())) throw Malformed("a name is not valid UTF-8");
  return field.payload;
}

Result<int64_t> ReadElements(std::string_view message, NumberList list, const Tensor& tensor) {
  const int64_t room = tensor.count();
  const int size = SizeOf(tensor.type);
  int64_t count = 0;
  // Narrow types, float16's bit patterns among them, are the low bytes of a wider number.
  const auto store = [&](uint64_t bits) {
    if (tensor.type == DType::kBool) bits = bits != 0 ? 1 : 0;
    if (count < room) std::memcpy(tensor.data() + count * size, &bits, size);
    ++count;
  };
  const auto read = [&](const Field& field) {
    if (field.number == list.number) ForEachNumber(field, list.wire, store);
  };
  if (!Parse([&] { ForEachField(message, read); }).ok()) return InvalidModel("its list of elements is damaged");
  return count;
}

}  // namespace strida::protobuf
