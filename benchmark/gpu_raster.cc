// Times a GPU's raster by pattern and element size, in turns with the API's own copy. See README.md.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <string_view>

#include "bindings/devices.h"
#include "gpu/gpu_backend.h"
#include "raster_patterns.h"

namespace strida::benchmark {
namespace {

constexpr double kTargetPercent = 80;
constexpr int kMostMegabytes = 1000;
// The API's copy can be several times slower when its size is not aligned, which would flatter the raster.
constexpr int64_t kCopyAlignmentBytes = 4096;

// vkCmdCopyBuffer or clEnqueueCopyBuffer, between two device buffers.
class ApiCopy {
 public:
  Status Open(gpu::Device& device, std::span<const std::byte> noise) {
    noise_ = noise;
    STRIDA_ASSIGN(staging_, device.AllocateStaging(noise.size()));
    STRIDA_ASSIGN(source_, device.Allocate(noise.size()));
    STRIDA_ASSIGN(target_, device.Allocate(noise.size()));
    STRIDA_ASSIGN(queue_, device.NewQueue());
    STRIDA_ASSIGN(list_, queue_->NewList());
    std::ranges::copy(noise, staging_->host());
    return Copy(*staging_, *source_, noise.size());
  }

  Status Check(size_t bytes) {
    std::fill_n(staging_->host(), bytes, std::byte{0});
    STRIDA_TRY(Copy(*staging_, *target_, bytes));
    STRIDA_TRY(Copy(*source_, *target_, bytes));
    STRIDA_TRY(Copy(*target_, *staging_, bytes));
    const bool same = std::equal(staging_->host(), staging_->host() + bytes, noise_.begin());
    return same ? Status() : DeviceError("the API's copy is wrong");
  }

  Result<double> Seconds(size_t bytes) {
    double seconds = 0;
    STRIDA_TRY(Copy(*source_, *target_, bytes));
    STRIDA_TRY(list_->ReadSeconds({&seconds, 1}));
    return seconds;
  }

 private:
  Status Copy(const Buffer& from, const Buffer& to, size_t bytes) {
    const gpu::Command command = gpu::Copy{.from = &from, .to = &to, .size_bytes = bytes};
    STRIDA_TRY(list_->Record({&command, 1}, nullptr, /*timed=*/true));
    STRIDA_TRY(list_->Submit());
    return list_->Wait();
  }

  std::span<const std::byte> noise_;
  std::unique_ptr<Buffer> staging_;
  std::unique_ptr<Buffer> source_;
  std::unique_ptr<Buffer> target_;
  std::unique_ptr<gpu::Queue> queue_;
  std::unique_ptr<gpu::CommandList> list_;
};

struct Bench {
  // The raster's bandwidth, in percent of the copy's.
  Result<std::string> Measure(const RasterCase& raster) {
    STRIDA_ASSIGN(const std::unique_ptr<Executable> executable, backend->Prepare({&raster.step, 1}));
    const Binding slots[] = {{source.get()}, {target.get()}};
    STRIDA_TRY(raster.Check(*backend, *executable, slots, noise));
    const int64_t copied_bytes = raster.bytes / kCopyAlignmentBytes * kCopyAlignmentBytes;
    STRIDA_TRY(copy.Check(copied_bytes));

    const auto round = [&]() -> Result<double> {
      double ours = 0;
      STRIDA_TRY(executable->Run(slots, {&ours, 1}));
      STRIDA_TRY(backend->Finish());
      STRIDA_ASSIGN(const double theirs, copy.Seconds(copied_bytes));
      if (ours <= 0 || theirs <= 0) return DeviceError("the device's clock did not advance; use more --megabytes");
      const double copy_rate = static_cast<double>(copied_bytes) / theirs;
      copy_rates.push_back(copy_rate);
      return 100 * static_cast<double>(raster.bytes) / ours / copy_rate;
    };
    STRIDA_ASSIGN(const Spread percent, TakeTurns(round));
    percents.push_back(percent.median);
    return Format("{:.0f} ±{:.0f}", percent.median, percent.half_range);
  }

  void PrintCopyRate() {
    std::ranges::sort(copy_rates);
    const auto at = [&](size_t percentile) { return copy_rates[copy_rates.size() * percentile / 100] / 1e9; };
    std::puts(
        Format(
            "\n100% is the API's copy, at {:.1f} GB/s ({:.1f} to {:.1f} in 8 rounds of 10), counting each byte once.\n"
            "The memory's own bandwidth may allow much more.",
            at(50), at(10), at(90))
            .c_str());
  }

