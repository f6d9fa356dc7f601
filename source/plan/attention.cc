#include "plan/attention.h"

#include <cmath>

#include "plan/reshapes.h"
#include "plan/splicer.h"
#include "program/affine.h"

namespace strida {
namespace {

// Between the first product and the softmax. Neighbours are fused already, so only reshapes part them.
constexpr size_t kMaxMaps = 4;
// A scale further from 1 may be what keeps the product of queries and keys in range.
constexpr int kMaxScaleExponent = 10;

// Whether a program of one input is x -> isnan(x) ? 0 : x.
bool ZeroesNan(const MapProgram& program) {
  // If all that it can learn of x is whether x == x, a few values tell the rest.
  const auto sees_only_nan = [&](const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    if (Arity(instruction.op) == 0 || instruction.op == MapOp::kSelect) return true;
    return program.code[a].type == DType::kBool || (instruction.op == MapOp::kEqual && a == b);
  };
  const auto at = [&](double x) { return Evaluate(program, std::array{Scalar::Real(x)}); };
  return std::all_of(program.code.begin(), program.code.end(), sees_only_nan) && at(NAN) == Scalar::Real(0) &&
         at(0.25) == Scalar::Real(0.25) && at(0.5) == Scalar::Real(0.5);
}

Shape BatchOf(Value value) { return {value.shape().begin(), value.shape().end() - 2}; }

Shape WithMatrixOf(Shape batch, Value value) {
  batch.push_back(value.dim(-2));
  batch.push_back(value.dim(-1));
  return batch;
}

class Matcher {
 public:
  Matcher(Operation& product, std::span<const int> readers)
      : product_(product), weights_(product.inputs[0]), program_(weights_.program()), readers_(readers) {}

  bool Match() {
    // Weights that several matrices of values share would be computed for each.
    if (BatchOf(weights_) != BatchOf(product_.output)) return false;
    softmax_ = Producer(weights_);
    if (const auto* map = softmax_ != nullptr ? std::get_if<Map>(&softmax_->primitive) : nullptr) {
      if (softmax_->inputs.size() != 1 || !IsPrivate(softmax_->inputs[0], readers_) || !ZeroesNan(map->program)) {
        return false;
      }
      nan_filter_ = softmax_;
      softmax_ = Producer(nan_filter_->inputs[0]);
    }
    const auto* softmax = softmax_ != nullptr ? std::get_if<Softmax>(&softmax_->primitive) : nullptr;
    return softmax != nullptr && !softmax->log && softmax->axis == softmax_->output.rank() - 1 &&
           softmax_->output.dim(-1) == weights_.dim(-1) && MatchScores(softmax_->inputs[0]) && IsWorthFusing();
  }

  void Rewrite(int max_inputs) {
    const Operation& first = *scores_[0].operation;
    std::vector<Value> inputs = {Rebatch(Unscaled(first.inputs[0]), first), Rebatch(Unscaled(first.inputs[1]), first),
                                 product_.inputs[1]};
    Attention attention{.scores = SpliceScores(inputs), .nan_is_zero = nan_filter_ != nullptr};
    if (!rebatched_ || !IsPlain(attention.scores) || std::ssize(inputs) > max_inputs ||
        attention.scores.size() > MapProgram::kMaxInstructions)
      return;

    std::vector<int> nodes;
    const auto take_nodes = [&](const Operation* part) {
      if (part != nullptr) nodes.insert(nodes.end(), part->nodes.begin(), part->nodes.end());
    };
    for (const Operation* part : scalings_) take_nodes(part);
    for (const Part& part : scores_) take_nodes(part.operation);
    for (const Operation* part : {softmax_, nan_filter_, &std::as_const(product_)}) take_nodes(part);
    product_.primitive = std::move(attention);
    product_.inputs = std::move(inputs);
    product_.nodes = std::move(nodes);
  }

 private:
  // The first product, or a map that gets the scores so far as `scores`.
  struct Part {
    const Operation* operation;
    Value scores;
  };

  // Constant keys or values are weights, which a matmul packs.
  bool IsWorthFusing() const {
    const Value keys = scores_[0].operation->inputs[1];
    return !keys->fixed && !product_.inputs[1]->fixed && keys.dim(-1) <= Attention::kMaxKeys &&
           keys.dim(-2) <= Attention::kMaxDepth;
  }

