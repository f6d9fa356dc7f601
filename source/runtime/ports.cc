#include "runtime/ports.h"

#include <algorithm>
#include <functional>

namespace strida {
namespace {

// The elements of a sequence come from a device in groups of up to this size, which bounds the memory that takes.
constexpr size_t kMaxGatheredBytes = size_t{16} << 20;

const RuntimeTensor& ElementOf(const RuntimeValue& value, size_t i) {
  return value.array ? (*value.array)[static_cast<int64_t>(i)] : value.tensor;
}

bool IsAligned(const void* data, DType type) { return reinterpret_cast<uintptr_t>(data) % SizeOf(type) == 0; }

// From the first element of a resident tensor to the last.
std::span<std::byte> HostBytes(const TensorRef& tensor) {
  const Layout& layout = *tensor.layout;
  if (layout.count() == 0 || tensor.resident.buffer->host() == nullptr) return {};
  std::byte* const origin = tensor.resident.buffer->host() + tensor.resident.offset_bytes;
  return {origin + layout.begin() * SizeOf(tensor.type), origin + layout.end() * SizeOf(tensor.type)};
}

Status UnsetInOutput(int64_t position) { return UnsetSlot(position).In("a sequence that the model gives"); }

Status CheckInput(const GraphValue& value, const TensorRef& tensor) {
  const DeclaredType& declared = value.declared;
  if (tensor.type != declared.type) {
    return InvalidArgument("input '{}' is {}, but the model takes {}; convert it to {}", value.name, tensor.type,
                           declared, declared.type);
  }
  if (const Status status = CheckShape(tensor.shape); !status.ok()) return status.In(Format("input '{}'", value.name));
  if (!declared.Admits({tensor.shape.begin(), tensor.shape.end()})) {
    return InvalidArgument("input '{}' has shape [{}], but the model takes {}; reshape or resize it", value.name,
                           Join(tensor.shape), declared);
  }
  if (tensor.layout != nullptr) return {};
  if (ElementCount(tensor.shape) > 0 && (tensor.data == nullptr || !IsAligned(tensor.data, tensor.type))) {
    return InvalidArgument("the data of input '{}' is null or not aligned to its {}-byte elements", value.name,
                           SizeOf(tensor.type));
  }
  return {};
}

// Gives `tensor` a type, a shape and memory of its own. It keeps the last run's if nobody else holds that.
Status Renew(Tensor& tensor, DType type, const Dims& shape) {
  if (tensor.buffer.use_count() == 1 && tensor.type == type && tensor.shape == shape) {
    // Its last reader may have been another thread. Dropping a copy is the fence that ThreadSanitizer can see.
    std::shared_ptr(tensor.buffer).reset();
    return {};
  }
  tensor.buffer.reset();
  STRIDA_ASSIGN(tensor, Tensor::Allocate(type, shape));
  return {};
}

}  // namespace

Ports::Ports(Engine& engine, const Graph& graph)
    : engine_(engine),
      graph_(graph),
      host_memory_(engine.backend.limits().host_memory),
      inputs_(graph.inputs.size()),
      outputs_(graph.outputs.size()) {}

Status Ports::CheckInputNumber(int input) const {
  if (input >= 0 && input < std::ssize(inputs_)) return {};
  return InvalidArgument("there is no input number {}; the model has {}", input, inputs_.size());
}

Status Ports::SetAbsentInput(int input) {
  STRIDA_TRY(CheckInputNumber(input));
  const GraphValue& value = graph_.values[graph_.inputs[input]];
  InputPort& port = inputs_[input];
  port.set = port.absent = value.declared.is_optional;
  port.count = 0;
  return port.set ? Status() : InvalidArgument("input '{}' is not optional; pass a {}", value.name, value.declared);
}

Status Ports::SetInput(int input, std::span<const TensorRef> tensors, bool is_array) {
  STRIDA_TRY(CheckInputNumber(input));
  const GraphValue& value = graph_.values[graph_.inputs[input]];
  InputPort& port = inputs_[input];
  port.set = false;
  if (is_array != value.declared.is_array) {
    return InvalidArgument("input '{}' is a {}, but the model takes {}", value.name, is_array ? "sequence" : "tensor",
                           value.declared);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    const TensorRef& given = tensors[i];
    STRIDA_TRY(CheckInput(value, given));
    InputTensor& tensor = i < port.tensors.size() ? port.tensors[i] : port.tensors.emplace_back();
    tensor.type = given.type;
    tensor.resident = given.layout != nullptr;
    if (tensor.resident) {
      tensor.layout = *given.layout;
      tensor.block.binding = given.resident;
      tensor.buffer.Reset(HostBytes(given));
      continue;
    }
    tensor.layout.SetDense(given.shape);
    // Plans never write to their inputs.
    auto* data = static_cast<std::byte*>(const_cast<void*>(given.data));
    tensor.buffer.Reset({data, static_cast<size_t>(tensor.layout.count()) * SizeOf(given.type)});
    tensor.block.binding = {&tensor.buffer};
  }
  port.set = true;
  port.absent = false;
  port.is_array = is_array;
  port.count = tensors.size();
  return {};
}

Status Ports::CheckOutputNumber(int output) const {
  if (output >= 0 && output < std::ssize(outputs_)) return {};
  return InvalidArgument("there is no output number {}; the model has {}", output, outputs_.size());
}

Status Ports::RequireOutput(int output, DType type, std::span<const int64_t> shape) {
  STRIDA_TRY(CheckOutputNumber(output));
  STRIDA_TRY(CheckShape(shape));
  outputs_[output].required_type = type;
  outputs_[output].required_shape.assign(shape.begin(), shape.end());
  return {};
}

Status Ports::SetOutputBuffer(int output, std::span<std::byte> buffer) {
  STRIDA_TRY(CheckOutputNumber(output));
  outputs_[output].supplied = buffer;
  return {};
}

void Ports::Clear() {
  for (InputPort& port : inputs_) port.set = false;
  for (OutputPort& port : outputs_) {
    port.supplied = {};
    port.required_type.reset();
  }
}

void Ports::ListReadBytes() {
  read_.Clear();
  for (const InputPort& port : inputs_) {
    for (size_t i = 0; port.set && i < port.count; ++i)
      read_.Add({port.tensors[i].buffer.host(), port.tensors[i].buffer.size()});
  }
  read_.Sort();
}

Status Ports::CheckSuppliedBuffers(bool allowed) {
  written_.Clear();
  for (const OutputPort& port : outputs_) written_.Add(port.supplied);
  written_.Sort();
  // Of two that overlap, the later one is named.
  for (auto output = static_cast<int>(outputs_.size()); output-- > 0;) {
    const std::span<const std::byte> supplied = outputs_[output].supplied;
    if (supplied.empty()) continue;
    if (!allowed) {
      return InvalidArgument("output '{}' has a buffer, but this run gives tensors; clear it", OutputName(output));
    }
    if (read_.CountOverlaps(supplied) > 0 || written_.CountOverlaps(supplied) > 1) {
      return InvalidArgument("the buffer for output '{}' overlaps an input or another output; give it its own memory",
                             OutputName(output));
    }
  }
  return {};
}

Status Ports::BeginRun(OutputSink* sink) {
  sink_ = sink;
  ListReadBytes();
  STRIDA_TRY(CheckSuppliedBuffers(sink == nullptr));
  const auto is_read = [&](const std::shared_ptr<Buffer>& buffer) {
    return read_.CountOverlaps({buffer->host(), buffer->size()}) > 0;
  };
  std::erase_if(fed_back_, std::not_fn(is_read));
  for (OutputPort& port : outputs_) {
    for (Tensor& tensor : port.output.tensors) {
      if (tensor.buffer.use_count() > 1) tensor.buffer->charge = {};  // What the caller keeps is the caller's.
      if (tensor.buffer.use_count() == 1 && is_read(tensor.buffer)) fed_back_.push_back(std::move(tensor.buffer));
    }
  }
  return {};
}

Status Ports::Feed(int input, RuntimeValue& value) {
  InputPort& port = inputs_[input];
  const GraphValue& declared = graph_.values[graph_.inputs[input]];
  if (!port.set && declared.constant) {
    const TensorRef tensor{declared.constant->type, declared.constant->shape, declared.constant->data()};
    STRIDA_TRY(SetInput(input, {&tensor, 1}, false));
  } else if (!port.set) {
    if (!declared.declared.is_optional)
      return InvalidArgument("input '{}' is missing; pass a {}", declared.name, declared.declared);
    STRIDA_TRY(SetAbsentInput(input));
  }
  if (!port.is_array && !port.absent) return FeedTensor(port.tensors[0], value.tensor);
  value.array =
      engine_.arrays.New({.type = declared.declared.type, .absent = port.absent}, static_cast<int64_t>(port.count));
  for (size_t i = 0; i < port.count; ++i) {
    STRIDA_TRY(FeedTensor(port.tensors[i], value.array->Insert(value.array->size())));
  }
  return {};
}

Status Ports::FeedTensor(InputTensor& input, RuntimeTensor& tensor) {
  tensor.type = input.type;
  tensor.layout = input.layout;
  if (input.layout.count() == 0) return {};
  if (!input.resident && (copy_inputs_ || !host_memory_)) {
    STRIDA_ASSIGN(tensor.block, engine_.memory.Upload({input.buffer.host(), input.buffer.size()}));
    return {};
  }
  tensor.block = Ref(&input.block);
  return copy_inputs_ ? engine_.Relocate(tensor, input.layout.sizes) : Status();
}

Result<Binding> Ports::Stage(const Tensor& tensor, Ref<Block>& on_device) {
  on_device = {};
  if (host_memory_ || tensor.count() == 0) return Binding{tensor.buffer.get(), 0};
  STRIDA_ASSIGN(on_device, engine_.memory.Allocate(tensor.size_bytes()));
  return on_device->binding;
}

Status Ports::Unstage(const Tensor& tensor, Ref<Block>& on_device) {
  const Ref<Block> block = std::move(on_device);
  return block ? engine_.backend.Download(block->binding, {tensor.data(), tensor.size_bytes()}) : Status();
}

Result<Binding> Ports::Open(int output, DType type, const Dims& shape) {
  OutputPort& port = outputs_[output];
  if (port.required_type && (type != *port.required_type || shape != port.required_shape)) {
    return InvalidArgument("output '{}' is {}{}, but the caller has made room for {}{}", OutputName(output), type,
                           shape, *port.required_type, port.required_shape);
  }
  port.output.is_array = port.output.absent = false;
  port.output.tensors.resize(sink_ != nullptr ? 0 : 1);
  if (sink_ != nullptr) return sink_->Open(output, type, shape);
  Tensor& tensor = port.output.tensors[0];
  if (port.supplied.data() == nullptr) {
    STRIDA_TRY(Renew(tensor, type, shape));
    return Stage(tensor, port.on_device);
  }
  const size_t needed = ElementCount(shape) * SizeOf(type);
  if (needed > port.supplied.size() || !IsAligned(port.supplied.data(), type)) {
    return InvalidArgument("output '{}' is {}{} and needs {} bytes aligned to {}, but its buffer {}",
                           OutputName(output), type, shape, needed, SizeOf(type),
                           needed > port.supplied.size() ? Format("has {}", port.supplied.size()) : "is misaligned");
  }
  tensor.buffer.reset();
  if (port.borrowed.use_count() != 1) port.borrowed = std::make_shared<Borrowed>();
  port.borrowed->Reset(port.supplied);
  tensor.type = type;
  tensor.shape = shape;
  tensor.buffer = port.borrowed;
  return Stage(tensor, port.on_device);
}

Status Ports::Finish(int output, const RuntimeValue& value) {
  OutputPort& port = outputs_[output];
  if (sink_ != nullptr) return value.array ? CopyToSink(output, *value.array) : Status();
  if (!value.array) return Unstage(port.output.tensors[0], port.on_device);
  if (port.supplied.data() != nullptr && !value.array->element.absent) {
    return InvalidArgument("output '{}' is a sequence, which cannot be written to one buffer", OutputName(output));
  }
  return CopyOut(value, port.output);
}

Status Ports::CopyToSink(int output, const RuntimeArray& array) {
  outputs_[output].output = {.is_array = !array.element.absent, .absent = array.element.absent};
  for (int64_t i = 0; i < array.size(); ++i) {
    const RuntimeTensor& element = array[i];
    if (element.type == DType::kUnknown) return UnsetInOutput(i);
    STRIDA_ASSIGN(const Binding target, sink_->Open(output, element.type, element.layout.sizes));
    engine_.copier.Begin(target);
    engine_.copier.Add(element, Layout::Dense(element.layout.sizes));
    STRIDA_TRY(engine_.copier.Run());
  }
  return {};
}

Status Ports::CopyOut(const RuntimeValue& value, Output& output) {
  output.absent = value.array && value.array->element.absent;
  output.is_array = value.array && !output.absent;
  // An element with its buffer, however small, takes about this much.
  if (value.array) STRIDA_TRY(CheckBudget(value.array->size() * (sizeof(Tensor) + 2 * kHostAlignment)));
  output.tensors.resize(value.array ? value.array->size() : 1);
  const std::span<Tensor> tensors = output.tensors;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const RuntimeTensor& element = ElementOf(value, i);
    if (element.type == DType::kUnknown) return UnsetInOutput(static_cast<int64_t>(i));
    STRIDA_TRY(Renew(tensors[i], element.type, element.layout.sizes));
  }
  const size_t limit = std::min(kMaxGatheredBytes, engine_.backend.limits().max_buffer_bytes);
  for (size_t first = 0, end = 0; first < tensors.size(); first = end) {
    size_t size_bytes = tensors[end++].size_bytes();
    while (!host_memory_ && end < tensors.size() && size_bytes + tensors[end].size_bytes() <= limit) {
      size_bytes += tensors[end++].size_bytes();
    }
    STRIDA_TRY(end - first == 1 ? CopyOne(ElementOf(value, first), tensors[first])
                                : CopyGroup(value, first, tensors.subspan(first, end - first), size_bytes));
  }
  return {};
}

