#include "placement.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace strida::test {
namespace {

constexpr std::byte kGuard{0xA5};
constexpr std::byte kGap{0xFF};  // Between the elements of inputs: NaN, or a wild index.
constexpr size_t kGuardBytes = 256;

void Require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

// A read-only copy of some bytes that ends at an inaccessible page, or else starts at one.
class FencedBuffer final : public Buffer {
 public:
  FencedBuffer(std::span<const std::byte> bytes, bool fence_end) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = AlignUp(bytes.size(), page);
    mapped_bytes_ = usable + 2 * page;
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    std::byte* first = static_cast<std::byte*>(mapping_) + page;
    size_ = bytes.size();
    host_ = fence_end ? first + usable - size_ : first;
    mprotect(first, usable, PROT_READ | PROT_WRITE);
    std::copy(bytes.begin(), bytes.end(), host_);
    mprotect(first, usable, PROT_READ);
  }
  ~FencedBuffer() override { munmap(mapping_, mapped_bytes_); }

 private:
  void* mapping_;
  size_t mapped_bytes_;
};

Axes MoveLast(Axes order, int axis) {
  order.Erase(static_cast<int>(std::find(order.begin(), order.end(), axis) - order.begin()));
  order.push_back(axis);
  return order;
}

// Makes the layouts of one problem. Some problems have only the dense layouts for which kernels have fast paths.
class LayoutMaker {
 public:
  explicit LayoutMaker(Random& random)
      : random_(random), wildness_(random.OneOf({0.0, 0.3, 1.0})), channels_last_(random.Chance(0.3)) {}

  // The lowest address is 0.
  Layout Make(const Array& array, int unit_axis) {
    const bool wild = random_.Chance(wildness_);
    Layout layout = {0, array.sizes, Dims(array.sizes.size())};
    const Axes order = Order(layout.rank(), unit_axis, wild);
    int64_t stride = wild && unit_axis == kAnyAxis ? random_.OneOf({1, 1, 1, 2, 3}) : 1;
    for (int i = layout.rank() - 1; i >= 0; --i) {
      const int a = order[i];
      const bool free = a != unit_axis || layout.sizes[a] == 1;
      if (free && !array.distinct.empty() && array.distinct[a] == 1) continue;
      layout.strides[a] = free && wild && random_.Chance(0.2) ? -stride : stride;
      if (wild && layout.sizes[a] == 1) {
        layout.strides[a] = random_.Int(-9, 9);
      } else {
        stride = stride * layout.sizes[a] + (wild ? random_.OneOf({0, 0, 1, 5}) : 0);
      }
    }
    layout.offset = -layout.begin();
    return layout;
  }

 private:
  // The axes from outermost to innermost.
  Axes Order(int rank, int unit_axis, bool wild) {
    Axes order = random_.Permutation(rank);
    if (!wild || random_.Chance(0.3)) {
      std::sort(order.begin(), order.end());
      if (channels_last_ && rank > 1) order = MoveLast(order, rank > 2 ? 1 : 0);
    }
    return unit_axis == kAnyAxis ? order : MoveLast(order, unit_axis);
  }

  Random& random_;
  double wildness_;
  bool channels_last_;
};

}  // namespace

Placement::Placement(Backend& backend, const Problem& problem, Random& random)
    : step{.primitive = problem.primitive, .label = "Operator 'under test'"}, backend_(backend) {
  LayoutMaker layouts(random);
  const UnitStrides needs = backend.Needs(problem.primitive, problem.outputs[0].sizes.size());
  for (const Array& input : problem.inputs) {
    PlaceInput(input, layouts.Make(input, step.inputs.empty() ? needs.input : kAnyAxis), random);
  }
  const size_t first_output = slots.size();
  size_t end = 0;
  for (const Array& output : problem.outputs) {
    Layout layout = layouts.Make(output, needs.output);
    layout.offset += random.OneOf({0, 0, 1, 3});
    const size_t start = AlignUp(end + kGuardBytes, backend.limits().alignment_bytes) + LeadBytes(output.type, random);
    end = start + layout.end() * SizeOf(output.type);
    step.outputs.push_back({output.type, layout, static_cast<int>(slots.size())});
    slots.push_back({nullptr, start});
  }
  output_buffer_ = *backend.Allocate(end + kGuardBytes);
  for (Binding& slot : std::span(slots).subspan(first_output)) slot.buffer = output_buffer_.get();
  ResetOutputs();
}

size_t Placement::LeadBytes(DType type, Random& random) const {
  const BackendLimits limits = backend_.limits();
  return random.OneOf({0, 0, 1, 3}) * (limits.host_memory ? SizeOf(type) : limits.alignment_bytes);
}

void Placement::PlaceInput(const Array& array, Layout layout, Random& random) {
  const int size = SizeOf(array.type);
  const size_t lead = array.constant ? 0 : LeadBytes(array.type, random);
  layout.offset += random.OneOf({0, 0, 1, 3});
  std::vector<std::byte> bytes(lead + layout.end() * size, kGap);
  auto value = array.values.begin();
  ForEachAddress(layout, [&](int64_t address) { Store(array.type, &bytes[lead + address * size], *value++); });

  const bool fence_end = random.Chance(0.8);
  std::shared_ptr<Buffer> buffer;
  if (array.constant || backend_.limits().host_memory) {
    buffer = std::make_shared<FencedBuffer>(bytes, fence_end);
  } else {
    buffer = *backend_.Allocate(bytes.size());
    Require(backend_.Upload(bytes, {buffer.get()}));
  }
  if (array.constant) {
    step.inputs.push_back({.type = array.type, .layout = layout, .constant = buffer});
  } else {
    step.inputs.push_back({array.type, layout, static_cast<int>(slots.size())});
    slots.push_back({input_buffers_.emplace_back(buffer).get(), lead});
  }
}

void Placement::ResetOutputs() {
  Require(backend_.Upload(std::vector(output_buffer_->size(), kGuard), {output_buffer_.get()}));
}

Result<std::vector<Array>> Placement::ReadOutputs() const {
  std::vector<std::byte> bytes(output_buffer_->size());
  STRIDA_TRY(backend_.Download({output_buffer_.get()}, bytes));
  std::vector<Array> outputs;
  for (const Operand& operand : step.outputs) {
    Array& output = outputs.emplace_back(Array{operand.type, operand.layout.sizes});
    ForEachAddress(operand.layout, [&](int64_t address) {
      std::byte* element = &bytes[slots[operand.slot].offset_bytes + address * SizeOf(operand.type)];
      // As a byte, so that a bool other than 0 or 1 shows.
      output.values.push_back(Load(operand.type == DType::kBool ? DType::kUint8 : operand.type, element));
      std::fill_n(element, SizeOf(operand.type), kGuard);
    });
  }
  const auto stray = std::find_if(bytes.begin(), bytes.end(), [](std::byte byte) { return byte != kGuard; });
  if (stray == bytes.end()) return outputs;
  return InvalidArgument("byte {} was written, which is in no output; the first output is bound at byte {}",
                         stray - bytes.begin(), slots[step.outputs[0].slot].offset_bytes);
}

std::string Describe(const Step& step) {
  std::string text = Describe(step.primitive);
  for (const Operand& input : step.inputs) {
    text += Format("\n  {} {} {}", input.constant ? "constant" : "input", input.type, input.layout);
  }
  for (const Operand& output : step.outputs) text += Format("\n  output {} {}", output.type, output.layout);
  return text;
}

}  // namespace strida::test
