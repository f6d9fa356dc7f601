#include "test_backends/opaque_backend.h"

#include <algorithm>
#include <utility>

#include "reference/elements.h"
#include "reference/reference_backend.h"

namespace strida {
namespace {

struct OpaqueBuffer final : Buffer {
  OpaqueBuffer(const Backend& backend, std::shared_ptr<Buffer> bytes)
      : Buffer(nullptr, bytes->size()), owner(&backend), hidden(std::move(bytes)), written(size()) {}

  const Backend* owner;
  std::shared_ptr<Buffer> hidden;
  std::vector<bool> written;  // For each byte, whether the step being checked writes it.
};

// The host memory behind a range of one of the backend's buffers.
Result<Binding> Reveal(const Backend& backend, Binding binding, size_t size_bytes) {
  const auto* buffer = dynamic_cast<const OpaqueBuffer*>(binding.buffer);
  if (buffer == nullptr || buffer->owner != &backend) return InvalidArgument("this backend did not allocate a buffer");
  if (binding.offset_bytes > buffer->size() || size_bytes > buffer->size() - binding.offset_bytes) {
    return InvalidArgument("{} bytes at {} lie outside a buffer of {}", size_bytes, binding.offset_bytes,
                           buffer->size());
  }
  return Binding{buffer->hidden.get(), binding.offset_bytes};
}

bool HasUnitStride(const Operand& operand, int axis) {
  return axis == kAnyAxis || operand.layout.sizes[axis] == 1 || operand.layout.strides[axis] == 1;
}

// The first input that is broadcast to the output or to the scores, or the number of inputs if there is none.
size_t FirstMapInput(const Step& step) {
  if (std::holds_alternative<Map>(step.primitive)) return 0;
  const bool has_program = EpilogueOf(step.primitive) != nullptr || std::holds_alternative<Attention>(step.primitive);
  return has_program ? OwnInputCount(step.primitive) : step.inputs.size();
}

Status CheckLayouts(const Backend& backend, const Step& step) {
  if (std::holds_alternative<Raster>(step.primitive)) {
    const auto match = [](const Operand& a, const Operand& b) {
      return a.type == b.type && a.layout.sizes == b.layout.sizes;
    };
    if (std::ranges::equal(step.inputs, step.outputs, match)) return {};
    return InvalidArgument("the inputs and outputs of a raster do not pair up");
  }
  const Operand& output = step.outputs[0];
  Dims mapped = output.layout.sizes;
  if (std::holds_alternative<Attention>(step.primitive)) mapped.back() = step.inputs[1].layout.sizes.back();
  for (size_t i = FirstMapInput(step); i < step.inputs.size(); ++i) {
    if (step.inputs[i].layout.sizes != mapped) return InvalidArgument("input {} is not broadcast", i);
  }
  const UnitStrides needs = backend.Needs(step.primitive, output.layout.rank());
  if (HasUnitStride(output, needs.output) && (step.inputs.empty() || HasUnitStride(step.inputs[0], needs.input))) {
    return {};
  }
  return InvalidArgument("{} or {} lacks a unit stride", step.inputs[0].layout, output.layout);
}

Status CheckUnchanged(const Step& prepared, const Step& step) {
  if (prepared.varies && std::holds_alternative<Raster>(step.primitive)) return {};
  const auto same = [&](const Operand& a, const Operand& b) {
    return prepared.varies ? a.layout.strides == b.layout.strides : a.layout == b.layout;
  };
  if (std::ranges::equal(prepared.inputs, step.inputs, same) &&
      std::ranges::equal(prepared.outputs, step.outputs, same)) {
    return {};
  }
  return InvalidArgument("a layout has changed since Prepare in a way that the step does not allow");
}

// Calls visit(bit) with the `written` bit of each byte of each of the operands that has a slot.
template <typename Visit>
void ForEachByte(std::span<const Operand> operands, std::span<const Binding> slots, std::span<const Binding> host_slots,
                 Visit visit) {
  for (const Operand& operand : operands) {
    if (operand.constant) continue;
    auto& buffer = static_cast<OpaqueBuffer&>(*slots[operand.slot].buffer);
    const reference::Elements elements(operand, host_slots);
    // Two repeats show an overlap as well as any number.
    Dims sizes = elements.sizes();
    for (int a = 0; a < sizes.size(); ++a) {
      if (elements.stride_bytes(a) == 0) sizes[a] = std::min<int64_t>(sizes[a], 2);
    }
    for (const Dims& index : reference::Indices(sizes)) {
      const int64_t first = elements.At(index) - buffer.hidden->host();
      for (int i = 0; i < SizeOf(operand.type); ++i) visit(buffer.written[first + i]);
    }
  }
}

class OpaqueExecutable final : public Executable {
 public:
  OpaqueExecutable(const Backend& backend, std::span<const Step> steps, std::unique_ptr<Executable> kernels,
                   size_t& slot_count)
      : backend_(backend),
        steps_(steps),
        prepared_(steps.begin(), steps.end()),
        kernels_(std::move(kernels)),
        slot_count_(slot_count) {}

