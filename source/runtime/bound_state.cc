#include "runtime/bound_state.h"

#include <algorithm>
#include <bit>

#include "geometry/checks.h"
#include "runtime/growth.h"

namespace strida {
namespace {

constexpr int64_t kMaxWaste = 8;
constexpr int64_t kSmallRoom = 1 << 24;

// As in a Python slice.
int64_t ClampIndex(int64_t index, int64_t size) {
  return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
}

}  // namespace

Status BoundState::Link(int input, int output) {
  const GraphValue& in = Declaration(input);
  const GraphValue& out = graph_.values[graph_.outputs[output]];
  if (HasInput(input)) return InvalidArgument("input '{}' is bound twice; give it one output", in.name);
  const bool ranks_differ =
      in.declared.shape && out.declared.shape && in.declared.shape->size() != out.declared.shape->size();
  if (out.declared.type != DType::kUnknown &&
      (out.declared.type != in.declared.type || out.declared.is_array != in.declared.is_array || ranks_differ)) {
    return InvalidArgument("output '{}' is {}, so it cannot be bound to input '{}', which is {}", out.name,
                           out.declared, in.name, in.declared);
  }
  slots_.push_back({.input = input, .output = output});
  slot_numbers_[input] = static_cast<int>(slots_.size()) - 1;
  is_bound_[output] = true;
  // Looking through a sequence for views of the caller's memory would cost its length in every run.
  if (in.declared.is_array) ports_.CopyInputs();
  return {};
}

const BoundState::Slot* BoundState::Find(int input) const {
  const bool found = input >= 0 && input < std::ssize(slot_numbers_) && slot_numbers_[input] >= 0;
  return found ? &slots_[slot_numbers_[input]] : nullptr;
}

Result<BoundState::Slot*> BoundState::Require(int input) {
  if (const Slot* slot = Find(input)) return &slots_[slot - slots_.data()];
  if (input < 0 || input >= std::ssize(graph_.inputs)) return InvalidArgument("there is no input number {}", input);
  return InvalidArgument("input '{}' is not state; bind an output to it when making the session",
                         Declaration(input).name);
}

Status BoundState::Feed(int input, RuntimeValue& value) {
  if (!HasInput(input)) return FeedPlain(input, value);
  const Slot& slot = *Find(input);
  if (ports_.IsSet(input)) return ports_.Feed(input, value);
  if (slot.set) {
    ReclaimRoom(slot.value.tensor);
    value = slot.value;
    return {};
  }
  const GraphValue& declaration = Declaration(input);
  if (declaration.constant || declaration.declared.is_optional) return ports_.Feed(input, value);
  return FeedZeros(input, value.tensor);
}

// An input that grows along with the state, such as an attention mask, would have new strides in every run, and so
// need a new plan. It is copied to where its strides last.
Status BoundState::FeedPlain(int input, RuntimeValue& value) {
  STRIDA_TRY(ports_.Feed(input, value));
  if (slots_.empty() || !value.tensor.block) return {};
  last_sizes_.resize(graph_.inputs.size());
  const Dims& sizes = value.tensor.layout.sizes;
  const Dims last = std::exchange(last_sizes_[input], sizes);
  if (last.size() != sizes.size()) return {};
  Dims room = sizes;
  for (int a = 0; a < sizes.size(); ++a) {
    if (sizes[a] <= last[a] || ElementCount(std::span(sizes).first(a)) == 1) continue;
    room[a] = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(sizes[a] + 1, kMinStateCapacity)));
  }
  if (room == sizes) return {};
  // The spare room of several axes multiplies.
  const bool affordable =
      CheckShape(room).ok() && ElementCount(room) <= std::max(kMaxWaste * ElementCount(sizes), kSmallRoom);
  return affordable ? engine_.Relocate(value.tensor, room) : Status();
}

Status BoundState::FeedZeros(int input, RuntimeTensor& tensor) {
  const DeclaredType& declared = Declaration(input).declared;
  const auto unknown = [](const DeclaredDim& dim) { return dim.size < 0; };
  if (declared.is_array) {
    return InvalidArgument("state '{}' is not set; pass the sequence as an input once, even if it is empty",
                           Declaration(input).name);
  }
  if (!declared.shape || std::any_of(declared.shape->begin(), declared.shape->end(), unknown)) {
    return InvalidArgument(
        "state '{}' is not set, and cannot start as zeros, since {} leaves its size open; pass it as an input once",
        Declaration(input).name, declared);
  }
  tensor.type = declared.type;
  tensor.layout = {};
  for (const DeclaredDim& dim : *declared.shape) tensor.layout.sizes.push_back(dim.size);
  STRIDA_TRY(CheckShape(tensor.layout.sizes));
  tensor.layout.strides.resize(tensor.layout.rank(), 0);
  if (tensor.layout.count() == 0) return {};
  STRIDA_ASSIGN(tensor.block, engine_.memory.UploadZero());
  return {};
}

