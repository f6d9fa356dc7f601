#include "program/program.h"

#include <algorithm>

namespace strida {
namespace {

// What each costs in all, from lowering to the kernels.
constexpr int kValueBytes = 1024;
constexpr int kRegionBytes = 1536;
constexpr int kOperationBytes = 4096;

Status TooLarge(int limit, std::string_view what) {
  return Unsupported("the plan would have more than {} {}, which is the limit; use a loop, or fewer pieces", limit,
                     what);
}

}  // namespace

std::string ToString(Value value) { return Format("{}{}", value.type(), value.shape()); }

void Program::Note(const Status& status) {
  if (status_.ok()) status_ = status;
}

ValueInfo& Program::NewValue(DType type, const Shape& shape, Origin origin) {
  const Status checked = CheckShape(shape);
  Note(checked);
  if (status_.ok()) status_ = value_count() < kMaxValues ? charge_.Take(kValueBytes) : TooLarge(kMaxValues, "tensors");
  ValueInfo& info = values_.emplace_back(ValueInfo{.regions = std::pmr::vector<Region>(&memory_)});
  info.program = this;
  info.id = value_count() - 1;
  info.type = type;
  // A refused shape becomes an empty one, so that nothing is computed from its sizes.
  info.shape = checked.ok() ? shape : Shape(shape.size(), 0);
  info.origin = IsEmpty(info.shape) ? Origin::kVirtual : origin;
  info.node = node_;
  return info;
}

Value Program::AddInput(int number, DType type, const View& stored, bool transient) {
  ValueInfo& info = NewValue(type, stored.sizes, Origin::kInput);
  info.input = number;
  info.stored = stored;
  info.transient = transient;
  return Value(info);
}

Value Program::AddConstant(const Tensor& tensor) {
  ValueInfo& info = NewValue(tensor.type, ToShape(tensor.shape), Origin::kConstant);
  info.constant = tensor.buffer;
  info.fixed = true;
  return Value(info);
}

Value Program::AddConstant(DType type, const Dims& shape, std::span<const Scalar> elements) {
  const Result<Tensor> tensor = Tensor::Allocate(type, shape);
  if (!tensor.ok()) {
    Note(tensor.status());
    return AddVirtual(type, Shape(shape.size(), 0), {});
  }
  for (size_t i = 0; i < elements.size(); ++i) Store(type, tensor->data() + i * SizeOf(type), elements[i]);
  return AddConstant(*tensor);
}

Value Program::AddIntegers(DType type, const Dims& shape, std::span<const Extent> elements) {
  if (!Varies(elements)) {
    std::vector<Scalar> scalars;
    scalars.reserve(elements.size());
    for (const Extent element : elements) scalars.push_back({element.Pin()});
    return AddConstant(type, shape, scalars);
  }
  ValueInfo& info = NewValue(type, ToShape(shape), Origin::kLiteral);
  info.literal.assign(elements.begin(), elements.end());
  return Value(info);
}

Value Program::AddVirtual(DType type, const Shape& shape, std::vector<Region> regions) {
  ValueInfo& info = NewValue(type, shape, Origin::kVirtual);
  std::erase_if(regions, [](const Region& region) { return IsEmpty(region.to.sizes); });
  region_count_ += std::ssize(regions);
  if (status_.ok()) {
    status_ = region_count_ <= kMaxRegions ? charge_.Take(uint64_t{kRegionBytes} * regions.size())
                                           : TooLarge(kMaxRegions, "regions");
  }
  if (!IsEmpty(info.shape)) info.regions.assign(regions.begin(), regions.end());
  info.fixed = !Varies(shape) && std::all_of(info.regions.begin(), info.regions.end(), [&](const Region& region) {
    return values_[region.source].fixed && !region.from.varies() && !region.to.varies();
  });
  return Value(info);
}

Value Program::AddOperation(Operation operation, DType type, const Shape& shape) {
  ValueInfo& info = NewValue(type, shape, Origin::kComputed);
  if (info.origin != Origin::kComputed) return Value(info);
  charge_.Overdraw(kOperationBytes);
  info.fixed = operation.kind == Operation::kCompute && !Varies(shape) &&
               std::all_of(operation.inputs.begin(), operation.inputs.end(), [](Value input) { return input->fixed; });
  info.operation = static_cast<int>(operations_.size());
  operation.output = Value(info);
  operation.nodes = {node_};
  operations_.push_back(std::move(operation));
  return Value(info);
}

Value Program::Add(Primitive primitive, std::vector<Value> inputs, DType type, const Shape& shape) {
  return AddOperation({.primitive = std::move(primitive), .inputs = std::move(inputs)}, type, shape);
}

const Encoding* Program::EncodingOf(Value value) const {
  const auto found = encodings_.find(value.id());
  return found != encodings_.end() ? &found->second : nullptr;
}

Value Program::AddJoin(DType type, const Shape& shape) { return AddOperation({.kind = Operation::kJoin}, type, shape); }

Value Program::AddAppend(Value room, Value tail) {
  return AddOperation({.kind = Operation::kAppend, .inputs = {room, tail}}, room.type(), room.shape());
}

}  // namespace strida
