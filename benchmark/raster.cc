// Times the CPU raster by pattern and element size, in turns with a memcpy of as many bytes. See README.md.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <vector>

#include "cpu/cpu_backend.h"
#include "raster_patterns.h"

namespace strida::benchmark {
namespace {

constexpr int64_t kSmallBytes = 128 << 10;
constexpr int64_t kLargeBytes = 20'000'000;
constexpr int64_t kBufferBytes = RasterCase::kSourceFactor * kLargeBytes;
constexpr int64_t kTurnBytes = 4 << 20;

template <typename Work>
double Seconds(int64_t repeats, const Work& work) {
  if (repeats > 1) work();  // The other side has had the caches.
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Bench {
  // The raster's time over memcpy's.
  Result<std::string> Measure(const RasterCase& raster) const {
    STRIDA_ASSIGN(const std::unique_ptr<Executable> executable, backend->Prepare({&raster.step, 1}));
    const Binding slots[] = {{source.get()}, {target.get()}};
    STRIDA_TRY(raster.Check(*backend, *executable, slots, {source->host(), source->size()}));

    void* (*volatile const copy)(void*, const void*, size_t) = std::memcpy;  // So that no call is optimised away.
    const int64_t repeats = std::max<int64_t>(kTurnBytes / raster.bytes, 1);
    const auto round = [&] {
      const double ours = Seconds(repeats, [&] { static_cast<void>(executable->Run(slots, {})); });
      return ours / Seconds(repeats, [&] { copy(target->host(), source->host(), raster.bytes); });
    };
    STRIDA_ASSIGN(const Spread ratio, TakeTurns(round));
    return Format("{:.1f} ±{:.1f}", ratio.median, ratio.half_range);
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
  STRIDA_TRY(bench.backend->Upload(Noise(kBufferBytes), {bench.source.get()}));

  std::printf("The raster's time (%s, %d threads) over that of memcpy (1 thread)\n\n", SupportedIsas()[0].c_str(),
              threads);
  std::puts("| Pattern | 128 KiB: 1 byte | 2 | 4 | 8 | 20 MB: 1 byte | 2 | 4 | 8 |");
  std::puts("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
  constexpr int64_t kSizes[] = {kSmallBytes, kLargeBytes};
  return PrintRows(kSizes, [&](const RasterCase& raster) { return bench.Measure(raster); });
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
}  // namespace strida::benchmark

int main(int argc, char** argv) {
  const int threads = strida::benchmark::ParseThreads({argv + 1, argv + argc});
  if (threads < 1) {
    std::fputs("Usage: raster_benchmark [--threads N]\n", stderr);
    return 2;
  }
  const strida::Status status = strida::benchmark::PrintTable(threads);
  if (!status.ok()) std::fputs(strida::Format("{}\n", status.message()).c_str(), stderr);
  return status.ok() ? 0 : 1;
}
