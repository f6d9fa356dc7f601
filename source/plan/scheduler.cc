#include <algorithm>
#include <map>
#include <set>

#include "plan/locator.h"
#include "plan/passes.h"
#include "plan/readers.h"
#include "plan/slabs.h"

namespace strida {
namespace {

// A kept view may hold on to this many times its own elements.
constexpr int64_t kMaxKeptWaste = 4;
// A constant need not be in the backend's memory. To keep one, the plan holds a copy there, so it must be small.
constexpr int kMaxKeptConstantBytes = 256;

// Whether its operands are matrices, after any number of batch axes.
bool IsBatched(const Primitive& primitive) {
  return std::holds_alternative<MatMul>(primitive) || std::holds_alternative<Attention>(primitive);
}

// How many leading axes of its operands a primitive treats alike, so that they can be split further.
int FreeAxes(const Operation& operation) {
  if (std::holds_alternative<Map>(operation.primitive)) return operation.output.rank();
  return IsBatched(operation.primitive) ? operation.output.rank() - 2 : 0;
}

// Whether input i should be contiguous along the axis that the backend needs of the first. Attention adds whole rows of
// a bias, and a constant one is laid out only once.
bool WantsRows(const Operation& operation, int i) {
  return i == 0 || (std::holds_alternative<Attention>(operation.primitive) && operation.inputs[i]->fixed &&
                    i >= OwnInputCount(operation.primitive));
}

// The shape to which input i is broadcast.
Shape BroadcastShape(const Task& task, int i) {
  const Primitive& primitive = task.primitive;
  const Shape& output = task.outputs[0].view.sizes;
  const bool in_epilogue = EpilogueOf(primitive) != nullptr && i >= OwnInputCount(primitive);
  if (in_epilogue || std::holds_alternative<Map>(primitive)) return output;
  if (std::holds_alternative<Gather>(primitive) && i >= 1) return output;
  if (std::holds_alternative<Scatter>(primitive) && i >= 2) return task.inputs[1].view.sizes;
  Shape shape = task.inputs[i].view.sizes;
  if (std::holds_alternative<Attention>(primitive) && i >= OwnInputCount(primitive)) {
    shape = output;
    shape.back() = task.inputs[1].view.sizes.back();
  }
  if (IsBatched(primitive)) std::copy_n(output.begin(), output.size() - 2, shape.begin());
  return shape;
}

// For each free axis, the sizes of the inner parts at which it is split. Each divides the next.
class Cuts {
 public:
  explicit Cuts(int free_axes) : inner_sizes_(free_axes) {}

  // Adds the cuts that would let `value`, which is this one region, be read in place. Grouped attention heads are the
  // usual case: an axis of 9 heads is [3, 3] with strides [s, 0].
  void Add(Value value, const Region& region) {
    const View dense = value.view();
    for (int axis = 0; axis < std::ssize(inner_sizes_); ++axis) {
      if (value.dim(axis).varies()) continue;
      const int64_t size = value.dim(axis).Pin();
      std::set<int64_t>& cuts = inner_sizes_[axis];
      for (const int64_t stride : region.to.strides) {
        const int64_t inner = stride / dense.strides[axis];
        if (inner <= 1 || inner >= size || size % inner != 0 || value.rank() + count_ >= kMaxRank) continue;
        const auto nests = [&](int64_t other) { return std::max(inner, other) % std::min(inner, other) == 0; };
        if (std::all_of(cuts.begin(), cuts.end(), nests) && cuts.insert(inner).second) ++count_;
      }
    }
  }

  int count() const { return count_; }

  View Apply(View view) const {
    for (int axis = static_cast<int>(inner_sizes_.size()) - 1; axis >= 0; --axis) {
      const bool broadcast = !inner_sizes_[axis].empty() && view.sizes[axis] == 1;
      int64_t done = 1;
      for (const int64_t inner : inner_sizes_[axis]) {
        view = view.Split(axis, broadcast ? 1 : inner / done);
        done = inner;
      }
    }
    return view;
  }

 private:
  std::vector<std::set<int64_t>> inner_sizes_;
  int count_ = 0;
};

class Scheduler {
 public:
  Scheduler(const Program& program, const Backend& backend, bool optimize)
      : program_(program), backend_(backend), optimize_(optimize), locator_(program, schedule_) {}