  void PrintSummary() const {
    double log_sum = 0;
    for (const double percent : percents) log_sum += std::log(percent);
    const auto met = std::ranges::count_if(percents, [](double percent) { return percent >= kTargetPercent; });
    std::puts(Format("\nGeometric mean: {:.0f}%. The target of {}% is met in {} of {} cells.",
                     std::exp(log_sum / static_cast<double>(percents.size())), kTargetPercent, met, percents.size())
                  .c_str());
  }

  std::shared_ptr<gpu::SharedDevice> device;
  std::vector<std::byte> noise;
  ApiCopy copy;
  std::shared_ptr<Backend> backend;
  std::shared_ptr<Buffer> source;
  std::shared_ptr<Buffer> target;
  std::vector<double> percents;
  std::vector<double> copy_rates;  // In bytes a second, for each round.
};

struct Arguments {
  std::string_view backend;
  std::string_view device;
  // More than most GPUs' caches hold, and the source still fits the largest buffer that every device has.
  int megabytes = 64;
};

Status PrintTable(const Arguments& arguments) {
  const int64_t bytes = int64_t{arguments.megabytes} * 1'000'000;
  Bench bench;
  STRIDA_ASSIGN(gpu::Driver* const driver, FindDriver(arguments.backend));
  STRIDA_ASSIGN(bench.device, gpu::OpenDevice(*driver, arguments.device));
  bench.noise = Noise(RasterCase::kSourceFactor * bytes);
  STRIDA_TRY(bench.copy.Open(bench.device->device(), bench.noise));
  STRIDA_ASSIGN(bench.backend, MakeGpuBackend({.name = std::string(arguments.backend), .device = bench.device}));
  STRIDA_ASSIGN(bench.source, bench.backend->Allocate(bench.noise.size()));
  STRIDA_ASSIGN(bench.target, bench.backend->Allocate(bench.noise.size()));
  STRIDA_TRY(bench.backend->Upload(bench.noise, {bench.source.get()}));

  const gpu::DeviceInfo& info = bench.device->device().info();
  std::puts(Format("The raster's bandwidth in percent of the API's copy: {}, {}, {} MB\n", arguments.backend, info.name,
                   arguments.megabytes)
                .c_str());
  if (info.kind == gpu::DeviceInfo::kSoftware) {
    std::puts("WARNING: this device is software on the CPU. Its figures say nothing about a GPU.\n");
  }
  std::puts("| Pattern | 1 byte | 2 | 4 | 8 |\n| --- | ---: | ---: | ---: | ---: |");
  STRIDA_TRY(PrintRows({&bytes, 1}, [&](const RasterCase& raster) { return bench.Measure(raster); }));
  bench.PrintCopyRate();
  bench.PrintSummary();
  return {};
}

std::optional<Arguments> Parse(const std::vector<std::string_view>& words) {
  if (words.size() % 2 != 1 || !IsGpuApi(words[0])) return std::nullopt;
  Arguments arguments = {.backend = words[0]};
  for (size_t i = 1; i < words.size(); i += 2) {
    const std::string_view value = words[i + 1];
    const char* end = value.data() + value.size();
    if (words[i] == "--device") {
      arguments.device = value;
    } else if (words[i] != "--megabytes" || std::from_chars(value.data(), end, arguments.megabytes).ptr != end) {
      return std::nullopt;
    }
  }
  if (arguments.megabytes < 1 || arguments.megabytes > kMostMegabytes) return std::nullopt;
  return arguments;
}

}  // namespace
}  // namespace strida::benchmark

int main(int argc, char** argv) {
  const auto arguments = strida::benchmark::Parse({argv + 1, argv + argc});
  if (!arguments) {
    std::fputs("Usage: gpu_raster_benchmark opencl|vulkan [--device N|NAME] [--megabytes 1..1000]\n", stderr);
    return 2;
  }
  const strida::Status status = strida::benchmark::PrintTable(*arguments);
  if (!status.ok()) std::fputs(strida::Format("{}\n", status.message()).c_str(), stderr);
  return status.ok() ? 0 : 1;
}
