#include "runtime/entry.h"

#include <algorithm>

#include "core/on_exit.h"

namespace strida {
namespace {

// The most integers of one input that can be symbols, in a loop. Shapes and slice bounds have this few.
constexpr int64_t kMaxVaryingElements = 8;
// A count jumps about, so it gets room for the usual ones at once.
constexpr int64_t kMinCountCapacity = 512;

}  // namespace

bool History::HasChanged(const Key& key, int64_t value, bool lasting) {
  Seen& seen = seen_.try_emplace(key, Seen{value, epoch_}).first->second;
  if (!lasting && seen.epoch != epoch_) seen = {value, epoch_, seen.changed};
  return seen.changed = seen.changed || seen.value != value;
}

Entry::Probe& Entry::AddProbe(Probe::Kind kind, ValueId id) {
  ++questions_[id];
  probes_.push_back({.kind = kind, .id = id});
  return probes_.back();
}

Extent Entry::Observe(Probe& probe, int64_t value, bool may_vary, const char* what, Change change) {
  const auto part = static_cast<int>(probe.numbers.size());
  const bool varies =
      may_vary && Symbols::Fits(value) &&
      (history_.HasChanged({probe.id, questions_[probe.id], part}, value, scope_.streams || change == kSeenInAnyRun) ||
       change >= kExpected);
  probe.numbers.push_back({value, varies ? symbols_.size() : -1});
  if (!varies) return value;
  const int64_t capacity = scope_.streams && !scope_.in_loop ? kMinStateCapacity : Symbols::kMinCapacity;
  return symbols_.Add(Format(what, scope_.graph.values[probe.id].name, part), value,
                      change == kCounted && history_.is_generous() ? kMinCountCapacity : capacity);
}

// Without a loop or state, a new shape gets its own plan, whose memory has no gaps. So does a size of the caller's
// that decides a stride.
bool Entry::SizeMayVary(ValueId id, const Layout& layout, int axis) const {
  if (!scope_.streams) return scope_.in_loop;
  const bool callers = scope_.sink != nullptr && scope_.lifetimes.defined[id] < 0 && !scope_.state_inputs.contains(id);
  return !callers || !layout.IsDense() || ElementCount(std::span(layout.sizes).first(axis)) == 1;
}

Value Entry::AddInput(Probe& probe, const RuntimeTensor& tensor) {
  probe.number = static_cast<int>(inputs_.size());
  probe.element.type = tensor.type;
  probe.strides = tensor.layout.strides;
  inputs_.push_back({&tensor, probe.id});
  View view{.strides = tensor.layout.strides};
  const Dims& sizes = tensor.layout.sizes;
  for (int a = 0; a < sizes.size(); ++a) {
    const bool counted = (tensor.counted_axes >> a & 1) != 0;
    follows_counts_ = follows_counts_ || counted;
    view.sizes.push_back(Observe(probe, sizes[a], counted || SizeMayVary(probe.id, tensor.layout, a), "{}.shape[{}]",
                                 counted ? kCounted : kSeen));
  }
  view.offset = Observe(probe, tensor.layout.offset, true, "{}.offset", kSeenInAnyRun);
  const bool transient = scope_.in_loop ? scope_.lifetimes.last_read[probe.id] != kCaptured : scope_.streams;
  return program_.AddInput(probe.number, tensor.type, view, transient);
}

Item Entry::Import(ValueId id) {
  const RuntimeValue& value = scope_.frame[id];
  if (!value.array) return AddInput(AddProbe(Probe::kTensor, id), value.tensor);
  Probe& probe = AddProbe(Probe::kArray, id);
  probe.element = value.array->element;
  return TensorArray(probe.element,
                     {.array = id, .end = Observe(probe, value.array->size(), true, "{}.size", kExpected)});
}

Value Entry::Grow(Value input, int axis, Extent more) {
  const auto [tensor, id] = inputs_[input->input];
  Probe& probe = AddProbe(Probe::kGrowth, id);
  probe.number = static_cast<int>(growths_.size());
  growths_.push_back({.input = input->input, .axis = axis, .more = more});
  Growth& growth = growths_.back();
  // It fails only for a shape that is too large, which the Program refuses.
  if (!growth.Foresee(*tensor)) growth.grown.layout = tensor->layout;
  probe.strides = growth.grown.layout.strides;
  View view{Observe(probe, growth.grown.layout.offset, true, "grown({}).offset", kSeenInAnyRun), input.shape(),
            probe.strides};
  view.sizes[axis] += more;
  inputs_.push_back({&growth.grown, id});
  return program_.AddInput(static_cast<int>(inputs_.size()) - 1, input.type(), view);
}

Result<Value> Entry::Read(int array, Extent index) {
  const RuntimeTensor& element = (*scope_.frame[array].array)[index.Now()];
  if (element.type == DType::kUnknown) return UnsetSlot(index);
  Probe& probe = AddProbe(Probe::kElement, array);
  probe.index = index;
  return AddInput(probe, element);
}

Status Entry::Locate(Selection& selection) {
  const Value indices = selection.indices.input;
  return selection.Locate(*scope_.frame[selection.indices.array].array, indices ? &input(indices->input) : nullptr,
                          engine_.memory);
}

Result<Value> Entry::AddJoin(Selection join) {
  const RuntimeArray& array = *scope_.frame[join.indices.array].array;
  STRIDA_TRY(Locate(join));
  STRIDA_TRY(join.Measure(array));
  STRIDA_TRY(CheckShape(join.joined.layout.sizes));
  const bool in_place = join.LineUp(array);
  Probe& probe = AddProbe(in_place ? Probe::kJoinInPlace : Probe::kJoin, join.indices.array);
  probe.selection = static_cast<int>(selections_.size());
  Selection& added = selections_.emplace_back(std::move(join));
  if (in_place) return AddInput(probe, added.joined);
  const bool may_vary = scope_.in_loop || scope_.streams;
  Shape shape;
  for (const int64_t size : added.joined.layout.sizes) {
    shape.push_back(Observe(probe, size, may_vary, "joined({}).shape[{}]"));
  }
  return added.result = program_.AddJoin(added.joined.type, shape);
}

Result<Value> Entry::Join(const ArraySpan& span, int64_t axis, bool new_axis) {
  return AddJoin({.indices = {.array = span.array}, .span = span, .axis = axis, .new_axis = new_axis});
}

Result<Value> Entry::Gather(ArrayIndices indices) { return AddJoin({.indices = std::move(indices)}); }

Result<ArrayScatter> Entry::Scatter(ArrayIndices indices, Value rows) {
  const Access access = scope_.frame[indices.array].array->element.write_access();
  Probe& probe = AddProbe(Probe::kScatter, indices.array);
  probe.selection = static_cast<int>(selections_.size());
  Selection& scatter = selections_.emplace_back(Selection{.indices = std::move(indices), .access = access});
  STRIDA_TRY(Locate(scatter));
  return ArrayScatter{probe.selection, Observe(probe, scatter.reach, true, "scattered({}).size", kExpected), rows};
}

Status Entry::Download(const RuntimeTensor& tensor) {
  // A broadcast can stand for any number of elements, and a plan keeps a record of each.
  STRIDA_TRY(CheckBudget(tensor.layout.count() * (sizeof(Expected) + sizeof(Extent))));
  downloaded_.resize(tensor.layout.count() * SizeOf(tensor.type));
  return engine_.memory.Download(tensor, downloaded_.data());
}

std::optional<Contents::Elements> Entry::ReadInput(Value input, Contents::Need need) {
  const auto [tensor, id] = inputs_[input->input];
  const int64_t count = tensor->layout.count();
  const bool may_vary = IsInteger(input.type()) && count <= (scope_.in_loop ? kMaxVaryingElements : 1);
  const bool optional = need == Contents::Need::kOptional;
  if (optional && (!may_vary || count != 1 || Varies(input.shape()))) return std::nullopt;
  if (const Status status = Download(*tensor); !status.ok()) {
    status_ = status;
    return std::nullopt;
  }
  Pin(input.shape());

  Probe& probe = AddProbe(Probe::kContents, id);
  probe.number = input->input;
  Contents::Elements elements;
  for (int64_t i = 0; i < count; ++i) {
    const Scalar element = Load(input.type(), &downloaded_[i * SizeOf(input.type())]);
    elements.push_back(
        Observe(probe, element.bits, may_vary, count == 1 ? "{}" : "{}[{}]", optional ? kExpected : kSeen));
  }
  return elements;
}

bool Entry::Meets(const Expected& expected, int64_t value) {
  if (expected.symbol < 0) return value == expected.value;
  if (!Symbols::Fits(value)) return false;
  symbols_.Set(expected.symbol, value);
  return true;
}

bool Entry::MeetsAll(const Probe& probe, std::span<const int64_t> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (!Meets(probe.numbers[i], values[i])) return false;
  }
  return true;
}