Status Ports::CopyOne(const RuntimeTensor& element, const Tensor& tensor) {
  Ref<Block> on_device;
  STRIDA_ASSIGN(const Binding target, Stage(tensor, on_device));
  engine_.copier.Begin(target);
  engine_.copier.Add(element, Layout::Dense(tensor.shape));
  STRIDA_TRY(engine_.copier.Run());
  return Unstage(tensor, on_device);
}

Status Ports::CopyGroup(const RuntimeValue& value, size_t first, std::span<const Tensor> tensors, size_t size_bytes) {
  if (size_bytes == 0) return {};
  STRIDA_ASSIGN(const Ref<Block> block, engine_.memory.Allocate(size_bytes));
  engine_.copier.Begin(block->binding);
  int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    Layout to = Layout::Dense(tensor.shape);
    to.offset = std::exchange(offset, offset + tensor.count());
    engine_.copier.Add(ElementOf(value, first++), to);
  }
  STRIDA_TRY(engine_.copier.Run());
  gathered_.resize(size_bytes);
  STRIDA_TRY(engine_.backend.Download(block->binding, gathered_));
  const std::byte* next = gathered_.data();
  for (const Tensor& tensor : tensors) {
    std::copy_n(std::exchange(next, next + tensor.size_bytes()), tensor.size_bytes(), tensor.data());
  }
  return {};
}

}  // namespace strida
