// Sort. An item is one word: an index, with the leading bits of its key above it. A radix sort orders the items, and
// those whose leading bits tie are sorted again by the rest. For a small k, a threshold first drops most of the line.

#include <bit>
#include <cstring>
#include <numeric>

#include "cpu/kernel.h"
#include "cpu/sort_loops.h"
#include "region/walker.h"

namespace strida::cpu {
namespace {

constexpr int64_t kMaxRanked = 48;  // So few items are quicker to compare in pairs.
constexpr int kMaxPasses = 3;
constexpr int kMinDigitBits = 6;
constexpr int kMaxDigitBits = 11;  // More buckets would not stay in the cache.
constexpr int64_t kBuckets = int64_t{1} << kMaxDigitBits;
constexpr int64_t kBlock = 512;        // Keys that are read at once.
constexpr int64_t kMinPart = 1 << 14;  // Items that are worth a thread.

int BitWidth(uint64_t value) { return static_cast<int>(std::bit_width(value)); }

// A contiguous line, as keys.
struct Keys {
  Keys(const SortLoops& loops, DType type, bool descending) : flip(descending ? UINT64_MAX : 0) {
    const auto& readers = IsFloat(type) ? loops.float_keys : IsUnsigned(type) ? loops.unsigned_keys : loops.signed_keys;
    reader = readers[std::min(SizeOf(type) / 2, 3)];
  }

  void Read(int64_t first, int64_t count, uint64_t* keys) const { reader.read(line, first, count, flip, keys); }
  void Pick(const uint64_t* items, uint64_t mask, int64_t count, uint64_t* keys) const {
    reader.pick(line, items, mask, count, flip, keys);
  }

  KeyReader reader;
  uint64_t flip;
  const std::byte* line = nullptr;
};

// How the lines of a step are sorted, and the memory that one takes.
struct SortPlan {
  SortPlan(int64_t line_length, int64_t wanted, int thread_count)
      : length(line_length), k(wanted), threads(thread_count) {
    groups = RoundUp(std::max(2 * k, std::min(length / 64, kBlock)), kKeyLanes);
    if (4 * groups > length) groups = 0;
    // Keys below the threshold lie in fewer than k groups, and k that equal it are kept.
    const int parts = PartsFor(length);
    part_capacity = groups > 0 ? (k - 1) * CeilDiv(CeilDiv(length, parts), groups) + k : 0;
    capacity = RoundUp(groups > 0 ? parts * part_capacity : length, kKeyLanes);
  }

  int PartsFor(int64_t count) const { return static_cast<int>(std::clamp<int64_t>(count / kMinPart, 1, threads)); }
  int64_t tally_words() const { return std::max(groups, kBuckets); }
  uint64_t size_bytes() const { return (2 * capacity + threads * tally_words()) * sizeof(uint64_t); }

  int64_t length;
  int64_t k;
  int threads;            // That share a line.
  int64_t groups;         // For finding a threshold, or 0 if the whole line is sorted.
  int64_t part_capacity;  // The most items of one thread that pass the threshold.
  int64_t capacity;
};

class LineSorter {
 public:
  LineSorter(const SortPlan& plan, const Keys& keys, Context& context, std::byte* memory)
      : plan_(plan),
        keys_(keys),
        loops_(*context.simd.sort),
        pool_(context.pool),
        index_bits_(BitWidth(plan.length - 1)),
        index_mask_((uint64_t{1} << index_bits_) - 1),
        items_(reinterpret_cast<uint64_t*>(memory)),
        spare_(items_ + plan.capacity),
        tallies_(spare_ + plan.capacity) {}

  void operator()(const std::byte* line, int64_t* indices) {
    keys_.line = line;
    if (plan_.groups > 0) {
      Order({0, KeepUpTo(FindThreshold())}, false);
    } else {
      Order({0, plan_.length}, true);
    }
    ForEachPart({0, plan_.k}, [=, items = items_, mask = index_mask_](Range part, uint64_t* /*tally*/) {
      for (int64_t i = part.begin; i < part.end(); ++i) indices[i] = static_cast<int64_t>(items[i] & mask);
    });
  }

