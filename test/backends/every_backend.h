#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "placement.h"

namespace strida::test {

struct BackendRow {
  std::string name;
  std::function<std::shared_ptr<Backend>()> make;
  bool takes_every_type = false;  // Otherwise it must take rasters and float32 steps, and may decline the rest.
  bool has_driver = false;        // Then it must take all that has no float64 and is not a float-only primitive.
};

inline void PrintTo(const BackendRow& row, std::ostream* out) { *out << row.name; }

// A test that runs on each row of the table in every_backend.cc, through the Backend interface alone.
class EveryBackend : public testing::TestWithParam<BackendRow> {
 protected:
  // Calls `test` with a fresh generator for each seed below `count`, up to the first failure. STRIDA_MAX_SEEDS lowers
  // the count, for a simulator.
  static void ForEachSeed(int count, const std::function<void(Random&)>& test);
  // Checks one generated problem for each seed.
  void CheckSeeds(int count, Problem (*generate)(Random&));

  // Places, prepares and runs a problem. A second run must give the same bits, and allocate nothing.
  void Check(const Problem& problem, Random& random);
  // Runs once, and checks the outputs.
  void CheckRun(Executable& executable, Placement& placement, const Problem& problem);
  void CheckOutputs(const Placement& placement, const Problem& problem);

  // Null if the backend declines a step. That fails the test unless the backend's row allows it.
  std::unique_ptr<Executable> Prepare(std::span<const Step> steps);
  std::unique_ptr<Executable> Prepare(const Step& step) { return Prepare({&step, 1}); }

  // A software GPU takes seconds to compile each epilogue. So once a test has had a few there, the others are cut down
  // to their first operation, unless STRIDA_ALL_EPILOGUES is set, as by `./dev shaders`.
  Problem Affordable(Problem problem);
  // A driver allocates as it likes, so on a device only our own allocations count.
  int64_t Allocations() const;

  Backend& backend() { return *backend_; }
  // In place of the row's.
  void Use(std::shared_ptr<Backend> backend) { backend_ = std::move(backend); }

  void TearDown() override;

 private:
  std::shared_ptr<Backend> backend_ = GetParam().make();
  std::set<std::string> epilogues_;
  int64_t compared_elements_ = 0;
  int64_t unbounded_elements_ = 0;
};

// A test of each GPU API. The row's name is the API's.
class EveryGpu : public EveryBackend {};

std::vector<BackendRow> GpuRows();
std::string RowName(const testing::TestParamInfo<BackendRow>& info);

}  // namespace strida::test
