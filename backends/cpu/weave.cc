// Rasters whose target is rows of one pattern, each put together from short pieces: channel shuffles, space-to-depth,
// interleaves. All the pairs are copied together, a few rows at a time, so the target is swept once.

#include <cstdlib>
#include <numeric>
#include <optional>
#include <vector>

#include "cpu/block_walker.h"
#include "cpu/kernel.h"
#include "cpu/transposition.h"

namespace strida::cpu {
namespace {

constexpr int kMaxPairs = 32;
constexpr int64_t kMaxPitch = 1024;
constexpr int64_t kMinRows = 16;  // Fewer do not repay the planning.
constexpr int64_t kBlockBytes = 8192;

// One element of row 0.
struct Move {
  int pair;
  int64_t from;
  int64_t to;
};

// An axis along which the pattern repeats.
struct Repeat {
  int64_t size = 1;
  int64_t to_stride = 0;
  std::array<int64_t, kMaxPairs> from_strides{};
};

struct Pattern {
  Repeat rows;
  Repeat planes;
  std::vector<Move> moves;
};

Walker WalkPair(const Step& step, int pair) {
  return Walker(std::array{&step.outputs[pair].layout, &step.inputs[pair].layout});
}

// The distance between the target's rows, or 0 if the step is not for weaving.
int64_t FindPitch(const Step& step) {
  if (step.varies || step.outputs.size() > kMaxPairs) return 0;
  int64_t pitch = 0;
  for (int pair = 0; pair < std::ssize(step.outputs); ++pair) {
    const Walker walker = WalkPair(step, pair);
    const bool has_runs = walker.inner_stride(0) == 1 && std::abs(walker.inner_stride(1)) <= 1;
    if (step.outputs[pair].slot != step.outputs[0].slot || (has_runs && walker.inner_size() >= kMaxLanes)) return 0;
    for (int axis = 0; axis < walker.rank(); ++axis) {
      if (walker.stride(0, axis) <= 0 || walker.size(axis) == 0) return 0;
      if (walker.stride(0, axis) <= kMaxPitch) pitch = std::max(pitch, walker.stride(0, axis));
    }
  }
  return pitch;
}

// Fails unless the pair repeats in the target just as those before it do.
bool AddPair(const Step& step, int pair, int64_t pitch, Pattern& pattern) {
  const Walker walker = WalkPair(step, pair);
  std::vector<Move> moves = {{pair, step.inputs[pair].layout.offset, step.outputs[pair].layout.offset}};
  const std::array repeats = {&pattern.rows, &pattern.planes};
  size_t found = 0;
  for (int axis = walker.rank() - 1; axis >= 0; --axis) {
    const int64_t size = walker.size(axis);
    const int64_t to_stride = walker.stride(0, axis);
    const int64_t from_stride = walker.stride(1, axis);
    // This much of the axis lies within a row.
    const int64_t within = std::min(size, CeilDiv(pitch, to_stride));
    if (size % within != 0) return false;
    for (int64_t i = 0, count = std::ssize(moves); i < count * (within - 1); ++i) {
      moves.push_back({pair, moves[i].from + from_stride, moves[i].to + to_stride});
    }
    if (within == size) continue;
    if (found == repeats.size()) return false;
    Repeat& repeat = *repeats[found++];
    if (pair == 0) repeat = {size / within, to_stride * within};
    if (repeat.size != size / within || repeat.to_stride != to_stride * within) return false;
    repeat.from_strides[pair] = from_stride * within;
  }
  pattern.moves.insert(pattern.moves.end(), moves.begin(), moves.end());
  return found == repeats.size() || repeats[found]->size == 1;
}

std::optional<Pattern> FindPattern(const Step& step, int64_t pitch) {
  Pattern pattern;
  for (int pair = 0; pair < std::ssize(step.outputs); ++pair) {
    if (!AddPair(step, pair, pitch, pattern)) return std::nullopt;
  }
  // Planes that interleave in the source would each sweep all of it.
  const int64_t plane_step = std::abs(pattern.planes.from_strides[0]);
  const bool sweeps_again = plane_step > 0 && plane_step < std::abs(pattern.rows.from_strides[0]);
  if (pattern.rows.size < kMinRows || sweeps_again) return std::nullopt;
  return pattern;
}

// Short rows are taken several at a time, so that they fill vectors.
std::optional<Pattern> FindWidePattern(const Step& step) {
  const int64_t pitch = FindPitch(step);
  if (pitch == 0) return std::nullopt;
  for (int64_t rows = pitch < 2 * kMaxLanes ? kMaxLanes / std::gcd(pitch, kMaxLanes) : 1; rows > 0; --rows) {
    if (std::optional<Pattern> pattern = FindPattern(step, pitch * rows)) return pattern;
  }
  return std::nullopt;
}

// Adds the strands for one vector of the target. The moves are of words, in the order of their sources.
void AddStrands(std::span<const Move> moves, int64_t offset, int lanes, std::vector<Strand>& strands) {
  Strand* strand = &strands.emplace_back(Strand{.offset = offset});
  Strand::Window* window = nullptr;
  for (const Move& move : moves) {
    if (window == nullptr || window->source != move.pair || move.from >= window->offset + lanes) {
      if (strand->window_count == Strand::kMaxWindows) strand = &strands.emplace_back(Strand{.offset = offset});
      window = &strand->windows[strand->window_count++];
      *window = {.source = move.pair, .offset = move.from};
    }
    window->read |= uint64_t{1} << (move.from - window->offset);
    window->written |= uint64_t{1} << (move.to - offset);
    window->picks[move.to - offset] = static_cast<int32_t>(move.from - window->offset);
  }
}

// Empty if vectors would be no faster than single elements.
std::vector<Strand> MakeStrands(std::span<const Move> elements, int words, int lanes) {
  std::vector<Move> moves;
  for (const Move& move : elements) {
    for (int i = 0; i < words; ++i) moves.push_back({move.pair, move.from * words + i, move.to * words + i});
  }
  std::ranges::sort(moves, {}, &Move::to);
  std::vector<Strand> strands;
  for (auto first = moves.begin(); first != moves.end();) {
    const int64_t offset = first->to;
    const auto last = std::find_if(first, moves.end(), [&](const Move& move) { return move.to >= offset + lanes; });
    std::ranges::sort(first, last, {}, [](const Move& move) { return std::pair(move.pair, move.from); });
    AddStrands({first, last}, offset, lanes, strands);
    first = last;
  }
  size_t windows = 0;
  for (const Strand& strand : strands) windows += strand.window_count;
  if (2 * windows > elements.size()) strands.clear();
  return strands;
}

class WeaveKernel final : public Kernel {
 public:
  WeaveKernel(Context& context, const Step& step, Pattern pattern, std::vector<Strand> strands)
      : Kernel(context, step),
        size_(SizeOf(step.outputs[0].type)),
        pattern_(std::move(pattern)),
        strands_(std::move(strands)) {}