  Status Run(std::span<const Binding> slots, std::span<double> seconds) override {
    slot_count_ = slots.size();
    host_slots_.resize(slots.size());
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Status status = Check(prepared_[i], steps_[i], slots);
      if (!status.ok()) return status.In(steps_[i].label);
    }
    return kernels_->Run(host_slots_, seconds);
  }

  int dispatches() const override { return static_cast<int>(steps_.size()); }
  std::string KernelName(int step) const override { return Format("opaque_{}", PrimitiveName(steps_[step].primitive)); }

 private:
  Status Check(const Step& prepared, const Step& step, std::span<const Binding> slots) {
    STRIDA_TRY(CheckUnchanged(prepared, step));
    STRIDA_TRY(CheckLayouts(backend_, step));
    for (const Operand& input : step.inputs) STRIDA_TRY(Bind(input, slots));
    for (const Operand& output : step.outputs) {
      if (output.constant) return InvalidArgument("an output is a constant");
      STRIDA_TRY(Bind(output, slots));
    }
    return CheckOverlap(step, slots);
  }

  // Checks where an operand lies, and fills in its host slot.
  Status Bind(const Operand& operand, std::span<const Binding> slots) {
    const Layout& layout = operand.layout;
    if (std::ranges::any_of(layout.sizes, [](int64_t size) { return size <= 0; })) {
      return InvalidArgument("operand {} is empty", layout);
    }
    Binding binding = {operand.constant.get(), 0};
    if (!operand.constant) {
      if (operand.slot < 0 || operand.slot >= std::ssize(slots)) return InvalidArgument("no slot {}", operand.slot);
      STRIDA_ASSIGN(binding, Reveal(backend_, slots[operand.slot], 0));
      host_slots_[operand.slot] = binding;
    }
    if (binding.buffer->host() == nullptr) return InvalidArgument("a constant is not in host memory");
    if (binding.offset_bytes % OpaqueBackend::kAlignmentBytes != 0) {
      return InvalidArgument("a binding at {} is not aligned", binding.offset_bytes);
    }
    const size_t room = binding.buffer->size() - binding.offset_bytes;
    if (layout.begin() < 0 || std::cmp_greater(layout.end() * SizeOf(operand.type), room)) {
      return InvalidArgument("{} operand {} lies outside its {} bytes", operand.type, layout, room);
    }
    return {};
  }

  // Whether the step is a map, and the input is the very elements that it writes.
  static bool IsUpdatedInPlace(const Step& step, const Operand& input, std::span<const Binding> slots) {
    const Operand& output = step.outputs[0];
    if (!std::holds_alternative<Map>(step.primitive) || input.constant) return false;
    const auto first_byte = [&](const Operand& operand) {
      return std::pair(slots[operand.slot].buffer,
                       slots[operand.slot].offset_bytes + operand.layout.offset * SizeOf(operand.type));
    };
    for (int a = 0; a < output.layout.rank(); ++a) {
      if (output.layout.sizes[a] > 1 && input.layout.strides[a] != output.layout.strides[a]) return false;
    }
    return SizeOf(input.type) == SizeOf(output.type) && first_byte(input) == first_byte(output);
  }

