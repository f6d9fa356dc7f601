#include <atomic>
#include <optional>

#include "cpu/kernel.h"
#include "region/walker.h"

// Gather and Scatter.
namespace strida::cpu {
namespace {

// An index that is out of range. Unlike a Status, it takes no memory, which a worker could not report the lack of.
struct Fault {
  int64_t index;
  int axis;
  int64_t size;
};

Status Report(const std::optional<Fault>& fault) {
  return fault ? IndexOutOfRange(fault->index, fault->axis, fault->size) : Status();
}

// Walks one operand, and finds the matching elements of another, the data, through indices.
class IndexWalker {
 public:
  IndexWalker(const Axes& follows, const Layout& walked, const Layout& data, std::span<const Operand> indices,
              Slots slots, Walker::Order order)
      : walker_(Walk(follows, walked, data, indices, order)) {
    for (int axis = 0; axis < follows.size(); ++axis) {
      if (follows[axis] != kIndexed) continue;
      const Operand& operand = indices[indices_.size()];
      const int64_t step = walker_.inner_stride(kFirstIndex + indices_.size());
      indices_.push_back(
          {HostBase(operand, slots), operand.type == DType::kInt64, step, axis, data.sizes[axis], data.strides[axis]});
      whole_runs_ &= step == 0;
    }
  }

  int64_t count() const { return walker_.count(); }
  int64_t walked_stride() const { return walker_.inner_stride(0); }
  int64_t data_stride() const { return walker_.inner_stride(1); }

  // Calls visit(walked offset, data offset, length) for positions [begin, end), up to the first index out of range.
  template <typename Visit>
  std::optional<Fault> ForEachRun(int64_t begin, int64_t end, const Visit& visit) const {
    std::optional<Fault> fault;
    walker_.ForEachRun(begin, end, [&](const Walker::Offsets& at, int64_t length) {
      const int64_t piece = whole_runs_ ? length : 1;
      for (int64_t i = 0; i < length && !fault; i += piece) {
        int64_t offset = at[1] + i * data_stride();
        for (int k = 0; k < indices_.size(); ++k) {
          const Index& index = indices_[k];
          const int64_t value = index.Read(at[kFirstIndex + k] + i * index.step);
          if (value < -index.size || value >= index.size) {
            fault = Fault{value, index.axis, index.size};
            return;
          }
          offset += (value < 0 ? value + index.size : value) * index.stride;
        }
        visit(at[0] + i * walked_stride(), offset, piece);
      }
    });
    return fault;
  }

  // Whether there is one index operand, which changes from each element to the next.
  bool PicksElements() const { return indices_.size() == 1 && !whole_runs_; }

  // For such a walk, copies the data's elements for positions [begin, end). False if an index is out of range.
  template <typename Element>
  bool Pick(const std::byte* data, std::byte* walked, int64_t begin, int64_t end) const {
    bool in_range = true;
    walker_.ForEachRun(begin, end, [&](const Walker::Offsets& at, int64_t length) {
      const Index index = indices_[0];
      const Element* from = reinterpret_cast<const Element*>(data) + at[1];
      Element* to = reinterpret_cast<Element*>(walked) + at[0];
      const int64_t first = at[kFirstIndex];
      const int64_t from_step = data_stride();
      const int64_t to_step = walked_stride();
      const auto pick = [&](const auto& read, int64_t data_step, int64_t stride, int64_t step) {
        for (int64_t i = 0; i < length; ++i) {
          int64_t value = read(i);
          value += value < 0 ? index.size : 0;
          if (static_cast<uint64_t>(value) >= static_cast<uint64_t>(index.size)) return false;
          to[i * step] = from[i * data_step + value * stride];
        }
        return true;
      };
      const bool within_line = index.stride == 1 && from_step == 0;
      // Picks that will touch most of a line would otherwise each wait for their part of it.
      if (within_line && index.size <= std::min(length, kMaxFetchedElements)) {
        Prefetch(reinterpret_cast<const std::byte*>(from), index.size * sizeof(Element));
      }
      if (within_line && index.wide && index.step == 1 && to_step == 1) {
        in_range &= pick([&](int64_t i) { return reinterpret_cast<const int64_t*>(index.base)[first + i]; }, 0, 1, 1);
      } else {
        in_range &=
            pick([&](int64_t i) { return index.Read(first + i * index.step); }, from_step, index.stride, to_step);
      }
    });
    return in_range;
  }

 private:
  static constexpr int kFirstIndex = 2;
  static constexpr int64_t kMaxFetchedElements = 16 << 10;

  struct Index {
    const std::byte* base;
    bool wide;
    int64_t step;  // Along a run.
    int axis;      // These three are the data's.
    int64_t size;
    int64_t stride;

    int64_t Read(int64_t offset) const {
      return wide ? reinterpret_cast<const int64_t*>(base)[offset] : reinterpret_cast<const int32_t*>(base)[offset];
    }
  };