  std::string name() const override { return "woven raster"; }

  Status Run(Slots slots) override {
    const int64_t moves = std::ssize(pattern_.moves);
    const int64_t blocks = CeilDiv(pattern_.rows.size, std::max(kMinRows, kBlockBytes / (moves * size_)));
    context_.pool.ParallelFor(pattern_.planes.size * blocks, Grain(pattern_.rows.size / blocks * moves),
                              [&](int64_t begin, int64_t end, int /*thread*/) {
                                for (int64_t i = begin; i < end; ++i) {
                                  CopyRows(i / blocks, Range(pattern_.rows.size, blocks, i % blocks), slots);
                                }
                              });
    return {};
  }

 private:
  void CopyRows(int64_t plane, Range range, Slots slots) const {
    const Repeat& rows = pattern_.rows;
    const Repeat& planes = pattern_.planes;
    const auto from = [&](int pair) {
      return InputBase(pair, slots) +
             (plane * planes.from_strides[pair] + range.begin * rows.from_strides[pair]) * size_;
    };
    std::byte* to = OutputBase(slots) + (plane * planes.to_stride + range.begin * rows.to_stride) * size_;
    if (strands_.empty()) {
      for (const Move& move : pattern_.moves) {
        context_.Copier(size_)({from(move.pair) + move.from * size_, 0, rows.from_strides[move.pair]},
                               {to + move.to * size_, 0, rows.to_stride}, 1, range.size);
      }
      return;
    }
    const int words = size_ / 4;
    FloatRows sources[kMaxPairs];
    for (int pair = 0; pair < std::ssize(step_.inputs); ++pair) {
      sources[pair] = {Floats(from(pair)), rows.from_strides[pair] * words};
    }
    context_.simd.weave(strands_, sources, Floats(to), rows.to_stride * words, range.size);
  }

  int size_;
  Pattern pattern_;
  std::vector<Strand> strands_;  // Without any, the moves are made one by one.
};

// Whether a pair on its own would be copied by single elements, or in blocks too small to repay a call.
bool IsSlowAlone(const Context& context, const Operand& from, const Operand& to) {
  constexpr int64_t kSmallBlock = 32;
  if (Transposition(context, from, to, {}).applies()) return false;
  const BlockWalker walker(std::array{&to.layout, &from.layout}, kMaxPitch);
  return walker.column_stride(0) != 1 || walker.block_elements() < kSmallBlock;
}

}  // namespace

std::unique_ptr<Kernel> MakeWeaveKernelIfFaster(Context& context, const Step& step) {
  std::optional<Pattern> pattern = FindWidePattern(step);
  if (!pattern) return nullptr;
  const int words = SizeOf(step.outputs[0].type) / 4;
  std::vector<Strand> strands;
  if (words > 0 && context.simd.weave != nullptr) strands = MakeStrands(pattern->moves, words, context.simd.lanes);
  const bool fills_vectors = !strands.empty() && std::ssize(pattern->moves) * words >= context.simd.lanes;
  for (size_t pair = 0; !fills_vectors && pair < step.outputs.size(); ++pair) {
    if (!IsSlowAlone(context, step.inputs[pair], step.outputs[pair])) return nullptr;
  }
  return std::make_unique<WeaveKernel>(context, step, std::move(*pattern), std::move(strands));
}

}  // namespace strida::cpu