  Schedule Run(std::span<const Wanted> wanted) {
    const std::vector<int> readers = CountReaders(program_, wanted);
    schedule_.used.assign(readers.begin(), readers.end());
    schedule_.results.resize(wanted.size());

    // A dense result is written as soon as it exists, so that its other readers can use that copy.
    std::multimap<int, size_t> dense_results;
    for (size_t i = 0; i < wanted.size(); ++i) {
      schedule_.results[i].view = wanted[i].value.view();
      if (wanted[i].dense) dense_results.emplace(wanted[i].value.id(), i);
    }
    for (int id = 0; id < program_.value_count(); ++id) {
      const Value value = program_.value(id);
      if (readers[id] == 0 || IsEmpty(value.shape())) continue;
      if (value->origin == Origin::kComputed) AddOperation(program_.operations()[value->operation]);
      if (value->origin == Origin::kVirtual && !optimize_) {
        locator_.Copy(value, locator_.Allocate(value, kAnyAxis), "optimisation is off");
      }
      const auto [first, last] = dense_results.equal_range(id);
      for (auto result = first; result != last; ++result) schedule_.results[result->second] = WriteDense(value);
    }
    KeepResults(wanted);
    return std::move(schedule_);
  }

 private:
  void AddOperation(const Operation& operation) {
    if (operation.kind == Operation::kAppend) return AddAppend(operation);
    // Backends choose a convolution's method by the sizes of its weights.
    if (std::holds_alternative<Convolution>(operation.primitive)) Pin(operation.inputs[1].shape());
    const Value output = operation.output;
    const UnitStrides needs = backend_.Needs(operation.primitive, output.rank());
    Cuts cuts(FreeAxes(operation));
    for (const Value input : operation.inputs) {
      const std::span<const Region> regions = locator_.Resolve(input);
      if (regions.size() == 1 && !locator_.Find(input, input.shape(), kAnyAxis)) cuts.Add(input, regions[0]);
    }

    const std::optional<Slabs> slabs = cuts.count() == 0 ? FindSlabs(operation, needs.input, locator_) : std::nullopt;

    Task task{.primitive = operation.primitive, .result = output, .nodes = operation.nodes};
    task.inputs.reserve(operation.inputs.size());
    for (int i = 0; i < std::ssize(operation.inputs); ++i) {
      const Value input = operation.inputs[i];
      const bool by_slabs = slabs && slabs->input == i;
      task.inputs.push_back(by_slabs ? Place{.view = input.view()}
                                     : Read(operation, input, cuts, WantsRows(operation, i) ? needs.input : kAnyAxis));
    }
    const Place place = locator_.Allocate(output, needs.output != kAnyAxis ? needs.output : FreeInnerAxis(operation));
    locator_.Record(output, place);
    task.outputs.push_back({place.storage, cuts.Apply(place.view)});
    for (int i = 0; i < std::ssize(task.inputs); ++i) {
      task.inputs[i].view = task.inputs[i].view.Broadcast(BroadcastShape(task, i));
    }
    if (!slabs) return locator_.AddTask(std::move(task));
    for (const Slabs::Slab& slab : slabs->slabs) locator_.AddTask(slabs->Cut(task, slab));
  }

  void AddAppend(const Operation& operation) {
    const Value room = operation.inputs[0];
    const Value tail = operation.inputs[1];
    const Place whole{locator_.Resolve(room)[0].source, room->stored};
    Place end = whole;
    for (int axis = 0; axis < room.rank(); ++axis) {
      end.view = end.view.Narrow(axis, room.dim(axis) - tail.dim(axis), tail.dim(axis));
    }
    locator_.Copy(tail, end, "it is appended to a tensor that grows in place");
    locator_.Record(operation.output, whole);
  }

  // An output that the backend leaves free follows the input that it resembles.
  int FreeInnerAxis(const Operation& operation) {
    const Primitive& primitive = operation.primitive;
    if (IsBatched(primitive) || std::holds_alternative<Gather>(primitive)) return kAnyAxis;
    for (const Value input : operation.inputs) {
      const bool resembles = !std::holds_alternative<Map>(primitive) ||
                             (!input->fixed && Now(input.shape()) == Now(operation.output.shape()));
      if (resembles) return locator_.InnerAxis(input);
    }
    return kAnyAxis;
  }