Status BoundState::CheckFits(const Slot& slot) const {
  const DeclaredType& declared = Declaration(slot.input).declared;
  const RuntimeValue& value = slot.next;
  const auto refuse = [&](const std::string& found) {
    return InvalidArgument("output '{}' is {}, which does not fit the input '{}' that it is bound to, {}",
                           graph_.values[graph_.outputs[slot.output]].name, found, Declaration(slot.input).name,
                           declared);
  };
  if (!value.array) {
    const RuntimeTensor& tensor = value.tensor;
    const bool fits = !declared.is_array && tensor.type == declared.type && declared.Admits(tensor.layout.sizes);
    return fits ? Status() : refuse(Format("{}{}", tensor.type, tensor.layout.sizes));
  }
  const ElementType& element = value.array->element;
  if (element.absent) return declared.is_optional ? Status() : refuse("an empty optional");
  const bool fits = declared.is_array && (element.type == declared.type || element.type == DType::kUnknown);
  return fits ? Status() : refuse(Format("a sequence of {}", element.type));
}

Status BoundState::Own(RuntimeTensor& tensor) {
  const bool borrowed = tensor.block && tensor.block->free_list == nullptr;
  return borrowed ? engine_.Relocate(tensor, tensor.layout.sizes) : Status();
}

Status BoundState::Commit(const GraphRunner& runner) {
  Status status;
  for (Slot& slot : slots_) {
    slot.next = runner.output(slot.output);
    if (status.ok()) status = CheckFits(slot);
    if (status.ok()) status = Own(slot.next.tensor);
  }
  for (Slot& slot : slots_) {
    if (status.ok()) {
      slot.value = std::move(slot.next);  // A copy could fail, with some of the state replaced.
      slot.set = true;
      ports_.Unset(slot.input);
    }
    slot.next.Release();
  }
  return status;
}

Result<Output> BoundState::Copy(int input) {
  STRIDA_TRY(Require(input).status());
  const Counters counters = engine_.counters;
  RuntimeValue value;
  Output output;
  Status status = Feed(input, value);
  if (status.ok()) status = ports_.CopyOut(value, output);
  engine_.counters = counters;
  STRIDA_TRY(engine_.Finish(status));
  return output;
}

void BoundState::Clear(Slot& slot) {
  slot.set = false;
  slot.value.Release();
  ports_.Unset(slot.input);
}

Status BoundState::Reset(int input) {
  STRIDA_ASSIGN(Slot* const slot, Require(input));
  Clear(*slot);
  return {};
}

void BoundState::ResetAll() {
  for (Slot& slot : slots_) Clear(slot);
}

Status BoundState::Cut(int input, int64_t axis, int64_t begin, int64_t end) {
  STRIDA_ASSIGN(Slot* const slot, Require(input));
  const GraphValue& declaration = Declaration(input);
  const std::string what = Format("cannot cut state '{}'", declaration.name);
  RuntimeValue& value = slot->value;
  if (ports_.IsSet(input)) {
    // What the next run would start from becomes the state.
    RuntimeValue given;
    STRIDA_TRY(ports_.Feed(input, given));
    STRIDA_TRY(Own(given.tensor));
    value = std::move(given);
    slot->set = true;
    ports_.Unset(input);
  }
  if (!slot->set || (value.array && value.array->element.absent)) {
    return InvalidArgument("{}: it has no value yet; run the model first", what);
  }
  const Result<int> along = NormalizeAxis(axis, value.array ? 1 : value.tensor.layout.rank());
  STRIDA_TRY(along.status().In(what));
  const int64_t size = value.array ? value.array->size() : value.tensor.layout.sizes[*along];
  const int64_t first = ClampIndex(begin, size);
  const int64_t count = std::max<int64_t>(ClampIndex(end, size) - first, 0);

  if (value.array) {
    Ref<RuntimeArray> cut = engine_.arrays.Editable(value.array, 0);  // If this fails, the state stays.
    for (int64_t i = 0; i < first; ++i) cut->Erase(0);
    while (cut->size() > count) cut->Erase(cut->size() - 1);
    value.array = std::move(cut);
    return {};
  }
  Layout layout = value.tensor.layout;
  layout.offset += first * layout.strides[*along];
  layout.sizes[*along] = count;
  if (!declaration.declared.Admits(layout.sizes)) {
    return InvalidArgument("{} to shape {}: the model takes {}", what, layout.sizes, declaration.declared);
  }
  value.tensor.layout = std::move(layout);
  if (count == 0) value.Release();
  return {};
}

}  // namespace strida