 private:
  uint64_t* Tally(int64_t part) const { return tallies_ + part * plan_.tally_words(); }

  // Calls visit(part, tally), where the tally is the part's own memory. It returns the number of parts.
  template <typename Visit>
  int ForEachPart(Range range, const Visit& visit) const {
    const int parts = plan_.PartsFor(range.size);
    if (parts == 1) {
      visit(range, tallies_);
      return 1;
    }
    pool_.ParallelFor(parts, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t p = begin; p < end; ++p) {
        Range part(range.size, parts, p);
        part.begin += range.begin;
        visit(part, Tally(p));
      }
    });
    return parts;
  }

  // A key that at least k elements do not exceed: the k-th among the least keys of the groups. Groups interleave, so
  // that a line which is already in order gives a tight one.
  uint64_t FindThreshold() const {
    const int64_t groups = plan_.groups;
    const int parts = ForEachPart({0, plan_.length}, [this, groups](Range part, uint64_t* least) {
      std::fill_n(least, groups, UINT64_MAX);
      alignas(kHostAlignment) uint64_t keys[kBlock + kKeyLanes];
      for (int64_t done = 0; done < part.size; done += kBlock) {
        const int64_t count = std::min(kBlock, part.size - done);
        keys_.Read(part.begin + done, count, keys);
        std::fill_n(keys + count, kKeyLanes, UINT64_MAX);
        loops_.lower(keys, RoundUp(count, kKeyLanes), least, done % groups, groups);
      }
    });
    uint64_t* least = Tally(0);
    for (int p = 1; p < parts; ++p) {
      for (int64_t g = 0; g < groups; ++g) least[g] = std::min(least[g], Tally(p)[g]);
    }
    if (groups > kMaxRanked) {
      std::nth_element(least, least + plan_.k - 1, least + groups);
      return least[plan_.k - 1];
    }
    uint64_t ranks[kMaxRanked];
    loops_.rank(least, groups, ranks);
    return least[std::find(ranks, ranks + groups, plan_.k - 1) - ranks];
  }

  // Makes items of the elements that may be among the first k, and counts them.
  int64_t KeepUpTo(uint64_t threshold) const {
    const int parts = ForEachPart({0, plan_.length}, [this, threshold](Range part, uint64_t* tally) {
      uint64_t* const kept = items_ + (tally - tallies_) / plan_.tally_words() * plan_.part_capacity;
      uint64_t* end = kept;
      int64_t ties_left = plan_.k;
      alignas(kHostAlignment) uint64_t keys[kBlock];
      int32_t places[kBlock];
      for (int64_t first = part.begin; first < part.end() && (ties_left > 0 || threshold > 0); first += kBlock) {
        const int64_t count = std::min(kBlock, part.end() - first);
        keys_.Read(first, count, keys);
        const int64_t found = loops_.find(keys, count, ties_left > 0 ? threshold : threshold - 1, places);
        for (const int32_t place : std::span(places, found)) {
          if (keys[place] < threshold || ties_left-- > 0) *end++ = first + place;
        }
      }
      tally[0] = end - kept;
    });
    uint64_t count = Tally(0)[0];
    for (int p = 1; p < parts; count += Tally(p++)[0]) {
      std::memmove(items_ + count, items_ + p * plan_.part_capacity, Tally(p)[0] * sizeof(uint64_t));
    }
    return static_cast<int64_t>(count);
  }

