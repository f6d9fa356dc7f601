// Times taking a view of a tensor and dropping it again.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "strida/tensor.hpp"

namespace {

template <typename Take>
void Time(const char* name, const Take& take) {
  constexpr int kCalls = 20000;
  std::array<double, 15> times;
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) take();
    time = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / kCalls;
  }
  std::sort(times.begin(), times.end());
  std::printf("| %s | %.0f (%.0f-%.0f) |\n", name, times[times.size() / 2], times.front(), times.back());
}

}  // namespace

int main() try {
  const strida::Tensor x = strida::ones({8, 1, 32, 32}).evaluate();
  std::puts("| View | ns (range) |\n| --- | --- |");
  Time("alias", [&] { return x.alias(); });
  Time("view", [&] { return x.view(-1, 512); });
  Time("narrow", [&] { return x.narrow(2, 4, 8); });
  Time("select", [&] { return x.select(0, 3); });
  Time("slice", [&] { return x.slice(3, 1, 30, 2); });
  Time("permute", [&] { return x.permute(0, 2, 3, 1); });
  Time("transpose", [&] { return x.transpose(2, 3); });
  Time("squeeze", [&] { return x.squeeze(); });
  Time("unsqueeze", [&] { return x.unsqueeze(0); });
  Time("expand", [&] { return x.expand(8, 3, 32, 32); });
  Time("diagonal", [&] { return x.diagonal(0, 2, 3); });
  Time("as_strided", [&] { return x.as_strided({4, 4}, {64, 2}); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
