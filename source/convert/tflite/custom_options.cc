// Custom operators keep their options as bytes, which are most often a FlexBuffer.

#define FLATBUFFERS_LOCALE_INDEPENDENT 0  // Otherwise the header needs a library, for numbers that are text.
#include <flatbuffers/flexbuffers.h>

#include "convert/graphdef/messages.h"
#include "convert/text.h"
#include "convert/tflite/options.h"

namespace strida::tflite {
namespace {

tf::Option ToOption(std::string name, flexbuffers::Reference value) {
  if (value.IsFloat()) return {std::move(name), std::vector{value.AsFloat()}};
  if (value.IsIntOrUint() || value.IsBool()) return {std::move(name), std::vector{value.AsInt64()}};
  if (value.IsString()) return {std::move(name), value.AsString().str()};
  return {.name = std::move(name)};
}

// A list of TensorFlow's name for the operator and its NodeDef.
Status ReadFlexOptions(flexbuffers::Reference root, tf::Operation& operation) {
  const flexbuffers::Reference text = root.AsVector()[1];
  if (!text.IsString()) return InvalidModel("it has no NodeDef");
  STRIDA_ASSIGN(const tf::NodeDef node, tf::ParseNodeDef({text.AsString().c_str(), text.AsString().size()}));
  STRIDA_ASSIGN(tf::Attributes attributes, tf::ParseAttributes(node));
  operation.type = node.op;
  operation.options = std::move(attributes.options);
  return {};
}

// MediaPipe stores a C struct: the padding, and the strides of the width and the height.
Status ReadTransposedOptions(std::string_view bytes, tf::Operation& operation) {
  int32_t fields[3] = {};
  if (bytes.size() != sizeof(fields))
    return InvalidModel("its options have {} bytes, not {}", bytes.size(), sizeof(fields));
  std::memcpy(fields, bytes.data(), sizeof(fields));
  operation.options = {{"padding", fields[0] == 1   ? "SAME"
                                   : fields[0] == 2 ? "VALID"
                                                    : "unknown"},
                       {"strides", std::vector<int64_t>{1, fields[2], fields[1], 1}}};
  return {};
}

}  // namespace

Status ReadCustomOptions(std::string_view bytes, tf::Operation& operation, Allowance& allowance) {
  if (operation.type == "Convolution2DTransposeBias") return ReadTransposedOptions(bytes, operation);
  // TFLite's own lists. Reserve has a byte for the element type, which the elements tell too, and they always grow.
  if (operation.type == "TensorListSetItem")
    operation.options = {{"resize_if_index_out_of_bounds", std::vector<int64_t>{1}}};
  if (bytes.empty() || operation.type.starts_with("TensorList")) return {};

  // The verifier does not check that a key ends, so a zero follows the buffer.
  std::vector<uint8_t> aligned(bytes.begin(), bytes.end());
  aligned.push_back(0);
  std::vector<uint8_t> seen;
  const bool is_sound = bytes.size() >= 3 && bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE &&
                        flexbuffers::VerifyBuffer(aligned.data(), bytes.size(), &seen);
  const flexbuffers::Reference root =
      is_sound ? flexbuffers::GetRoot(aligned.data(), bytes.size()) : flexbuffers::Reference();
  if (operation.type.starts_with("Flex")) {
    return is_sound ? ReadFlexOptions(root, operation) : InvalidModel("its options are damaged");
  }
  if (!root.IsMap()) {
    operation.options.push_back({.name = "custom_options"});
    return {};
  }
  const flexbuffers::Map map = root.AsMap();
  for (size_t i = 0; i < map.size(); ++i) {
    const std::string name = map.Keys()[i].AsKey();
    if (!IsName(name)) return InvalidModel("its options are damaged");
    const flexbuffers::Reference value = map.Values()[i];
    STRIDA_TRY(
        allowance.TakeDescription(sizeof(tf::Option) + name.size() + (value.IsString() ? value.AsString().size() : 0)));
    if (!name.starts_with('_')) operation.options.push_back(ToOption(name, value));
  }
  return {};
}

}  // namespace strida::tflite
