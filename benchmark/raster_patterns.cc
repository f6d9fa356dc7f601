#include "raster_patterns.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

namespace strida::benchmark {
namespace {

constexpr int kRounds = 7;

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

RasterCase MakeCase(const Pattern& pattern, int64_t bytes, DType type) {
  RasterCase made = {.step = {Raster{}}};
  for (const Pair& pair : pattern.make(bytes / SizeOf(type))) {
    made.step.inputs.push_back({type, pair.from, 0});
    made.step.outputs.push_back({type, pair.to, 1});
    made.bytes += pair.to.count() * SizeOf(type);
  }
  return made;
}

}  // namespace

Status RasterCase::Check(Backend& backend, Executable& executable, std::span<const Binding> slots,
                         std::span<const std::byte> source_bytes) const {
  std::vector<std::byte> actual(bytes);
  STRIDA_TRY(backend.Upload(actual, slots[1]));
  STRIDA_TRY(executable.Run(slots, {}));
  STRIDA_TRY(backend.Download(slots[1], actual));
  STRIDA_TRY(backend.Finish());
  std::vector<std::byte> expected(bytes);
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    CopyPlainly({step.inputs[i].layout, step.outputs[i].layout}, SizeOf(step.inputs[i].type), source_bytes.data(),
                expected.data());
  }
  return actual == expected ? Status() : InvalidArgument("the output is wrong");
}

std::vector<std::byte> Noise(int64_t size_bytes) {
  std::vector<std::byte> bytes(size_bytes);
  uint32_t noise = 1;
  for (std::byte& byte : bytes) {
    noise = noise * 1664525 + 1013904223;
    byte = static_cast<std::byte>(noise >> 24 | 1);
  }
  return bytes;
}

Result<Spread> TakeTurns(const std::function<Result<double>()>& round) {
  std::vector<double> ratios(kRounds);
  for (double& ratio : ratios) {
    STRIDA_ASSIGN(ratio, round());
  }
  std::ranges::sort(ratios);
  return Spread{ratios[kRounds / 2], (ratios[3 * kRounds / 4] - ratios[kRounds / 4]) / 2};
}

Status PrintRows(std::span<const int64_t> sizes_bytes,
                 const std::function<Result<std::string>(const RasterCase&)>& cell) {
  for (const Pattern& pattern : kPatterns) {
    std::string row = Format("| {} |", pattern.name);
    for (const int64_t bytes : sizes_bytes) {
      for (const DType type : {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64}) {
        const Result<std::string> text = cell(MakeCase(pattern, bytes, type));
        if (!text.ok()) return text.status().In(Format("{}, {} bytes of {}", pattern.name, bytes, type));
        row += Format(" {} |", *text);
      }
    }
    std::puts(row.c_str());
    std::fflush(stdout);
  }
  return {};
}

}  // namespace strida::benchmark
