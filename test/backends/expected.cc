#include "expected.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "reference/reference_backend.h"

namespace strida::test {
namespace {

using enum MapOp;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

double Epsilon(DType type) { return type == DType::kFloat16 ? 0x1p-10 : type == DType::kFloat32 ? 0x1p-23 : 0x1p-52; }

// That many roundings at that magnitude. Results below the smallest normal number may be flushed to zero.
double RoundingError(DType type, double roundings, double magnitude) {
  const double smallest = type == DType::kFloat16 ? 0x1p-14 : type == DType::kFloat32 ? 0x1p-126 : 0x1p-1022;
  return roundings * Epsilon(type) * std::abs(magnitude) + smallest;
}

// The roundings of a sum, in any order, add up like a random walk.
double SumRoundings(int64_t terms) { return 4 + std::sqrt(static_cast<double>(terms)); }

// The error of one float operation on exact operands.
double OperationError(MapOp op, DType type, double operand, double result) {
  if (op == kAdd || op == kSub || op == kMul || op == kMod) return RoundingError(type, 1, result);
  if (op == kDiv || op == kSqrt) return RoundingError(type, 2, result);
  // Reducing the argument leaves an absolute error near the roots.
  if (op == kSin || op == kCos) return RoundingError(type, 8, std::abs(result) + std::min(std::abs(operand), 1.0));
  // As exp(b * log(a)), the exponent's absolute error is the result's relative one.
  if (op == kPow && result != 0) return RoundingError(type, 8 + std::abs(std::log(std::abs(result))), result);
  return (op >= kExp && op <= kErf) || op == kPow ? RoundingError(type, 8, result) : 0;
}

double Distance(DType type, Scalar a, Scalar b) {
  if (!IsFloat(type)) return a == b ? 0 : kUnbounded;
  if (a.real() == b.real() || (std::isnan(a.real()) && std::isnan(b.real()))) return 0;
  return std::isfinite(a.real() - b.real()) ? std::abs(a.real() - b.real()) : kUnbounded;
}

// Evaluates a program at one position. Its inputs are `first`, if there is one, and then `inputs`.
Estimate PropagateProgram(const MapProgram& program, const Estimate* first, std::span<const Array> inputs,
                          size_t position) {
  SmallVector<Estimate, MapProgram::kMaxInstructions> results;
  for (const Instruction& instruction : program.code) {
    const auto [a, b, c] = instruction.operands;
    if (instruction.op == kInput) {
      const int64_t number = instruction.immediate.bits - (first != nullptr ? 1 : 0);
      results.push_back(number < 0 ? *first : Estimate{inputs[number].values[position]});
    } else if (instruction.op == kConstant) {
      results.push_back({instruction.immediate});
    } else if (instruction.op == kSelect) {
      results.push_back(results[results[a].value.bits != 0 ? b : c]);
      results.back().error += results[a].error;
    } else {
      const Estimate second = Arity(instruction.op) == 2 ? results[b] : Estimate();
      results.push_back(Propagate(instruction, program.code[a].type, results[a], second));
    }
  }
  return results.back();
}

// How many terms are added for each result, or 0 if the primitive is not a sum.
int64_t TermCount(const Problem& problem) {
  const Primitive& primitive = problem.primitive;
  if (std::holds_alternative<MatMul>(primitive)) return problem.inputs[0].sizes.back();
  if (std::holds_alternative<Resample>(primitive)) return problem.inputs[1].sizes.back();
  if (std::holds_alternative<Convolution>(primitive)) {
    return ElementCount(problem.inputs[1].sizes) / problem.inputs[1].sizes[0];
  }
  if (const auto* pool = std::get_if<Pool>(&primitive)) {
    return pool->kind == Pool::kAverage ? ElementCount(pool->window.size) : 0;
  }
  const auto* reduce = std::get_if<Reduce>(&primitive);
  if (reduce == nullptr || (reduce->kind != Reduce::kSum && reduce->kind != Reduce::kMean)) return 0;
  return ElementCount(problem.inputs[0].sizes) / ElementCount(problem.outputs[0].sizes);
}

// The error of a sum is relative to the sum of its terms' magnitudes.
void BoundSums(Problem problem, std::span<Estimate> results) {
  for (Array& input : problem.inputs) {
    for (Scalar& value : input.values) value = Evaluate(kAbs, input.type, value);
  }
  const Array magnitudes = RunDense(problem)[0];
  const double roundings = SumRoundings(TermCount(problem));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].error = RoundingError(magnitudes.type, roundings, magnitudes.values[i].real());
  }
}