  const Operation* Producer(Value value) const { return SoleProducer(value, readers_); }

  bool MatchScores(Value value, size_t maps = 0) {
    const Operation* part = Producer(value);
    if (part == nullptr || part->output.rank() < 2) return false;
    const Value output = part->output;
    if (output.dim(-2) != weights_.dim(-2) || output.dim(-1) != weights_.dim(-1)) return false;
    if (std::holds_alternative<MatMul>(part->primitive)) {
      scores_.push_back({part, Value()});
      return true;
    }
    if (!std::holds_alternative<Map>(part->primitive) || maps == kMaxMaps) return false;
    for (const Value input : part->inputs) {
      if (input.shape() != output.shape() || !MatchScores(input, maps + 1)) continue;
      scores_.push_back({part, input});
      return true;
    }
    return false;
  }

  // Queries or keys as they were before a constant scaled them. The scores take that scale instead, at no cost.
  Value Unscaled(Value value) {
    if (!IsPrivate(value, readers_) || value->origin != Origin::kComputed) return value;
    const Operation& operation = program_.operations()[value->operation];
    const auto* map = std::get_if<Map>(&operation.primitive);
    if (map == nullptr || operation.inputs.size() != 1 || !Identical(operation.inputs[0].shape(), value.shape())) {
      return value;
    }
    const std::optional<Affine> affine = MatchAffine(map->program);
    if (!affine || std::abs(std::ilogb(affine->scale)) > kMaxScaleExponent) return value;
    scalings_.push_back(&operation);
    return operation.inputs[0];
  }

  // An input of a part, under the batch axes of the last product. The scheduler splits those again where that lets it
  // read the input in place.
  Value Rebatch(Value input, const Operation& part) {
    if (Identical(BatchOf(part.output), BatchOf(weights_))) return input;
    const View from = input.view().Broadcast(WithMatrixOf(BatchOf(part.output), input));
    const Shape shape = WithMatrixOf(BatchOf(weights_), input);
    const std::optional<View> to = View::Dense(shape).Reshape(from.sizes);
    if (!to) {
      rebatched_ = false;
      return input;
    }
    const NodeScope scope(program_, part.nodes.back());
    return program_.AddVirtual(input.type(), shape, {{input.id(), from, *to}});
  }

  // All that is done to q k, as one program. It adds that program's further inputs to `inputs`.
  MapProgram SpliceScores(std::vector<Value>& inputs) {
    Splicer splicer({Value()});
    int result = splicer.Input(Value(), DType::kFloat32);
    for (const Operation* scaling : scalings_) {
      result = splicer.Append(std::get<Map>(scaling->primitive).program, [&](int64_t, DType) { return result; });
    }
    for (const Part& part : scores_) {
      const Operation& operation = *part.operation;
      const MapProgram* epilogue = EpilogueOf(operation.primitive);
      if (epilogue != nullptr && epilogue->empty()) continue;
      const auto read = [&](int64_t k, DType type) {
        if (epilogue != nullptr ? k == 0 : operation.inputs[k] == part.scores) return result;
        return splicer.Input(Rebatch(operation.inputs[epilogue != nullptr ? k + 1 : k], operation), type);
      };
      result = splicer.Append(epilogue != nullptr ? *epilogue : std::get<Map>(operation.primitive).program, read);
    }
    if (result == 0) return {};
    inputs.insert(inputs.end(), splicer.inputs().begin() + 1, splicer.inputs().end());
    return splicer.Finish(result);
  }

  Operation& product_;
  Value weights_;
  Program& program_;
  std::span<const int> readers_;

  std::vector<Part> scores_;  // In order of execution.
  std::vector<const Operation*> scalings_;
  const Operation* softmax_ = nullptr;
  const Operation* nan_filter_ = nullptr;
  bool rebatched_ = true;  // False once sizes that vary have stood in the way.
};

}  // namespace

void FuseAttention(Operation& product, std::span<const int> readers, int max_inputs) {
  Matcher matcher(product, readers);
  if (matcher.Match()) matcher.Rewrite(max_inputs);
}

}  // namespace strida
