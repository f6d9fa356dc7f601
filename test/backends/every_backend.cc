#include "every_backend.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>

#include "cpu/cpu_backend.h"
#include "expected.h"
#include "flushing.h"
#include "gpus.h"
#include "reference/reference_backend.h"
#include "test_backends/allocations.h"
#include "test_backends/opaque_backend.h"

namespace strida::test {
namespace {

std::vector<BackendRow> Backends() {
  std::vector<BackendRow> rows = {
      {.name = "reference", .make = MakeReferenceBackend, .takes_every_type = true},
      {.name = "opaque", .make = [] { return std::make_shared<OpaqueBackend>(); }, .takes_every_type = true},
  };
  for (const std::string& isa : SupportedIsas()) {
    for (const int threads : {1, 3}) {
      rows.push_back({.name = Format("cpu_{}_{}", isa, threads), .make = [=] {
                        return *MakeCpuBackend({threads, isa});
                      }});
    }
  }
  for (const BackendRow& gpu : GpuRows()) {
    rows.push_back(gpu);
    rows.push_back(
        {.name = gpu.name + "_minimum", .make = [=] { return MakeSmallestGpu(gpu.name); }, .has_driver = true});
  }
  return rows;
}

bool MustAccept(const Backend& backend, const Step& step) {
  if (std::holds_alternative<Attention>(step.primitive) && !backend.limits().attention) return false;
  if (std::holds_alternative<Sort>(step.primitive)) return true;
  const auto* map = std::get_if<Map>(&step.primitive);
  if (map == nullptr) return std::holds_alternative<Raster>(step.primitive) || step.inputs[0].type == DType::kFloat32;
  const auto has_type = [&](DType type) { return std::ranges::count(map->program.code, type, &Instruction::type); };
  return has_type(DType::kFloat32) > 0 && has_type(DType::kFloat32) + has_type(DType::kBool) == map->program.size();
}

bool GpuMustAccept(const Step& step) {
  const auto* map = std::get_if<Map>(&step.primitive);
  if (map != nullptr) return std::ranges::count(map->program.code, DType::kFloat64, &Instruction::type) == 0;
  const auto* pool = std::get_if<Pool>(&step.primitive);
  const bool typed = std::holds_alternative<Reduce>(step.primitive) || std::holds_alternative<MatMul>(step.primitive) ||
                     std::holds_alternative<Scatter>(step.primitive) ||
                     (pool != nullptr && pool->kind != Pool::kAverage);
  return std::holds_alternative<Gather>(step.primitive) || (typed && step.inputs[0].type != DType::kFloat64);
}

// Beyond rank 8, a Dims is on the heap.
bool HasSmallRanks(const Step& step) {
  const auto small = [](const Operand& operand) { return operand.layout.rank() <= 8; };
  return std::ranges::all_of(step.inputs, small) && std::ranges::all_of(step.outputs, small);
}

// For a map, the operands at one position.
std::string OperandsAt(const Problem& problem, size_t position) {
  if (!std::holds_alternative<Map>(problem.primitive)) return {};
  std::vector<std::string> values;
  for (const Array& input : problem.inputs) values.push_back(ToString(input.type, input.values[position]));
  return Format(" for inputs ({})", Join(values));
}

// Each row is probed once, on a backend of its own, so that the one under test stays settled and allocates nothing.
bool DeviceFlushes(const BackendRow& row) {
  static std::map<std::string, bool> found;
  if (!found.contains(row.name)) {
    const Result<bool> flushes = FlushesSubnormals(*row.make());
    EXPECT_TRUE(flushes.ok()) << flushes.status().message();
    found[row.name] = flushes.ok() && *flushes;
  }
  return found[row.name];
}

}  // namespace

std::vector<BackendRow> GpuRows() {
  std::vector<BackendRow> rows;
  for (const std::string& api : GpuApis())
    rows.push_back({.name = api, .make = [=] { return MakeGpu(api); }, .has_driver = true});
  return rows;
}

std::string RowName(const testing::TestParamInfo<BackendRow>& info) {
  std::string name = info.param.name;
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(, EveryBackend, testing::ValuesIn(Backends()), RowName);
INSTANTIATE_TEST_SUITE_P(, EveryGpu, testing::ValuesIn(GpuRows()), RowName);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EveryGpu);

Problem EveryBackend::Affordable(Problem problem) {
  constexpr size_t kFew = 3;
  MapProgram* program = EpilogueOf(problem.primitive);
  if (auto* attention = std::get_if<Attention>(&problem.primitive)) program = &attention->scores;
  if (!GetParam().has_driver || program == nullptr || !IsPlain(*program) ||
      std::getenv("STRIDA_ALL_EPILOGUES") != nullptr) {
    return problem;
  }
  if (epilogues_.size() < kFew && program->size() > 3) epilogues_.insert(ToString(*program));
  if (epilogues_.contains(ToString(*program))) return problem;
  const bool adds_input =
      program->size() >= 3 && program->code[1].op == MapOp::kInput && program->code[2].op == MapOp::kAdd;
  program->code.resize(adds_input ? 3 : 0);
  problem.inputs.resize(OwnInputCount(problem.primitive) + (adds_input ? 1 : 0));
  return problem;
}

int64_t EveryBackend::Allocations() const { return GetParam().has_driver ? OwnAllocationCount() : AllocationCount(); }

void EveryBackend::ForEachSeed(int count, const std::function<void(Random&)>& test) {
  if (const char* most = std::getenv("STRIDA_MAX_SEEDS")) count = std::min(count, std::stoi(most));
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    Random random(seed);
    test(random);
  }
}