// The error of the mean is relative to the magnitude of x, and is then divided by the spread.
void BoundNorm(const Norm& norm, const Array& x, std::span<Estimate> results) {
  const int64_t length = x.sizes.back();
  for (size_t row = 0; row < results.size(); row += length) {
    const auto mean_of = [&](auto function) {
      double sum = 0;
      for (const Scalar value : std::span(x.values).subspan(row, length)) sum += function(value.real());
      return sum / static_cast<double>(length);
    };
    const double mean = mean_of([](double value) { return value; });
    const double spread = std::sqrt(mean_of([&](double value) { return std::pow(value - mean, 2); }) + norm.epsilon);
    const double shift = norm.centred ? mean_of([](double value) { return std::abs(value); }) / spread : 0;
    for (Estimate& y : results.subspan(row, length)) {
      y.error = RoundingError(x.type, SumRoundings(length), std::abs(y.value.real()) + shift);
    }
  }
}

// The absolute error of x - max(x), which is at most |log(y)| roundings, is the relative error of y.
void BoundSoftmax(const Softmax& softmax, const Array& x, std::span<Estimate> results) {
  const double roundings = 8 + SumRoundings(x.sizes[softmax.axis]);
  for (Estimate& result : results) {
    const double y = result.value.real();
    result.error = softmax.log ? RoundingError(x.type, roundings, 1 - y)
                               : RoundingError(x.type, roundings - (y > 0 ? std::log(y) : 0), y);
  }
}

// The absolute error of a score, and that of taking the largest from it, is a relative error of its weight. The total
// that divides the weights has the mean of those errors.
void BoundAttendedRow(DType type, std::span<const Estimate> scores, std::span<const Scalar> v,
                      std::span<Estimate> row) {
  double largest = -kUnbounded;
  for (const Estimate& score : scores) {
    if (std::isnan(score.value.real())) return;
    largest = std::max(largest, score.value.real());
  }
  if (!std::isfinite(largest)) return;
  const double roundings = 16 + SumRoundings(std::ssize(scores));
  double total = 0;
  double total_error = 0;
  std::vector<double> magnitudes(row.size());
  for (size_t n = 0; n < scores.size(); ++n) {
    const double shifted = scores[n].value.real() - largest;
    const double weight = std::exp(shifted);
    if (weight == 0) continue;
    const double error = weight * std::expm1(scores[n].error + RoundingError(type, roundings - 2 * shifted, 1));
    total += weight;
    total_error += error;
    for (size_t e = 0; e < row.size(); ++e) {
      const double magnitude = std::abs(v[n * row.size() + e].real());
      magnitudes[e] += weight * magnitude;
      row[e].error += error * magnitude;
    }
  }
  for (size_t e = 0; e < row.size(); ++e) row[e].error = (row[e].error + magnitudes[e] * total_error / total) / total;
}

void BoundAttention(const Attention& attention, const Problem& problem, std::span<Estimate> results) {
  const Array& v = problem.inputs[2];
  const int64_t width = v.sizes.back();
  const int64_t length = problem.inputs[1].sizes.back();
  Problem product = {MatMul{attention.scores}, problem.inputs, problem.outputs};
  product.inputs.erase(product.inputs.begin() + 2);
  Dims& sizes = product.outputs[0].sizes;
  sizes.back() = length;
  const std::vector<Estimate> scores = std::move(Expect(product)[0]);
  for (int64_t row = 0; row < std::ssize(results) / width; ++row) {
    const int64_t batch = row / sizes[sizes.size() - 2];
    BoundAttendedRow(v.type, std::span(scores).subspan(row * length, length),
                     std::span(v.values).subspan(batch * length * width), results.subspan(row * width, width));
  }
}

// Sets the errors of a float primitive with no epilogue. Those not named here are exact.
void Bound(const Problem& problem, std::span<Estimate> results) {
  if (TermCount(problem) > 0) BoundSums(problem, results);
  if (const auto* norm = std::get_if<Norm>(&problem.primitive)) BoundNorm(*norm, problem.inputs[0], results);
  if (const auto* softmax = std::get_if<Softmax>(&problem.primitive))
    BoundSoftmax(*softmax, problem.inputs[0], results);
  if (const auto* attention = std::get_if<Attention>(&problem.primitive)) BoundAttention(*attention, problem, results);
  const auto* reduce = std::get_if<Reduce>(&problem.primitive);
  for (Estimate& result : results) {
    if (reduce != nullptr && reduce->kind == Reduce::kProduct) {
      const int64_t factors = std::ssize(problem.inputs[0].values) / std::ssize(results);
      result.error = RoundingError(problem.inputs[0].type, static_cast<double>(factors), result.value.real());
    }
    if (!std::isfinite(result.value.real())) result.error = 0;
  }
}

