#include "cpu/chain.h"

#include <bit>
#include <chrono>

namespace strida::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// About how much of the cache a stage reads or writes before the next one has its turn.
constexpr double kBandShare = 0.1875;
// A thread that is done first can take over whole bands only.
constexpr int64_t kMinBandsPerThread = 2;

int64_t LineFloats(const Layout& layout) { return layout.sizes[1] * layout.sizes.back(); }

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

}  // namespace

Chain::Chain(Context& context, std::span<const Step> steps)
    : context_(context), steps_(steps.begin(), steps.end()), progress_(context.pool.threads() * steps.size()) {
  for (size_t s = 0; s + 1 < steps_.size(); ++s) {
    Layout& layout = steps_[s].outputs[0].layout;
    // Pixels start at whole vectors, unless they are so small that a convolution reads several as one.
    const int64_t channels = layout.sizes[1];
    const int64_t pitch = channels < kMaxLanes ? channels : RoundUp(channels, context.simd.lanes);
    layout.offset = 0;
    layout.strides = {0, 1, layout.sizes.back() * pitch, pitch};
    steps_[s + 1].inputs[0].layout = layout;
  }
}

Status Chain::Prepare(std::span<const std::unique_ptr<Kernel>> kernels) {
  const auto band_floats = static_cast<int64_t>(kBandShare * CacheFloats());
  for (size_t s = 0; s < steps_.size(); ++s) {
    auto* kernel = static_cast<BandKernel*>(kernels[s].get());
    int64_t lines = std::min(band_floats / LineFloats(OutputOf(s)), OutputOf(s).sizes[kLineAxis]);
    if (s > 0) {
      lines = std::min(lines, band_floats / LineFloats(OutputOf(s - 1)) / WindowOf(steps_[s].primitive)->stride[0]);
    }
    stages_.push_back({kernel, std::max<int64_t>(std::bit_floor<uint64_t>(lines), kernel->line_multiple())});
    STRIDA_TRY(kernel->PrepareBands(stages_.back().band_lines));
  }
  int64_t bytes = 0;
  for (size_t s = 0; s + 1 < steps_.size(); ++s) {
    // The band that completes what the reader needs may go on beyond it.
    Stage& stage = stages_[s];
    const int64_t held = Reach(*WindowOf(steps_[s + 1].primitive), stages_[s + 1].band_lines) + stage.band_lines - 1;
    stage.ring_lines = std::min(RoundUp(held, stage.band_lines), OutputOf(s).sizes[kLineAxis]);
    stage.ring_offset = bytes;
    bytes += RoundUp(stage.ring_lines * OutputOf(s).strides[kLineAxis] * sizeof(float), kHostAlignment);
  }
  return context_.rings.Reserve(bytes);
}

void Chain::Run(Slots slots, std::span<double> seconds) {
  const bool timed = !seconds.empty();
  const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
  std::fill(progress_.begin(), progress_.end(), Progress());

  const Dims& sizes = OutputOf(steps_.size() - 1).sizes;
  const int64_t multiple = stages_.back().kernel->line_multiple();
  const int64_t image_units = CeilDiv(sizes[kLineAxis], multiple);
  const int64_t units = sizes[0] * image_units;
  const int threads = context_.pool.threads();
  const int64_t grain = std::min(stages_.back().band_lines / multiple, CeilDiv(units, threads * kMinBandsPerThread));
  context_.pool.ParallelFor(units, grain, [&](int64_t begin, int64_t end, int thread) {
    const Job job{slots, std::span(progress_).subspan(thread * steps_.size(), steps_.size()), thread, timed};
    const int64_t own_end = std::max(end, Range(units, threads, thread).end());
    for (int64_t image = begin / image_units; image * image_units < end; ++image) {
      const auto line = [&](int64_t unit) {
        return std::clamp<int64_t>((unit - image * image_units) * multiple, 0, sizes[kLineAxis]);
      };
      RunLines(job, image, {line(begin), line(end)}, line(own_end));
    }
  });
  if (!timed) return;

  double busy = 0;
  for (const Progress& progress : progress_) busy += progress.seconds;
  const double scale = busy > 0 ? SecondsSince(start) / busy : 0;
  for (size_t i = 0; i < progress_.size(); ++i) seconds[i % steps_.size()] += progress_[i].seconds * scale;
}

// Those that are not padding. There may be none.
Range Chain::InputLines(size_t stage, const Range& lines) const {
  const Window& window = *WindowOf(steps_[stage].primitive);
  const int64_t height = OutputOf(stage - 1).sizes[kLineAxis];
  const int64_t first = lines.begin * window.stride[0] - window.pad_before[0];
  const int64_t end = first + Reach(window, RoundUp(lines.size, stages_[stage].kernel->line_multiple()));
  return {std::clamp<int64_t>(first, 0, height), std::clamp<int64_t>(end, 0, height)};
}

Ring Chain::RingOf(size_t stage, int thread) const {
  return {context_.rings.part(thread) + stages_[stage].ring_offset, stages_[stage].ring_lines};
}

// Makes these lines of the last stage's output. If they follow the thread's last ones, its rings go on from there, and
// otherwise they start again. Earlier stages may work ahead for the lines up to `likely_end`.
void Chain::RunLines(const Job& job, int64_t image, const Range& lines, int64_t likely_end) const {
  const bool goes_on = job.progress.back().image == image && job.progress.back().next == lines.begin;
  Range wanted(lines.begin, likely_end);
  for (size_t s = steps_.size(); s-- > 0;) {
    const int64_t multiple = stages_[s].kernel->line_multiple();
    wanted = {wanted.begin / multiple * multiple,
              std::min(RoundUp(wanted.end(), multiple), OutputOf(s).sizes[kLineAxis])};
    Progress& progress = job.progress[s];
    progress.image = image;
    progress.end = steps_[s].piped ? wanted.end() : lines.end();
    if (!goes_on) progress.next = wanted.begin;
    if (s > 0) wanted = InputLines(s, wanted);
  }
  Produce(job, steps_.size() - 1, lines.end());
}

// Runs bands of a stage until it has made the lines before `end`.
void Chain::Produce(const Job& job, size_t stage, int64_t end) const {
  Progress& progress = job.progress[stage];
  const Step& step = steps_[stage];
  const Canvas canvas(step, job.slots, step.piped ? RingOf(stage, job.thread) : WholeOf(step.outputs[0], job.slots));
  const Ring input = stage > 0 ? RingOf(stage - 1, job.thread) : WholeOf(step.inputs[0], job.slots);
  while (progress.next < end) {
    // A ring holds whole bands.
    const int64_t band_lines = stages_[stage].band_lines;
    const int64_t first = step.piped ? progress.next / band_lines * band_lines : progress.next;
    const Range lines(progress.next, std::min(first + band_lines, progress.end));
    if (stage > 0) Produce(job, stage - 1, InputLines(stage, lines).end());
    const Clock::time_point start = job.timed ? Clock::now() : Clock::time_point();
    stages_[stage].kernel->RunBand({canvas, input, progress.image, lines, {0, canvas.width()}, job.thread});
    if (job.timed) progress.seconds += SecondsSince(start);
    progress.next = lines.end();
  }
}

}  // namespace strida::cpu