  static Walker Walk(const Axes& follows, const Layout& walked, const Layout& data, std::span<const Operand> indices,
                     Walker::Order order) {
    const Layout followed = Followed(follows, data, walked.sizes);
    SmallVector<const Layout*, Walker::kMaxOperands> layouts{&walked, &followed};
    for (const Operand& operand : indices) layouts.push_back(&operand.layout);
    return Walker(layouts, order);
  }

  Walker walker_;
  SmallVector<Index, kMaxRank> indices_;
  bool whole_runs_ = true;  // Whether the indices stay the same along a run.
};

// Copies runs of elements. A lone element is not worth a call.
class RunCopier {
 public:
  RunCopier(const Context& context, DType type, const Strided& from, const Strided& to)
      : size_(SizeOf(type)), copy_(context.Copier(size_)), from_(from), to_(to) {}

  void operator()(int64_t from_offset, int64_t to_offset, int64_t length) const {
    std::byte* from = from_.data + from_offset * size_;
    std::byte* to = to_.data + to_offset * size_;
    if (length == 1 && size_ == 4) {
      std::memcpy(to, from, 4);
    } else if (length == 1 && size_ == 8) {
      std::memcpy(to, from, 8);
    } else {
      copy_({from, 0, from_.column_stride}, {to, 0, to_.column_stride}, 1, length);
    }
  }

 private:
  int size_;
  CopyFunction copy_;
  Strided from_;
  Strided to_;
};

class GatherKernel final : public Kernel {
 public:
  GatherKernel(Context& context, const Step& step, const Gather& gather) : Kernel(context, step), gather_(gather) {}

  Status Run(Slots slots) override {
    const IndexWalker walker(gather_.follows, output(), input(0), std::span(step_.inputs).subspan(1), slots,
                             Walker::Order::kMemory);
    const RunCopier copy(context_, step_.inputs[0].type, {InputBase(0, slots), 0, walker.data_stride()},
                         {OutputBase(slots), 0, walker.walked_stride()});
    const auto run = [&](int64_t begin, int64_t end) {
      return walker.ForEachRun(begin, end, [&](int64_t to, int64_t from, int64_t length) { copy(from, to, length); });
    };
    constexpr std::array kPicks{&IndexWalker::Pick<uint8_t>, &IndexWalker::Pick<uint16_t>, &IndexWalker::Pick<uint32_t>,
                                &IndexWalker::Pick<uint64_t>};
    const auto pick = kPicks[std::min(SizeOf(step_.inputs[0].type) / 2, 3)];
    std::atomic<bool> failed = false;
    context_.pool.ParallelFor(walker.count(), Grain(1), [&](int64_t begin, int64_t end, int /*thread*/) {
      const bool done = walker.PicksElements() ? (walker.*pick)(InputBase(0, slots), OutputBase(slots), begin, end)
                                               : !run(begin, end);
      if (!done) failed = true;
    });
    // One thread goes again, so that the error does not depend on timing.
    return failed ? Report(run(0, walker.count())) : Status();
  }

 private:
  const Gather& gather_;
};

class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(Context& context, const Step& step, const Scatter& scatter)
      : Kernel(context, step), scatter_(scatter) {}

  Status Run(Slots slots) override {
    CopyOperand(context_, step_.inputs[0], step_.outputs[0], slots);
    const IndexWalker walker(scatter_.follows, input(1), output(), std::span(step_.inputs).subspan(2), slots,
                             Walker::Order::kIndex);
    const Strided updates{InputBase(1, slots), 0, walker.walked_stride()};
    const Strided result{OutputBase(slots), 0, walker.data_stride()};
    if (scatter_.kind == Scatter::kReplace) {
      return Report(walker.ForEachRun(0, walker.count(), RunCopier(context_, step_.outputs[0].type, updates, result)));
    }
    const int size = SizeOf(step_.outputs[0].type);
    return Report(walker.ForEachRun(0, walker.count(), [&](int64_t from, int64_t to, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        Combine(updates.data + (from + i * updates.column_stride) * size,
                result.data + (to + i * result.column_stride) * size);
      }
    }));
  }

 private:
  void Combine(std::byte* update, std::byte* element) const {
    const DType type = step_.outputs[0].type;
    if (type == DType::kFloat32 && scatter_.kind == Scatter::kAdd) {
      *Floats(element) += *Floats(update);
      return;
    }
    Store(type, element, Evaluate(OpOf(scatter_.kind), type, Load(type, element), Load(type, update)));
  }

  const Scatter& scatter_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Gather& gather) {
  return std::make_unique<GatherKernel>(context, step, gather);
}

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Scatter& scatter) {
  return std::make_unique<ScatterKernel>(context, step, scatter);
}

}  // namespace strida::cpu
