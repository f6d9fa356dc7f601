#include <vector>

#include "cpu/block_walker.h"
#include "cpu/dealing.h"
#include "cpu/kernel.h"
#include "cpu/staging.h"
#include "cpu/transposition.h"

namespace strida::cpu {
namespace {

constexpr int64_t kBlockElements = 4096;
// A pair with more elements is shared among threads. Smaller pairs go whole to one thread.
constexpr int64_t kLargePair = 16 * kBlockElements;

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
