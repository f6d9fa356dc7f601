#include <vector>

#include "cpu/block_walker.h"
#include "cpu/kernel.h"
#include "cpu/transposition.h"

namespace strida::cpu {
namespace {

constexpr int64_t kBlockElements = 4096;
// A pair with more elements is shared among threads. Smaller pairs go whole to one thread.
constexpr int64_t kLargePair = 16 * kBlockElements;

// A target this large does not stay in any cache. Its blocks are put together in the first level and written past the
// others, which saves reading the target's old contents.
constexpr int64_t kMinStreamedBytes = 16 << 20;
constexpr int64_t kMinStagedBytes = 1 << 10;
constexpr int64_t kMaxStagedBytes = 16 << 10;

bool CanStage(int64_t bytes) { return bytes >= kMinStagedBytes && bytes <= kMaxStagedBytes; }

// Copies a block to contiguous memory, past the caches.
void CopyStaged(const Context& context, const Strided& from, std::byte* to, int64_t rows, int64_t columns, int size) {
  alignas(kHostAlignment) std::byte stage[kMaxStagedBytes];
  context.Copier(size)(from, {stage, columns, 1}, rows, columns);
  context.simd.stream(stage, to, rows * columns * size);
}

// A copy in two-dimensional blocks with constant strides, which suits any layouts.
class StridedCopy {
 public:
  StridedCopy(const Context& context, const Operand& from, const Operand& to, Slots slots)
      : walker_(std::array{&to.layout, &from.layout}, kBlockElements),
        size_(SizeOf(to.type)),
        prefetch_(IsFar(to) && walker_.row_stride(1) != 0 && walker_.column_stride(1) == 1),
        streams_(to.layout.count() * size_ >= kMinStreamedBytes && walker_.column_stride(0) == 1),
        context_(context),
        copy_(context.Copier(size_)),
        from_(HostBase(from, slots)),
        to_(HostBase(to, slots)) {}

  int64_t count() const { return walker_.count(); }
  int64_t block_elements() const { return walker_.block_elements(); }

  void Run(int64_t begin, int64_t end) const {
    // Each block waits until the next one's place is known, so that it can prefetch that.
    Block waiting;
    walker_.ForEach(begin, end, [&](const Walker::Offsets& at, int64_t rows, int64_t columns) {
      if (waiting.rows > 0) Copy(waiting, prefetch_ && rows > 1 ? at[1] - waiting.from : 0);
      waiting = {at[1], at[0], rows, columns};
    });
    if (waiting.rows > 0) Copy(waiting, 0);
    if (streams_) context_.simd.end_streams();
  }

 private:
  struct Block {
    int64_t from = 0;
    int64_t to = 0;
    int64_t rows = 0;
    int64_t columns = 0;
  };

  void Copy(const Block& block, int64_t upcoming) const {
    const Strided from{from_ + block.from * size_, walker_.row_stride(1), walker_.column_stride(1), upcoming};
    const Strided to{to_ + block.to * size_, walker_.row_stride(0), walker_.column_stride(0)};
    if (streams_ && to.row_stride == block.columns && CanStage(block.rows * block.columns * size_)) {
      return CopyStaged(context_, from, to.data, block.rows, block.columns, size_);
    }
    copy_(from, to, block.rows, block.columns);
  }

  BlockWalker walker_;
  int size_;
  bool prefetch_;
  bool streams_;
  const Context& context_;
  CopyFunction copy_;
  std::byte* from_;
  std::byte* to_;
};

// A copy that deals out the short fields of each of the source's records to rows of the target that lie far apart, as
// depth-to-space does to channels-last pixels. It takes all the fields of a few records at a time, so that the source
// is swept once.
class Dealing {
 public:
  Dealing(const Context& context, const Operand& from, const Operand& to, Slots slots)
      : lines_(std::array{&to.layout, &from.layout}),
        size_(SizeOf(to.type)),
        // Writing many rows by turns makes reading their old contents dearer, so this pays sooner.
        streams_(2 * to.layout.count() * size_ >= kMinStreamedBytes),
        context_(context),
        from_(HostBase(from, slots)),
        to_(HostBase(to, slots)) {
    if (lines_.inner_stride(kTo) != 1 || lines_.inner_stride(kFrom) != 1) return;
    field_length_ = lines_.inner_size();
    lines_.RemoveAxis(lines_.rank() - 1);
    record_stride_ = lines_.inner_stride(kFrom);
    if (field_length_ >= kMaxLanes || lines_.inner_stride(kTo) != field_length_ || record_stride_ <= field_length_ ||
        record_stride_ * size_ * kMinRecords > kSourceBytes || lines_.inner_size() < kMinRecords) {
      return;
    }
    records_ = lines_.inner_size();
    // Blocks of 32-bit elements then fill whole cache lines of the target.
    block_records_ = std::min(records_, kSourceBytes / (record_stride_ * size_) / kMinRecords * kMinRecords);
    blocks_ = CeilDiv(records_, block_records_);
    lines_.RemoveAxis(lines_.rank() - 1);
    for (int axis = lines_.rank() - 1; axis >= 0; --axis) {
      const int64_t stride = lines_.stride(kFrom, axis);
      if (stride <= 0 || stride >= record_stride_ || fields_ * lines_.size(axis) > kMaxFields) continue;
      for (int64_t i = 0; i < fields_ * (lines_.size(axis) - 1); ++i) {
        places_[fields_ + i] = {places_[i].from + stride, places_[i].to + lines_.stride(kTo, axis)};
      }
      fields_ *= lines_.size(axis);
      lines_.RemoveAxis(axis);
    }
  }

  // Nothing else may be called unless it does.
  bool applies() const { return fields_ > 1; }