bool Entry::MatchesTensor(const Probe& probe, const RuntimeTensor& tensor) {
  const Layout& layout = tensor.layout;
  if (tensor.type != probe.element.type || layout.rank() != probe.strides.size()) return false;
  for (int a = 0; tensor.block && a < layout.rank(); ++a) {
    if (layout.sizes[a] > 1 && layout.strides[a] != probe.strides[a]) return false;
  }
  inputs_[probe.number].tensor = &tensor;
  return MeetsAll(probe, layout.sizes) && Meets(probe.numbers.back(), layout.offset);
}

bool Entry::MatchesContents(const Probe& probe) {
  const RuntimeTensor& tensor = input(probe.number);
  if (tensor.layout.count() != std::ssize(probe.numbers) || !Download(tensor).ok()) return false;
  for (size_t i = 0; i < probe.numbers.size(); ++i) {
    if (!Meets(probe.numbers[i], Load(tensor.type, &downloaded_[i * SizeOf(tensor.type)]).bits)) return false;
  }
  return true;
}

bool Entry::MatchesSelection(const Probe& probe, const RuntimeArray& array) {
  Selection& selection = selections_[probe.selection];
  if (!Locate(selection).ok() || selection.positions.empty()) return false;
  if (probe.kind == Probe::kScatter) return Meets(probe.numbers[0], selection.reach);
  if (!selection.Measure(array).ok()) return false;
  if (probe.kind == Probe::kJoinInPlace) return selection.LineUp(array) && MatchesTensor(probe, selection.joined);
  const Dims& sizes = selection.joined.layout.sizes;
  return sizes.size() == std::ssize(probe.numbers) && MeetsAll(probe, sizes);
}

