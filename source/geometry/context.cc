#include "geometry/context.h"

#include "geometry/checks.h"

namespace strida {
namespace {

// After the program has refused a shape, regions may reach outside their sources.
Result<const Contents::Elements*> Require(Contents& contents, Value value) {
  STRIDA_TRY(value.program().status());
  STRIDA_TRY(CheckListLength(ElementCount(Now(value.shape())), "numbers from one input"));
  const Contents::Elements* elements = contents.Of(value, Contents::Need::kRequired);
  if (elements == nullptr) return NotYetKnown();
  return elements;
}

}  // namespace

Status NotYetKnown() { return {ErrorCode::kNotYetKnown, "it needs the values of a tensor that cannot be read"}; }

Context::Context(const Node& node, std::vector<Item> inputs, Program& program, Contents& contents,
                 Environment& environment)
    : node_(node),
      inputs_(std::move(inputs)),
      outputs_(node.outputs.size()),
      program_(program),
      contents_(contents),
      environment_(environment) {}

Status Context::SetOutput(Item item, int i) {
  if (wants_output(i)) outputs_[i] = std::move(item);
  return {};
}

template <typename T>
const T* Context::Find(std::string_view name, std::string_view kind, bool single) {
  const AttributeValue* attribute = node_.Find(name);
  if (attribute == nullptr) return nullptr;
  const T* value = std::get_if<T>(attribute);
  if constexpr (requires { value->size(); }) {
    if (value != nullptr && single && value->size() != 1) value = nullptr;
  }
  if (value == nullptr) attribute_status_ = InvalidModel("attribute '{}' must be {}", name, kind);
  return value;
}

int64_t Context::Int(std::string_view name, int64_t fallback) {
  const auto* value = Find<std::vector<int64_t>>(name, "one integer", true);
  return value != nullptr ? value->front() : fallback;
}

float Context::Float(std::string_view name, float fallback) {
  const auto* value = Find<std::vector<float>>(name, "one float", true);
  return value != nullptr ? value->front() : fallback;
}

std::string Context::String(std::string_view name, std::string_view fallback) {
  const auto* value = Find<std::string>(name, "a string", false);
  return value != nullptr ? *value : std::string(fallback);
}

Dims Context::Ints(std::string_view name, const Dims& fallback) {
  const auto* value = Find<std::vector<int64_t>>(name, "a list of integers", false);
  return value != nullptr ? Dims(value->begin(), value->end()) : fallback;
}

const Tensor* Context::TensorAttribute(std::string_view name) { return Find<Tensor>(name, "a tensor", false); }

Result<std::vector<Extent>> Context::ReadIntegers(Value value, std::string_view what) {
  if (!IsInteger(value.type())) return InvalidArgument("{} must be integers, not {}", what, value);
  STRIDA_ASSIGN(const Contents::Elements* elements, Require(contents_, value));
  return *elements;
}

Result<std::vector<double>> Context::ReadReals(Value value) {
  STRIDA_ASSIGN(const Contents::Elements* elements, Require(contents_, value));
  std::vector<double> reals;
  reals.reserve(elements->size());
  for (const Extent element : *elements) reals.push_back(Cast(value.type(), DType::kFloat64, {element.Pin()}).real());
  return reals;
}

std::optional<std::vector<Extent>> Context::PeekIntegers(Value value) {
  if (!IsInteger(value.type()) || !program_.status().ok()) return std::nullopt;
  const Contents::Elements* elements = contents_.Of(value, Contents::Need::kOptional);
  return elements != nullptr ? std::optional(*elements) : std::nullopt;
}

}  // namespace strida
