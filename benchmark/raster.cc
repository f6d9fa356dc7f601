// Times the CPU raster by pattern and element size, in turns with a memcpy of as many bytes. See README.md.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <vector>

#include "cpu/cpu_backend.h"

namespace strida {
namespace {

constexpr int64_t kSmallBytes = 128 << 10;
constexpr int64_t kLargeBytes = 20'000'000;
constexpr int64_t kBufferBytes = 3 * kLargeBytes;  // With room for gaps.
constexpr int64_t kTurnBytes = 4 << 20;
constexpr int kRounds = 7;
constexpr std::byte kUntouched{0};

struct Pair {
  Layout from;
  Layout to;
};
using Pairs = std::vector<Pair>;

Pair ToDense(const Layout& from) { return {from, Layout::Dense(from.sizes)}; }

Pairs Permuted(const Dims& shape, const Axes& order) {
  const Layout dense = Layout::Dense(shape);
  Layout from;
  for (const int axis : order) {
    from.sizes.push_back(shape[axis]);
    from.strides.push_back(dense.strides[axis]);
  }
  return {ToDense(from)};
}

Pairs Rows(int64_t count, int64_t width, int64_t pitch) { return {ToDense({0, {count / width, width}, {pitch, 1}})}; }

Pairs PowerOfTwoTranspose(int64_t count) {
  const int bits = std::ilogb(count);
  return Permuted({int64_t{1} << (bits / 2), int64_t{1} << (bits - bits / 2)}, {1, 0});
}

Pairs OddTranspose(int64_t count) {
  const int64_t side = std::llround(std::sqrt(count)) | 1;
  return Permuted({side, side + 2}, {1, 0});
}

Pairs SixAxes(int64_t count) {
  const int64_t rest = count / (14 * 16 * 30);
  const int64_t side = std::llround(std::cbrt(rest));
  return Permuted({std::max<int64_t>(rest / (side * side), 1), side, side, 14, 16, 30}, {5, 2, 0, 4, 1, 3});
}

Pairs ChannelShuffle(int64_t count) {
  const int64_t pixels = count / 58;
  return {{{29, {pixels, 29}, {58, 1}}, {0, {pixels, 29}, {58, 2}}},
          {{0, {pixels, 29}, {58, 1}}, {1, {pixels, 29}, {58, 2}}}};
}

// Runs of unequal lengths, put in reverse order.
Pairs SmallRegions(int64_t count) {
  const int64_t unit = std::max<int64_t>(count / 4096 / 4, 1);
  Pairs pairs;
  for (int64_t i = 0, done = 0; done < count; ++i) {
    const int64_t length = std::min(unit * (1 + i % 7), count - done);
    pairs.push_back({{count - done - length, {length}, {1}}, {done, {length}, {1}}});
    done += length;
  }
  return pairs;
}

struct Pattern {
  const char* name;
  Pairs (*make)(int64_t count);  // Of about so many elements.
};

constexpr Pattern kPatterns[] = {
    {"One run", [](int64_t n) { return Permuted({n}, {0}); }},
    {"Rows of 96 with gaps", [](int64_t n) { return Rows(n, 96, 128); }},
    {"Fill",
     [](int64_t n) {
       return Pairs{ToDense({0, {n}, {0}})};
     }},
    {"Fill rows of 5",
     [](int64_t n) {
       return Pairs{ToDense({0, {n / 5, 5}, {1, 0}})};
     }},
    {"Reverse",
     [](int64_t n) {
       return Pairs{ToDense({n - 1, {n}, {-1}})};
     }},
    {"Transpose, powers of 2", PowerOfTwoTranspose},
    {"Transpose, odd sizes", OddTranspose},
    {"Transposes of 14 x 30",
     [](int64_t n) {
       return Permuted({n / 420, 14, 30}, {0, 2, 1});
     }},
    {"Permute 4 axes",
     [](int64_t n) {
       return Permuted({n / (12 * 28 * 28), 12, 28, 28}, {3, 0, 2, 1});
     }},
    {"Permute 6 axes", SixAxes},
    {"Runs of 2", [](int64_t n) { return Rows(n, 2, 3); }},
    {"Runs of 3", [](int64_t n) { return Rows(n, 3, 4); }},
    {"Runs of 7", [](int64_t n) { return Rows(n, 7, 9); }},
    {"Interleave 3",
     [](int64_t n) {
       return Permuted({3, n / 3}, {1, 0});
     }},
    {"Deinterleave 3",
     [](int64_t n) {
       return Permuted({n / 3, 3}, {1, 0});
     }},
    {"Shuffle from 2 regions", ChannelShuffle},
    {"About 4,000 regions", SmallRegions},
};

// Copies by the definition.
void CopyPlainly(const Pair& pair, int size, const std::byte* from, std::byte* to, int axis = 0) {
  const int64_t from_step = pair.from.strides[axis] * size;
  const int64_t to_step = pair.to.strides[axis] * size;
  for (int64_t i = 0; i < pair.to.sizes[axis]; ++i) {
    if (axis + 1 < pair.to.rank()) {
      CopyPlainly(pair, size, from + i * from_step, to + i * to_step, axis + 1);
    } else {
      std::memcpy(to + pair.to.offset * size + i * to_step, from + pair.from.offset * size + i * from_step, size);
    }
  }
}

template <typename Work>
double Seconds(int64_t repeats, const Work& work) {
  if (repeats > 1) work();  // The other side has had the caches.
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Bench {
  // The raster's time over memcpy's: the median of the rounds, and half the distance between their quartiles.
  Result<std::string> Measure(const Pairs& pairs, DType type) const {
    Step step = {Raster{}};
    int64_t bytes = 0;
    for (const Pair& pair : pairs) {
      step.inputs.push_back({type, pair.from, 0});
      step.outputs.push_back({type, pair.to, 1});
      bytes += pair.to.count() * SizeOf(type);
    }
    STRIDA_ASSIGN(const std::unique_ptr<Executable> executable, backend->Prepare({&step, 1}));
    const Binding slots[] = {{source.get()}, {target.get()}};

    std::fill_n(target->host(), bytes, kUntouched);
    STRIDA_TRY(executable->Run(slots, {}));
    std::vector<std::byte> expected(bytes);
    for (const Pair& pair : pairs) CopyPlainly(pair, SizeOf(type), source->host(), expected.data());
    if (std::memcmp(expected.data(), target->host(), bytes) != 0) return InvalidArgument("the output is wrong");

    void* (*volatile const copy)(void*, const void*, size_t) = std::memcpy;  // So that no call is optimised away.
    const int64_t repeats = std::max<int64_t>(kTurnBytes / bytes, 1);
    std::vector<double> ratios;
    for (int round = 0; round < kRounds; ++round) {
      const double ours = Seconds(repeats, [&] { static_cast<void>(executable->Run(slots, {})); });
      ratios.push_back(ours / Seconds(repeats, [&] { copy(target->host(), source->host(), bytes); }));
    }
    std::ranges::sort(ratios);
    return Format("{:.1f} ±{:.1f}", ratios[kRounds / 2], (ratios[3 * kRounds / 4] - ratios[kRounds / 4]) / 2);
  }

  std::shared_ptr<Backend> backend;
  std::shared_ptr<Buffer> source;
  std::shared_ptr<Buffer> target;
};

Status PrintTable(int threads) {
  Bench bench;
  STRIDA_ASSIGN(bench.backend, MakeCpuBackend({.threads = threads}));
  STRIDA_ASSIGN(bench.source, AllocateHost(kBufferBytes));
  STRIDA_ASSIGN(bench.target, AllocateHost(kBufferBytes));
  uint32_t noise = 1;
  std::generate_n(bench.source->host(), kBufferBytes, [&] {
    noise = noise * 1664525 + 1013904223;
    return static_cast<std::byte>(noise >> 24 | 1);  // Never kUntouched.
  });

  std::printf("The raster's time (%s, %d threads) over that of memcpy (1 thread)\n\n", SupportedIsas()[0].c_str(),
              threads);
  std::puts("| Pattern | 128 KiB: 1 byte | 2 | 4 | 8 | 20 MB: 1 byte | 2 | 4 | 8 |");
  std::puts("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
  for (const Pattern& pattern : kPatterns) {
    std::string row = Format("| {} |", pattern.name);
    for (const int64_t bytes : {kSmallBytes, kLargeBytes}) {
      for (const DType type : {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64}) {
        const Result<std::string> cell = bench.Measure(pattern.make(bytes / SizeOf(type)), type);
        if (!cell.ok()) return cell.status().In(Format("{}, {} bytes of {}", pattern.name, bytes, type));
        row += Format(" {} |", *cell);
      }
    }
    std::puts(row.c_str());
    std::fflush(stdout);
  }
  return {};
}

// 0 if the arguments are wrong.
int ParseThreads(const std::vector<std::string_view>& arguments) {
  if (arguments.empty()) return 1;
  if (arguments.size() != 2 || arguments[0] != "--threads") return 0;
  int threads = 0;
  const char* end = arguments[1].data() + arguments[1].size();
  return std::from_chars(arguments[1].data(), end, threads).ptr == end ? threads : 0;
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  const int threads = strida::ParseThreads({argv + 1, argv + argc});
  if (threads < 1) {
    std::fputs("Usage: raster_benchmark [--threads N]\n", stderr);
    return 2;
  }
  const strida::Status status = strida::PrintTable(threads);
  if (!status.ok()) std::fputs(strida::Format("{}\n", status.message()).c_str(), stderr);
  return status.ok() ? 0 : 1;
}