  int64_t count() const { return lines_.count() * blocks_; }
  int64_t block_elements() const { return block_records_ * fields_ * field_length_; }

  void Run(int64_t begin, int64_t end) const {
    int64_t block = begin;
    lines_.ForEach(begin / blocks_, CeilDiv(end, blocks_), [&](const Walker::Offsets& at) {
      do {
        const int64_t first = block % blocks_ * block_records_;
        Deal(from_ + (at[kFrom] + first * record_stride_) * size_, to_ + (at[kTo] + first * field_length_) * size_,
             std::min(block_records_, records_ - first));
      } while (++block < end && block % blocks_ != 0);
    });
    if (streams_) context_.simd.end_streams();
  }

 private:
  enum { kTo, kFrom };
  static constexpr int64_t kSourceBytes = 16 << 10;
  static constexpr int64_t kMinRecords = 16;
  static constexpr int64_t kMaxFields = 128;

  struct Place {
    int64_t from = 0;
    int64_t to = 0;
  };

  void Deal(std::byte* from, std::byte* to, int64_t records) const {
    const int64_t from_bytes = records * record_stride_ * size_;
    const int64_t to_bytes = records * field_length_ * size_;
    for (int64_t field = 0; field < fields_; ++field) {
      std::byte* target = to + places_[field].to * size_;
      // Each field fetches its share of the next block, since no prefetcher foresees this order.
      const Range share(from_bytes, fields_, field);
      Prefetch(from + from_bytes + share.begin, share.size);
      const Strided source{from + places_[field].from * size_, record_stride_, 1};
      if (streams_ && CanStage(to_bytes)) {
        CopyStaged(context_, source, target, records, field_length_, size_);
      } else {
        Prefetch(target + to_bytes, to_bytes);
        context_.Copier(size_)(source, {target, field_length_, 1}, records, field_length_);
      }
    }
  }

  Walker lines_;
  int size_;
  bool streams_;
  const Context& context_;
  std::byte* from_;
  std::byte* to_;
  int64_t field_length_ = 1;
  int64_t record_stride_ = 0;
  int64_t records_ = 0;
  int64_t block_records_ = 0;
  int64_t blocks_ = 1;  // For each line.
  int64_t fields_ = 1;
  std::array<Place, kMaxFields> places_;
};

// Calls run(copy) with the kind of copy that suits a pair. Each has count() blocks, and runs any range of them.
template <typename Run>
void WithCopy(const Context& context, const Operand& from, const Operand& to, Slots slots, const Run& run) {
  if (to.layout.count() >= Transposition::kMinElements) {
    const Transposition transposition(context, from, to, slots);
    if (transposition.applies()) return run(transposition);
  }
  if (to.layout.count() > kLargePair) {
    const Dealing dealing(context, from, to, slots);
    if (dealing.applies()) return run(dealing);
  }
  run(StridedCopy(context, from, to, slots));
}

// The element count of a pair that is one contiguous run, or else 0.
int64_t RunLength(const Layout& from, const Layout& to) {
  int64_t length = 1;
  for (int axis = to.rank() - 1; axis >= 0; --axis) {
    if (to.sizes[axis] != 1 && (from.strides[axis] != length || to.strides[axis] != length)) return 0;
    length *= to.sizes[axis];
  }
  return length;
}

class RasterKernel final : public Kernel {
 public:
  using Kernel::Kernel;

  Status Prepare() override {
    Classify();
    return {};
  }

  Status Run(Slots slots) override {
    if (step_.varies) Classify();
    for (const int64_t pair : large_) CopyOperand(context_, step_.inputs[pair], step_.outputs[pair], slots);
    context_.pool.ParallelFor(std::ssize(small_), grain_, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin; i < end; ++i) CopySmall(small_[i], slots);
    });
    return {};
  }

 private:
  struct SmallPair {
    int64_t pair;
    int64_t run_length;
  };

  void Classify() {
    // Finding a pair's place costs about as much as copying this many elements.
    constexpr int64_t kPairCost = 64;
    large_.clear();
    small_.clear();
    int64_t cost = 0;
    for (int64_t pair = 0; pair < std::ssize(step_.outputs); ++pair) {
      const Layout& to = step_.outputs[pair].layout;
      const int64_t count = to.count();
      if (count > kLargePair) {
        large_.push_back(pair);
      } else if (count > 0) {
        small_.push_back({pair, RunLength(step_.inputs[pair].layout, to)});
        cost += count + kPairCost;
      }
    }
    grain_ = small_.size() > 1 ? Grain(cost / std::ssize(small_)) : 1;
  }

  void CopySmall(const SmallPair& small, Slots slots) const {
    const Operand& from = step_.inputs[small.pair];
    const Operand& to = step_.outputs[small.pair];
    if (small.run_length > 0) {
      const int size = SizeOf(to.type);
      std::memcpy(HostBase(to, slots) + to.layout.offset * size, HostBase(from, slots) + from.layout.offset * size,
                  small.run_length * size);
    } else {
      WithCopy(context_, from, to, slots, [](const auto& copy) { copy.Run(0, copy.count()); });
    }
  }

  std::vector<int64_t> large_;
  std::vector<SmallPair> small_;
  int64_t grain_ = 1;
};

}  // namespace

void CopyOperand(Context& context, const Operand& from, const Operand& to, Slots slots) {
  WithCopy(context, from, to, slots, [&](const auto& copy) {
    context.pool.ParallelFor(copy.count(), Grain(copy.block_elements()),
                             [&](int64_t begin, int64_t end, int /*thread*/) { copy.Run(begin, end); });
  });
}

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Raster& /*raster*/) {
  if (std::unique_ptr<Kernel> weave = MakeWeaveKernelIfFaster(context, step)) return weave;
  return std::make_unique<RasterKernel>(context, step);
}

}  // namespace strida::cpu