  Status CheckOverlap(const Step& step, std::span<const Binding> slots) {
    bool written_twice = false;
    bool read_and_written = false;
    ForEachByte(step.outputs, slots, host_slots_, [&](auto written) {
      written_twice = written_twice || written;
      written = true;
    });
    for (const Operand& input : step.inputs) {
      if (IsUpdatedInPlace(step, input, slots)) continue;
      ForEachByte({&input, 1}, slots, host_slots_, [&](bool written) { read_and_written |= written; });
    }
    ForEachByte(step.outputs, slots, host_slots_, [](auto written) { written = false; });
    if (written_twice) return InvalidArgument("an output element is written twice");
    if (read_and_written) return InvalidArgument("an output overlaps an input");
    return {};
  }

  const Backend& backend_;
  std::span<const Step> steps_;
  std::vector<Step> prepared_;  // The steps as Prepare saw them.
  std::unique_ptr<Executable> kernels_;
  size_t& slot_count_;
  std::vector<Binding> host_slots_;
};

}  // namespace

OpaqueBackend::OpaqueBackend(OpaqueOptions options)
    : options_(std::move(options)), reference_(MakeReferenceBackend()) {}

BackendLimits OpaqueBackend::limits() const {
  return {.alignment_bytes = kAlignmentBytes,
          .max_buffer_bytes = options_.max_buffer_bytes,
          .max_map_inputs = options_.max_map_inputs,
          .host_memory = false,
          .attention = options_.attention};
}

Result<std::shared_ptr<Buffer>> OpaqueBackend::Allocate(size_t size_bytes) {
  if (size_bytes > options_.max_buffer_bytes) {
    return OutOfMemory("a buffer of {} bytes exceeds the limit of {}", size_bytes, options_.max_buffer_bytes);
  }
  STRIDA_ASSIGN(std::shared_ptr<Buffer> hidden, reference_->Allocate(size_bytes));
  std::fill_n(hidden->host(), size_bytes, kPoison);
  return std::make_shared<OpaqueBuffer>(*this, std::move(hidden));
}

Status OpaqueBackend::Upload(std::span<const std::byte> from, Binding to) {
  STRIDA_ASSIGN(const Binding hidden, Reveal(*this, to, from.size()));
  ++uploads_;
  counters_.bytes_uploaded += std::ssize(from);
  return reference_->Upload(from, hidden);
}

Status OpaqueBackend::Download(Binding from, std::span<std::byte> to) {
  STRIDA_ASSIGN(const Binding hidden, Reveal(*this, from, to.size()));
  ++downloads_;
  counters_.bytes_downloaded += std::ssize(to);
  return reference_->Download(hidden, to);
}

Status OpaqueBackend::Finish() { return std::exchange(late_error_, {}); }

UnitStrides OpaqueBackend::Needs(const Primitive& primitive, int rank) const {
  if (std::holds_alternative<Attention>(primitive)) return {.input = rank - 1, .output = rank - 1};
  return std::holds_alternative<Convolution>(primitive) ? UnitStrides{.input = 1, .output = 1} : UnitStrides{};
}

bool OpaqueBackend::Accepts(const Step& step) const {
  return std::holds_alternative<Raster>(step.primitive) ||
         std::ranges::count(options_.declined, PrimitiveName(step.primitive)) == 0;
}

Result<std::unique_ptr<Executable>> OpaqueBackend::Prepare(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (!Accepts(step)) return Unsupported("{}: {} was declined", step.label, PrimitiveName(step.primitive));
    if (FirstMapInput(step) < step.inputs.size() && std::ssize(step.inputs) > options_.max_map_inputs) {
      return Unsupported("{}: {} inputs exceed the limit of {}", step.label, step.inputs.size(),
                         options_.max_map_inputs);
    }
  }
  STRIDA_ASSIGN(std::unique_ptr<Executable> kernels, reference_->Prepare(steps));
  return std::make_unique<OpaqueExecutable>(*this, steps, std::move(kernels), last_slot_count_);
}

}  // namespace strida