  // Sorts some items, which are in the order of their indices. A whole line needs none to start from.
  void Order(Range range, bool whole_line) const {
    const auto [least, most] = LoadKeys(range, whole_line);
    if (least == most) return;
    if (range.size <= kMaxRanked) return OrderByRank(range);

    const int most_digit_bits = std::clamp(BitWidth(range.size) - 2, kMinDigitBits, kMaxDigitBits);
    const int key_bits = std::min({BitWidth(most - least), kMaxPasses * most_digit_bits, 64 - index_bits_});
    const int dropped_bits = BitWidth(most - least) - key_bits;
    const auto passes = static_cast<int>(CeilDiv(key_bits, most_digit_bits));
    const auto digit_bits = static_cast<int>(CeilDiv(key_bits, passes));
    // The last pass must end in the items.
    uint64_t* from = passes % 2 == 0 ? items_ : spare_;
    uint64_t* to = passes % 2 == 0 ? spare_ : items_;
    Pack(range, least, dropped_bits, from);
    for (int pass = 0; pass < passes; ++pass, std::swap(from, to)) {
      Distribute(range, index_bits_ + pass * digit_bits, digit_bits, from, to);
    }
    if (dropped_bits > 0) BreakTies(range);
  }

  // Puts the items' keys in the spare memory, and gives the least and the largest.
  KeyBounds LoadKeys(Range range, bool whole_line) const {
    const int parts = ForEachPart(range, [this, whole_line](Range part, uint64_t* tally) {
      uint64_t* keys = spare_ + part.begin;
      uint64_t* items = items_ + part.begin;
      if (whole_line) {
        keys_.Read(part.begin, part.size, keys);
        std::iota(items, items + part.size, part.begin);
      } else {
        keys_.Pick(items, index_mask_, part.size, keys);
      }
      const KeyBounds bounds = loops_.bounds(keys, part.size);
      tally[0] = bounds.least;
      tally[1] = bounds.most;
    });
    KeyBounds bounds{UINT64_MAX, 0};
    for (int p = 0; p < parts; ++p) bounds = {std::min(bounds.least, Tally(p)[0]), std::max(bounds.most, Tally(p)[1])};
    return bounds;
  }

  // The keys' last vector may reach past the spare memory, into the tallies.
  void OrderByRank(Range range) const {
    uint64_t ranks[kMaxRanked];
    uint64_t* keys = spare_ + range.begin;
    uint64_t* items = items_ + range.begin;
    loops_.rank(keys, range.size, ranks);
    for (int64_t i = 0; i < range.size; ++i) keys[ranks[i]] = items[i];
    std::copy_n(keys, range.size, items);
  }

  void Pack(Range range, uint64_t least, int dropped_bits, uint64_t* to) const {
    ForEachPart(range, [&](Range part, uint64_t* /*tally*/) {
      // Copies, which the stores cannot change.
      const auto [base, mask, down, up] = std::tuple(least, index_mask_, dropped_bits, index_bits_);
      for (int64_t i = part.begin; i < part.end(); ++i) to[i] = (spare_[i] - base) >> down << up | (items_[i] & mask);
    });
  }

  // One stable pass, by the digit at `shift`.
  void Distribute(Range range, int shift, int bits, const uint64_t* from, uint64_t* to) const {
    const uint64_t buckets = uint64_t{1} << bits;
    const int parts = ForEachPart(range, [=](Range part, uint64_t* __restrict counts) {
      std::fill_n(counts, buckets, 0);
#pragma GCC unroll 4
      for (int64_t i = part.begin; i < part.end(); ++i) ++counts[from[i] >> shift & (buckets - 1)];
    });
    uint64_t place = range.begin;
    const int64_t apart = plan_.tally_words();
    for (uint64_t* bucket = tallies_; bucket < tallies_ + buckets; ++bucket) {
      for (int p = 0; p < parts; ++p) place += std::exchange(bucket[p * apart], place);
    }
    ForEachPart(range, [=](Range part, uint64_t* __restrict places) {
#pragma GCC unroll 4
      for (int64_t i = part.begin; i < part.end(); ++i) to[places[from[i] >> shift & (buckets - 1)]++] = from[i];
    });
  }

  void BreakTies(Range range) const {
    const int64_t last = std::min(range.end(), plan_.k);
    for (int64_t first = range.begin, end = 0; first < last; first = end) {
      for (end = first + 1; end < range.end() && (items_[end] ^ items_[first]) <= index_mask_;) ++end;
      if (end - first > 1) Order({first, end}, false);
    }
  }

