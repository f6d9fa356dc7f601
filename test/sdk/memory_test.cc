// What the shared library takes from the system, and gives back.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <malloc.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "strida/strida.hpp"

namespace strida {
namespace {

constexpr int64_t kMiB = 1 << 20;
constexpr const char* kLayers = MODELS "layers.strida";  // 4 MiB of weights, and 4 KiB of arena for each row.

// Of memory that no file backs.
int64_t ResidentBytes() {
  int64_t size = 0;
  int64_t resident = 0;
  int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

int64_t HeapBytes() { return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); }

int64_t CountEntries(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

int64_t CountMappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

struct Rows {
  explicit Rows(int64_t count) : shape{count, 1024}, x(count * 1024, 3), y(x.size(), 1) {}

  void Run(Session& session) {
    y.back() = 0;
    session.SetInput("x", {shape, x.data()});
    session.SetOutputBuffer("y", std::as_writable_bytes(std::span(y)));
    session.Run();
    EXPECT_EQ(y.back(), 3);
  }

  int64_t shape[2];
  std::vector<float> x;
  std::vector<float> y;
};

TEST(Memory, AThousandLivesLeakNothing) {
  std::ifstream file(kLayers, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const std::span bytes = std::as_bytes(std::span(text));
  const int descriptor = open(kLayers, O_RDONLY | O_CLOEXEC);
  Rows rows(2);
  const auto live = [&](int times) {
    for (int i = 0; i < times; ++i) {
      const Model model = i % 3 == 0   ? Model::Open(kLayers)
                          : i % 3 == 1 ? Model::OpenDescriptor(descriptor)
                                       : Model::OpenMemory(bytes, nullptr);
      Session session(model, {.threads = 1 + i % 2});
      rows.Run(session);
      EXPECT_THROW(Model::OpenMemory(bytes.first(100)), Error);
    }
  };
  live(12);
  const int64_t descriptors = CountEntries("/proc/self/fd");
  const int64_t mappings = CountMappings();
  const int64_t heap = HeapBytes();
  live(1000);
  EXPECT_LT(HeapBytes() - heap, 1000);  // A block that lasts may be replaced by a slightly larger one.
  EXPECT_LE(CountMappings(), mappings + 2);
  EXPECT_EQ(CountEntries("/proc/self/fd"), descriptors);
  close(descriptor);
}

TEST(Memory, TrimmingGivesTheArenaBack) {
  Rows rows(4096);
  Session session(Model::Open(kLayers));
  for (int i = 0; i < 3; ++i) {
    rows.Run(session);
    EXPECT_THAT(session.StatsJson(), testing::HasSubstr("\"arena_bytes\":16777216"));
    const int64_t before = ResidentBytes();
    session.Trim();
    EXPECT_GT(before - ResidentBytes(), 15 * kMiB);  // The kernel's count lags a little.
    EXPECT_THAT(session.StatsJson(), testing::HasSubstr("\"arena_bytes\":0,"));
  }
}

TEST(Memory, SessionsShareThePackedWeights) {
  Rows rows(2);
  const Model model = Model::Open(kLayers);
  std::vector<Session> sessions;
  const int64_t before = ResidentBytes();
  for (int i = 0; i < 8; ++i) rows.Run(sessions.emplace_back(model, SessionOptions{.threads = 1}));
  EXPECT_THAT(ResidentBytes() - before, testing::Lt(2 * 4 * kMiB));
  sessions.erase(sessions.begin());  // The one that packed them.
  rows.Run(sessions.back());
}

}  // namespace
}  // namespace strida
