#include "core/cores.h"

#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "core/format.h"

namespace strida {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class CoresTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void Write(int core, const char* file, const std::string& text) {
    const std::filesystem::path path = Format("{}/cpu{}/{}", folder_, core, file);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }
  void WriteEach(const char* file, std::initializer_list<int> values) {
    int core = 0;
    for (const int value : values) Write(core++, file, std::to_string(value));
  }
  void Capacities(std::initializer_list<int> values) { WriteEach("cpu_capacity", values); }
  void Frequencies(std::initializer_list<int> kilohertz) { WriteEach("cpufreq/cpuinfo_max_freq", kilohertz); }

  std::vector<int> Big(const std::vector<int>& usable = {0, 1, 2, 3}) const { return BigCores(usable, folder_); }
  std::vector<int> Little(const std::vector<int>& usable) const { return LittleCores(usable, folder_); }

 private:
  std::string folder_ = Format("{}strida_cores_{}", testing::TempDir(), getpid());
};

TEST_F(CoresTest, LeavesOutOnlyTheSlowestClass) {
  Capacities({446, 446, 1024, 1024});
  EXPECT_THAT(Big(), ElementsAre(2, 3));
  Capacities({1024, 250, 700, 700});
  EXPECT_THAT(Big(), ElementsAre(0, 2, 3));
}

TEST_F(CoresTest, TheLittleOnesAreTheRest) {
  Capacities({446, 1024, 446, 1024});
  EXPECT_THAT(Little({0, 1, 2, 3}), ElementsAre(0, 2));
  EXPECT_THAT(Little({1, 3}), IsEmpty());
}

TEST(CoreScope, HoldsTheCallerForAWhileAndItsNewThreadsForGood) {
  const int before = UsableCores();
  std::thread worker;
  std::atomic<bool> is_over = false;
  {
    const CoreScope scope(std::vector{sched_getcpu()});
    EXPECT_EQ(UsableCores(), 1);
    worker = std::thread([&] {
      is_over.wait(false);
      EXPECT_EQ(UsableCores(), 1);
    });
  }
  EXPECT_EQ(UsableCores(), before);
  is_over = true;
  is_over.notify_one();
  worker.join();
}

TEST_F(CoresTest, TrustsCapacityOverFrequency) {
  Capacities({400, 400, 1024, 1024});
  Frequencies({2400000, 2400000, 1800000, 1800000});
  EXPECT_THAT(Big(), ElementsAre(2, 3));
}

TEST_F(CoresTest, TakesFrequencyWhereCapacityIsMissingOrSaysNothing) {
  Frequencies({1416000, 1416000, 1416000, 1800000});
  EXPECT_THAT(Big(), ElementsAre(3));
  Capacities({1024, 400});
  EXPECT_THAT(Big(), ElementsAre(3));
  Capacities({1024, 1024, 1024, 1024});
  EXPECT_THAT(Big(), ElementsAre(3));
}

TEST_F(CoresTest, FavouredCoresAreNoClass) {
  Frequencies({4900000, 5300000, 4900000, 5100000});
  EXPECT_THAT(Big(), IsEmpty());
  Frequencies({4400000, 4700000, 5000000, 5300000});
  EXPECT_THAT(Big(), IsEmpty());
  Frequencies({5100000, 5300000, 3900000, 3800000});
  EXPECT_THAT(Big(), ElementsAre(0, 1));
}

TEST_F(CoresTest, ChoosesWithinTheAffinityMask) {
  Capacities({250, 250, 700, 700, 1024});
  EXPECT_THAT(Big({1, 3, 4}), ElementsAre(3, 4));
  EXPECT_THAT(Big({0, 1}), IsEmpty());
  EXPECT_THAT(Big({2, 3, 4}), IsEmpty());
}

TEST_F(CoresTest, DoesNotChooseUnlessEveryUsableCoreIsKnown) {
  EXPECT_THAT(Big(), IsEmpty());
  Capacities({400, 400, 1024});
  EXPECT_THAT(Big(), IsEmpty());
  for (const char* text : {"", "<unknown>", "0", "-1"}) {
    Write(3, "cpu_capacity", text);
    EXPECT_THAT(Big(), IsEmpty()) << text;
    EXPECT_THAT(Big({0, 1, 2}), ElementsAre(2)) << text;
  }
}

}  // namespace
}  // namespace strida