  // `unit_axis` comes after the free axes.
  Place Read(const Operation& reader, Value value, const Cuts& cuts, int unit_axis) {
    const Shape shape = cuts.Apply(value.view()).sizes;
    const int split_unit_axis = unit_axis == kAnyAxis ? kAnyAxis : unit_axis + cuts.count();
    if (const std::optional<Place> place = locator_.Find(value, shape, split_unit_axis)) return *place;
    const Place place = locator_.Allocate(value, unit_axis != kAnyAxis ? unit_axis : locator_.InnerAxis(value));
    locator_.Copy(value, place, WhyCopy(value, Format("the {}", PrimitiveName(reader.primitive)), unit_axis));
    return {place.storage, cuts.Apply(place.view)};
  }

  std::string WhyCopy(Value value, const std::string& reader, int unit_axis) {
    const size_t regions = locator_.Resolve(value).size();
    if (regions > 1) return Format("{} needs one view, and this has {} regions", reader, regions);
    if (unit_axis != kAnyAxis && locator_.Find(value, value.shape(), kAnyAxis)) {
      return Format("{} needs axis {} to be contiguous", reader, unit_axis);
    }
    return Format("{} needs one stride for each axis, and a reshape has joined axes that lie apart", reader);
  }

  Place WriteDense(Value value) {
    Place place = locator_.Allocate(value, kAnyAxis, Storage::kDense);
    // The first axis that is not 1 decides no stride that matters, so its size may vary.
    int outermost = 0;
    while (outermost < value.rank() && value.dim(outermost).Identical(1)) ++outermost;
    Dims& strides = place.view.strides;
    for (int a = value.rank() - 1; a > outermost; --a) strides[a - 1] = strides[a] * value.dim(a).Pin();
    locator_.Copy(value, place, "it is an output of the model");
    return place;
  }

  // Results that outlive the plan stay where they are, unless that would keep much more memory alive than they use.
  void KeepResults(std::span<const Wanted> wanted) {
    std::vector<std::pair<size_t, std::optional<Place>>> found;
    std::map<int, int64_t> elements_kept;  // By storage.
    for (size_t i = 0; i < wanted.size(); ++i) {
      const Value value = wanted[i].value;
      if (wanted[i].dense || IsEmpty(value.shape())) continue;
      const std::optional<Place>& place = found.emplace_back(i, locator_.Find(value, value.shape(), kAnyAxis)).second;
      if (place) elements_kept[place->storage] += ElementCount(Now(value.shape()));
    }
    for (auto& [i, place] : found) {
      const Value value = wanted[i].value;
      if (!place || !Keep(schedule_.storages[place->storage], elements_kept[place->storage])) {
        const bool constant =
            value->fixed && ElementCount(value.shape()) * SizeOf(value.type()) <= kMaxKeptConstantBytes;
        place = locator_.Allocate(value, locator_.InnerAxis(value), constant ? Storage::kFixed : Storage::kKept);
        locator_.Copy(value, *place, "it outlives the plan");
      }
      schedule_.results[i] = *place;
    }
  }

  static bool Keep(Storage& storage, int64_t elements_kept) {
    const bool mostly_kept = kMaxKeptWaste * elements_kept >= ElementCount(Now(storage.value.shape()));
    if (storage.kind == Storage::kTemporary && mostly_kept) storage.kind = Storage::kKept;
    if (storage.kind == Storage::kInput) return mostly_kept || !storage.value->transient;
    if (storage.kind == Storage::kConstant || storage.kind == Storage::kFixed) {
      return storage.size_bytes() <= kMaxKeptConstantBytes;
    }
    return storage.kind == Storage::kKept || storage.kind == Storage::kLiteral;
  }

  const Program& program_;
  const Backend& backend_;
  bool optimize_;
  Schedule schedule_;
  Locator locator_;
};

}  // namespace

Schedule PickLayouts(const Program& program, std::span<const Wanted> wanted, const Backend& backend, bool optimize) {
  return Scheduler(program, backend, optimize).Run(wanted);
}

}  // namespace strida
