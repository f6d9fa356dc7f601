// Reading protobuf messages field by field. protozero reports bad bytes by throwing, and so does all that is here, up
// to Parse and ReadElements.
#pragma once

#include <functional>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "convert/text.h"
#include "core/tensor.h"

namespace strida::protobuf {

using protozero::pbf_wire_type;

struct Malformed : protozero::exception {
  explicit Malformed(const char* text) : cause(text) {}
  const char* what() const noexcept override { return cause; }

  const char* cause;
};

// Runs `read`. The message of an error is its cause alone.
Status Parse(const std::function<void()>& read);

// One field of a message, with its value read.
struct Field {
  uint32_t number = 0;
  pbf_wire_type wire = pbf_wire_type::varint;
  uint64_t bits = 0;
  std::string_view payload;

  void Expect(pbf_wire_type expected) const {
    if (wire != expected) throw Malformed("a field has the wrong encoding");
  }
  int64_t Int() const {
    Expect(pbf_wire_type::varint);
    return static_cast<int64_t>(bits);
  }
  std::string_view Bytes() const {
    Expect(pbf_wire_type::length_delimited);
    return payload;
  }
};

template <typename Visit>
void ForEachField(std::string_view message, Visit visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field{.number = reader.tag(), .wire = reader.wire_type()};
    if (field.wire == pbf_wire_type::varint) {
      field.bits = reader.get_uint64();
    } else if (field.wire == pbf_wire_type::fixed32) {
      field.bits = reader.get_fixed32();
    } else if (field.wire == pbf_wire_type::fixed64) {
      field.bits = reader.get_fixed64();
    } else {
      const protozero::data_view view = reader.get_view();
      field.payload = {view.data(), view.size()};
    }
    visit(field);
  }
}

// These take a repeated field, packed or not.
void AppendInts(const Field& field, std::vector<int64_t>& values);
void AppendFloats(const Field& field, std::vector<float>& values);

// Its text, which must pass IsName.
std::string_view Name(const Field& field);

// A repeated field that holds a tensor's elements.
struct NumberList {
  uint32_t number;
  pbf_wire_type wire;
};

// Stores as many as `tensor` has room for, and returns how many the message has.
Result<int64_t> ReadElements(std::string_view message, NumberList list, const Tensor& tensor);

}  // namespace strida::protobuf
