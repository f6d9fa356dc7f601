#include "cpu/peak.h"

#include <chrono>

#include "core/cores.h"

namespace strida::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kFewestTrials = 3;
constexpr std::chrono::milliseconds kTrialsTime(80);

// Calls work(piece) for each piece, again and again, and gives the most pieces a second. Noise only slows a trial.
template <typename Work>
double BestRate(ThreadPool& pool, int64_t pieces, const Work& work) {
  std::chrono::duration<double> best = std::chrono::duration<double>::max();
  const Clock::time_point deadline = Clock::now() + kTrialsTime;
  for (int trial = 0; trial < kFewestTrials || Clock::now() < deadline; ++trial) {
    const Clock::time_point start = Clock::now();
    pool.ParallelFor(pieces, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t piece = begin; piece < end; ++piece) work(piece);
    });
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return static_cast<double>(pieces) / best.count();
}

double FlopsPerSecond(Context& context) {
  // A trial takes a millisecond or two, in pieces small enough for cores of unequal speed to end together.
  constexpr int64_t kRounds = 4096;
  constexpr int64_t kPiecesPerThread = 64;
  const PeakLoops& loops = context.simd.peak;
  const auto work = [&](int64_t /*piece*/) { loops.multiply_add(kRounds, 1e-6F); };
  return BestRate(context.pool, kPiecesPerThread * context.pool.threads(), work) * kRounds * loops.flops_per_round;
}

int64_t BytesBeyondCaches() { return std::clamp(4 * CacheBytes(3), int64_t{64} << 20, int64_t{1} << 30); }

double BytesPerSecond(Context& context) {
  constexpr int64_t kPieceFloats = int64_t{1} << 18;
  constexpr int64_t kPieceBytes = kPieceFloats * sizeof(float);
  const int64_t pieces = BytesBeyondCaches() / kPieceBytes;
  const Result<std::shared_ptr<Buffer>> buffer = AllocateHost(pieces * kPieceBytes);
  if (!buffer.ok()) return 0;
  float* const data = Floats((*buffer)->host());
  // Pages that were never written would all be one page of zeros.
  context.pool.ParallelFor(pieces, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
    std::fill(data + begin * kPieceFloats, data + end * kPieceFloats, 1.0F);
  });
  const auto work = [&](int64_t piece) { context.simd.peak.read(data + piece * kPieceFloats, kPieceFloats); };
  return BestRate(context.pool, pieces, work) * kPieceBytes;
}

}  // namespace

Peaks MeasurePeaks(Context& context) {
  return {.flops_per_second = FlopsPerSecond(context), .bytes_per_second = BytesPerSecond(context)};
}

}  // namespace strida::cpu
