#include "exercise.h"

#include <random>

#include "cpu/cpu_backend.h"
#include "program/scalar.h"
#include "reference/reference_backend.h"
#include "runtime/session.h"

namespace strida::fuzz {
namespace {

constexpr double kMaxWork = 1 << 18;
constexpr double kMaxReferenceWork = 1 << 14;  // Its products take a hundred times as long.
constexpr int64_t kMaxInputElements = 1 << 16;
constexpr int kRuns = 3;

enum class Backends { kCpu, kCpuAndReference, kReference };

SessionOptions Options(Backends backends) {
  SessionOptions options = {
      .backend = backends == Backends::kReference ? MakeReferenceBackend() : *MakeCpuBackend({.threads = 1}),
      .budget = MakeBudget(kMemoryLimitBytes),
      .max_work = backends == Backends::kCpu ? kMaxWork : kMaxReferenceWork};
  if (backends == Backends::kCpuAndReference) options.fallbacks = {MakeReferenceBackend()};
  return options;
}

// Small numbers, which are valid as indices and sizes more often than not.
Result<Tensor> MakeUp(const DeclaredType& declared, int64_t open_size, std::minstd_rand& random) {
  Dims shape;
  for (const DeclaredDim& dim : declared.shape.value_or(std::vector<DeclaredDim>(2))) {
    shape.push_back(dim.size >= 0 ? dim.size : open_size);
  }
  STRIDA_TRY(CheckShape(shape));
  if (ElementCount(shape) > kMaxInputElements) return Unsupported("it is too large to be worth running");
  STRIDA_ASSIGN(const Tensor tensor, Tensor::Allocate(declared.type, shape));
  const auto range = static_cast<int>(1 + random() % 4);
  const double least = IsFloat(tensor.type) ? -0.5 : static_cast<double>(random() % 2);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const Scalar number = Scalar::Of(tensor.type, least + static_cast<double>(random() % range));
    Store(tensor.type, tensor.data() + i * SizeOf(tensor.type), number);
  }
  return tensor;
}

Status RunOnce(Session& session, std::minstd_rand& random, bool first) {
  const Graph& graph = session.graph();
  const auto open_size = static_cast<int64_t>(random() % 5);
  std::vector<Tensor> held;
  held.reserve(graph.inputs.size());
  session.ClearBindings();
  for (int i = 0; i < std::ssize(graph.inputs); ++i) {
    const GraphValue& input = graph.values[graph.inputs[i]];
    if (input.constant || (!first && session.TakesState(i)) || (input.declared.is_optional && open_size < 2)) continue;
    STRIDA_ASSIGN(held.emplace_back(), MakeUp(input.declared, open_size, random));
    const TensorRef tensor = {held.back().type, held.back().shape, held.back().data()};
    STRIDA_TRY(input.declared.is_array ? session.SetArrayInput(i, std::vector(open_size, tensor))
                                       : session.SetInput(i, tensor));
  }
  return session.Run();
}

}  // namespace

Result<std::vector<Tensor>> Evaluate(const CheckedGraph& graph, double max_work) {
  SessionOptions options = Options(Backends::kCpuAndReference);
  options.max_work = std::min(options.max_work, max_work);
  STRIDA_ASSIGN(const std::unique_ptr<Session> session, Session::Create(graph, std::move(options)));
  STRIDA_TRY(session->Run());
  std::vector<Tensor> tensors;
  for (int i = 0; i < std::ssize(graph->outputs); ++i) {
    if (session->output(i).tensors.size() != 1 || session->output(i).is_array) return Unsupported("it is no tensor");
    tensors.push_back(session->output(i).tensors.front());
  }
  return tensors;
}

bool Exercise(const CheckedGraph& graph, uint64_t choices) {
  std::minstd_rand random(choices % std::minstd_rand::modulus);
  SessionOptions options = Options(random() % 2 == 0 ? Backends::kCpu : static_cast<Backends>(random() % 3));
  options.optimize = random() % 8 != 0;
  if (random() % 8 == 0 && !graph->inputs.empty() && !graph->outputs.empty()) {
    const auto any = [&](const std::vector<ValueId>& ids) { return graph->values[ids[random() % ids.size()]].name; };
    options.state = {{any(graph->inputs), any(graph->outputs)}};
  }
  const Result<std::unique_ptr<Session>> session = Session::Create(graph, std::move(options));
  if (!session.ok()) return false;
  bool ran = false;
  for (int run = 0; run < kRuns && (ran || run < 2); ++run) ran = RunOnce(**session, random, !ran).ok() || ran;
  if (random() % 4 == 0) (*session)->PlansJson();
  return ran;
}

}  // namespace strida::fuzz