  const SortPlan& plan_;
  Keys keys_;
  const SortLoops& loops_;
  ThreadPool& pool_;
  int index_bits_;
  uint64_t index_mask_;
  uint64_t* items_;
  uint64_t* spare_;
  uint64_t* tallies_;
};

// Bit i is whether bool i of up to 64 is true.
uint64_t BitsOf(const std::byte* bools, int64_t count) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t bits = 0;
  int64_t i = 0;
  for (uint64_t eight = 0; i + 8 <= count; i += 8) {
    std::memcpy(&eight, bools + i, 8);
    // Any byte but zero becomes 1, and the product gathers those in its top byte.
    constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
    const uint64_t ones = (((eight & 0x7F * kOnes) + 0x7F * kOnes) | eight) >> 7 & kOnes;
    bits |= ones * 0x0102'0408'1020'4080 >> 56 << i;
  }
  for (; i < count; ++i) bits |= static_cast<uint64_t>(bools[i] != std::byte{0}) << i;
  return bits;
}

// Lists the indices of one value, and then those of the other.
void SortBools(const std::byte* line, int64_t length, bool descending, int64_t* indices, int64_t k) {
  const int64_t* end = indices + k;
  for (const bool value : {descending, !descending}) {
    for (int64_t first = 0; first < length && indices < end; first += 64) {
      const int64_t count = std::min<int64_t>(length - first, 64);
      uint64_t bits = BitsOf(line + first, count) ^ (value ? 0 : UINT64_MAX >> (64 - count));
      for (; bits != 0 && indices < end; bits &= bits - 1) *indices++ = first + std::countr_zero(bits);
    }
  }
}

class SortKernel final : public Kernel {
 public:
  SortKernel(Context& context, const Step& step, const Sort& sort)
      : Kernel(context, step),
        sort_(sort),
        type_(step.inputs[0].type),
        keys_(*context.simd.sort, type_, sort.descending) {}

  Status Run(Slots slots) override {
    Layout from = input(0);
    Layout to = output();
    const int64_t length = std::exchange(from.sizes[sort_.axis], 1);
    const int64_t k = std::exchange(to.sizes[sort_.axis], 1);
    const Walker lines(std::array<const Layout*, 2>{&from, &to});
    const std::byte* x = InputBase(0, slots);
    auto* y = reinterpret_cast<int64_t*>(OutputBase(slots));
    const auto sort_lines = [&](int64_t begin, int64_t end, auto&& sort_line) {
      lines.ForEach(begin, end, [&](const Walker::Offsets& at) { sort_line(x + at[0] * SizeOf(type_), y + at[1]); });
    };
    ThreadPool& pool = context_.pool;
    if (type_ == DType::kBool) {
      pool.ParallelFor(lines.count(), Grain(length), [&](int64_t begin, int64_t end, int /*thread*/) {
        sort_lines(begin, end, [&](const std::byte* line, int64_t* indices) {
          SortBools(line, length, sort_.descending, indices, k);
        });
      });
      return {};
    }
    // A few long lines are each shared among the threads.
    const bool shares = length >= 2 * kMinPart && lines.count() < int64_t{4} * pool.threads();
    const SortPlan plan(length, k, shares ? pool.threads() : 1);
    if (shares) {
      STRIDA_TRY(context_.shared.Reserve(plan.size_bytes()));
      sort_lines(0, lines.count(), LineSorter(plan, keys_, context_, context_.shared.part(0)));
      return {};
    }
    STRIDA_TRY(context_.scratch.Reserve(plan.size_bytes()));
    pool.ParallelFor(lines.count(), Grain(4 * length), [&](int64_t begin, int64_t end, int thread) {
      sort_lines(begin, end, LineSorter(plan, keys_, context_, context_.scratch.part(thread)));
    });
    return {};
  }

 private:
  Sort sort_;
  DType type_;
  Keys keys_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Sort& sort) {
  return std::make_unique<SortKernel>(context, step, sort);
}

}  // namespace strida::cpu