void EveryBackend::CheckSeeds(int count, Problem (*generate)(Random&)) {
  ForEachSeed(count, [&](Random& random) { Check(Affordable(generate(random)), random); });
}

std::unique_ptr<Executable> EveryBackend::Prepare(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (backend_->Accepts(step)) continue;
    EXPECT_FALSE(GetParam().takes_every_type || MustAccept(*backend_, step) ||
                 (GetParam().has_driver && GpuMustAccept(step)))
        << "declined " << Describe(step);
    return nullptr;
  }
  Result<std::unique_ptr<Executable>> executable = backend_->Prepare(steps);
  if (executable.ok()) return *std::move(executable);
  ADD_FAILURE() << executable.status().message() << "\n" << Describe(steps[0]);
  return nullptr;
}

void EveryBackend::Check(const Problem& problem, Random& random) {
  Placement placement(*backend_, problem, random);
  const std::unique_ptr<Executable> executable = Prepare(placement.step);
  if (executable == nullptr) return;
  CheckRun(*executable, placement, problem);
  const Result<std::vector<Array>> first = placement.ReadOutputs();

  placement.ResetOutputs();
  const int64_t before = Allocations();
  const Status status = executable->Run(placement.slots, {});
  const int64_t allocations = Allocations() - before;
  const Result<std::vector<Array>> second = placement.ReadOutputs();
  ASSERT_TRUE(status.ok() && first.ok() && second.ok());
  EXPECT_TRUE(allocations == 0 || !HasSmallRanks(placement.step)) << Describe(placement.step);
  EXPECT_TRUE(std::ranges::equal(*first, *second, {}, &Array::values, &Array::values)) << Describe(placement.step);
}

void EveryBackend::CheckRun(Executable& executable, Placement& placement, const Problem& problem) {
  SCOPED_TRACE(Format("kernel {}", executable.KernelName(0)));
  placement.ResetOutputs();
  const Status status = executable.Run(placement.slots, {});
  ASSERT_TRUE(status.ok()) << status.message() << "\n" << Describe(placement.step);
  CheckOutputs(placement, problem);
}

void EveryBackend::CheckOutputs(const Placement& placement, const Problem& problem) {
  const Result<std::vector<Array>> outputs = placement.ReadOutputs();
  ASSERT_TRUE(outputs.ok()) << outputs.status().message() << "\n" << Describe(placement.step);
  const std::vector<std::vector<Estimate>> expected = Expect(problem);
  std::optional<std::vector<Outcomes>> flushed;
  const auto flushing_explains = [&](DType type, size_t element, Scalar actual) {
    if (!GetParam().has_driver || !DeviceFlushes(GetParam())) return false;
    if (!flushed) flushed = ExpectFlushed(problem);
    return !flushed->empty() && AnyAdmits((*flushed)[element], type, actual);
  };
  for (size_t k = 0; k < expected.size(); ++k) {
    const Array& output = (*outputs)[k];
    ASSERT_EQ(output.values.size(), expected[k].size());
    for (size_t i = 0; i < output.values.size(); ++i) {
      const Estimate& estimate = expected[k][i];
      ++compared_elements_;
      if (std::isinf(estimate.error)) ++unbounded_elements_;
      if (estimate.Admits(output.type, output.values[i]) || flushing_explains(output.type, i, output.values[i]))
        continue;
      FAIL() << Format("element {} of output {} is {}{}, not within {:.3g} of {}\n{}", i, k,
                       ToString(output.type, output.values[i]), OperandsAt(problem, i), estimate.error,
                       ToString(output.type, estimate.value), Describe(placement.step));
    }
  }
}

void EveryBackend::TearDown() {
  EXPECT_LE(unbounded_elements_, compared_elements_ / 100) << "too many elements would have passed with any value";
}

}  // namespace strida::test