// The guards have not been checked yet, so no index can be trusted.
bool Entry::MatchesProbe(const Probe& probe) {
  const RuntimeValue& value = scope_.frame[probe.id];
  switch (probe.kind) {
    case Probe::kTensor:
      return !value.array && MatchesTensor(probe, value.tensor);
    case Probe::kArray:
      return value.array && value.array->element == probe.element && Meets(probe.numbers[0], value.array->size());
    case Probe::kElement: {
      const int64_t index = probe.index.Now();
      return index >= 0 && index < value.array->size() && MatchesTensor(probe, (*value.array)[index]);
    }
    case Probe::kJoin:
    case Probe::kJoinInPlace:
    case Probe::kScatter:
      return MatchesSelection(probe, *value.array);
    case Probe::kContents:
      return MatchesContents(probe);
    case Probe::kGrowth: {
      Growth& growth = growths_[probe.number];
      const Layout& layout = growth.grown.layout;
      return growth.Foresee(input(growth.input)) && layout.strides == probe.strides &&
             Meets(probe.numbers[0], layout.offset);
    }
  }
  return false;
}

bool Entry::Matches() {
  const auto matches = [this](const Probe& probe) { return MatchesProbe(probe); };
  bool holds = false;
  const OnExit unless_it_runs([&] {
    if (!holds) DropViews();
  });
  return holds = std::all_of(probes_.begin(), probes_.end(), matches) && symbols_.GuardsHold();
}

void Entry::DropViews() {
  for (Selection& selection : selections_) selection.joined.block = {};
}

}  // namespace strida