std::vector<Estimate> ExpectMap(const MapProgram& program, const Problem& problem) {
  std::vector<Estimate> results(ElementCount(problem.outputs[0].sizes));
  for (size_t i = 0; i < results.size(); ++i) results[i] = PropagateProgram(program, nullptr, problem.inputs, i);
  return results;
}

std::vector<Estimate> ExpectWithEpilogue(const MapProgram& epilogue, const Problem& problem) {
  const int own = OwnInputCount(problem.primitive);
  Problem bare = {problem.primitive, {problem.inputs.begin(), problem.inputs.begin() + own}, problem.outputs};
  *EpilogueOf(bare.primitive) = {};
  std::vector<Estimate> results = std::move(Expect(bare)[0]);
  const std::span<const Array> others = std::span(problem.inputs).subspan(own);
  for (size_t i = 0; i < results.size(); ++i) results[i] = PropagateProgram(epilogue, &results[i], others, i);
  return results;
}

Operand DenseOperand(const Array& array) {
  const int size = SizeOf(array.type);
  Operand operand = {array.type, Layout::Dense(array.sizes), -1, *AllocateHost(ElementCount(array.sizes) * size)};
  for (size_t i = 0; i < array.values.size(); ++i) {
    Store(array.type, operand.constant->host() + i * size, array.values[i]);
  }
  return operand;
}

}  // namespace

bool Estimate::Admits(DType type, Scalar actual) const { return Distance(type, actual, value) <= error; }

Estimate Propagate(const Instruction& instruction, DType operand_type, Estimate a, Estimate b) {
  const auto apply = [&](Scalar x, Scalar y) {
    return instruction.op == kCast ? Cast(operand_type, instruction.type, x)
                                   : Evaluate(instruction.op, operand_type, x, y);
  };
  Estimate result = {apply(a.value, b.value)};
  if (a.error == kUnbounded || b.error == kUnbounded) return {result.value, kUnbounded};
  for (int end = 0; end < (b.error > 0 ? 4 : a.error > 0 ? 2 : 0); ++end) {
    const Scalar moved = apply(Scalar::Real(a.value.real() + (end % 2 == 0 ? a.error : -a.error)),
                               Scalar::Real(b.value.real() + (end < 2 ? b.error : -b.error)));
    result.error = std::max(result.error, Distance(instruction.type, moved, result.value));
  }
  if (IsFloat(instruction.type) && std::isfinite(result.value.real())) {
    result.error += OperationError(instruction.op, instruction.type, a.value.real(), result.value.real());
  }
  return result;
}

std::vector<Array> RunDense(const Problem& problem) {
  Step step = {problem.primitive};
  for (const Array& input : problem.inputs) step.inputs.push_back(DenseOperand(input));
  std::vector<std::shared_ptr<Buffer>> buffers;
  std::vector<Binding> slots;
  for (const Array& output : problem.outputs) {
    step.outputs.push_back({output.type, Layout::Dense(output.sizes), static_cast<int>(slots.size())});
    slots.push_back({buffers.emplace_back(DenseOperand(output).constant).get()});
  }
  const std::shared_ptr<Backend> backend = MakeReferenceBackend();
  const Status status = (*backend->Prepare({&step, 1}))->Run(slots, {});
  if (!status.ok()) throw std::logic_error(status.message());
  std::vector<Array> outputs = problem.outputs;
  for (size_t k = 0; k < outputs.size(); ++k) {
    for (size_t at = 0; at < buffers[k]->size(); at += SizeOf(outputs[k].type)) {
      outputs[k].values.push_back(Load(outputs[k].type, buffers[k]->host() + at));
    }
  }
  return outputs;
}

std::vector<std::vector<Estimate>> Expect(const Problem& problem) {
  if (const auto* map = std::get_if<Map>(&problem.primitive)) return {ExpectMap(map->program, problem)};
  const MapProgram* epilogue = EpilogueOf(problem.primitive);
  if (epilogue != nullptr && !epilogue->empty()) return {ExpectWithEpilogue(*epilogue, problem)};
  std::vector<std::vector<Estimate>> outputs;
  for (const Array& output : RunDense(problem)) {
    std::vector<Estimate>& results = outputs.emplace_back();
    for (const Scalar value : output.values) results.push_back({value});
    if (IsFloat(output.type)) Bound(problem, results);
  }
  return outputs;
}

}  // namespace strida::test
