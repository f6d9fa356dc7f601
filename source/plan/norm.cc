#include "plan/norm.h"

#include <optional>

namespace strida {
namespace {

// An instruction of a map, from which to look back at how it is computed.
class Formula {
 public:
  explicit Formula(const Operation& map) : map_(&map), index_(program().size() - 1) {}

  MapOp op() const { return instruction().op; }
  Formula operator[](int operand) const { return {map_, instruction().operands[operand]}; }
  // Null unless this is an input.
  Value input() const { return op() == MapOp::kInput ? map_->inputs[instruction().immediate.bits] : Value(); }
  std::optional<double> constant() const {
    return op() == MapOp::kConstant ? std::optional(instruction().immediate.real()) : std::nullopt;
  }

 private:
  Formula(const Operation* map, int index) : map_(map), index_(index) {}

  const MapProgram& program() const { return std::get<Map>(map_->primitive).program; }
  const Instruction& instruction() const { return program().code[index_]; }

  const Operation* map_;
  int index_;
};

// The x of sqrt(x), or if `inverse` of 1 / sqrt(x).
std::optional<Formula> Radicand(Formula root, bool inverse) {
  if (root.op() == MapOp::kPow && root[1].constant() == (inverse ? -0.5 : 0.5)) return root[0];
  if (root.op() == MapOp::kDiv && inverse && root[0].constant() == 1) return Radicand(root[1], false);
  if (root.op() == MapOp::kSqrt && !inverse) return root[0];
  return std::nullopt;
}

class Matcher {
 public:
  explicit Matcher(std::span<const int> readers) : readers_(readers) {}

  // Matches deviations / root, or deviations * root if `inverse`.
  bool Match(Operation& map, Value deviations, Value root, bool inverse) {
    if (!deviations || !Identical(deviations.shape(), map.output.shape())) return false;
    const std::optional<float> epsilon = MatchRoot(root, inverse, deviations);
    if (!epsilon) return false;
    const size_t parts = parts_.size();
    const Value centred = MatchCentring(deviations);
    if (!centred) parts_.resize(parts);

    for (const Operation* part : parts_) map.nodes.insert(map.nodes.begin(), part->nodes.begin(), part->nodes.end());
    map.primitive = Norm{.epsilon = *epsilon, .centred = static_cast<bool>(centred)};
    map.inputs = {centred ? centred : deviations};
    return true;
  }

 private:
  // The operation that computes `value`, if it is a P that has so many readers.
  template <typename P>
  const Operation* Take(Value value, int readers = 1) {
    if (!value || value->origin != Origin::kComputed || value.type() != DType::kFloat32) return nullptr;
    const Operation& operation = value.program().operations()[value->operation];
    if (readers_[value.id()] != readers || !std::holds_alternative<P>(operation.primitive)) return nullptr;
    parts_.push_back(&operation);
    return &operation;
  }

  // The x of which this is the mean along the last axis, or null.
  Value MatchMean(Value mean) {
    const Operation* reduce = Take<Reduce>(mean);
    if (reduce == nullptr || std::get<Reduce>(reduce->primitive).kind != Reduce::kMean) return {};
    Shape folded = reduce->inputs[0].shape();
    folded.back() = 1;
    return Identical(folded, mean.shape()) ? reduce->inputs[0] : Value();
  }

  // The epsilon of sqrt(mean(deviations * deviations) + epsilon), or of its inverse.
  std::optional<float> MatchRoot(Value root, bool inverse, Value deviations) {
    const Operation* map = Take<Map>(root);
    const std::optional<Formula> sum = map != nullptr ? Radicand(Formula(*map), inverse) : std::nullopt;
    if (!sum || sum->op() != MapOp::kAdd) return std::nullopt;
    const int variance = (*sum)[0].constant() ? 1 : 0;
    const std::optional<double> epsilon = (*sum)[1 - variance].constant();
    const Operation* squares = Take<Map>(MatchMean((*sum)[variance].input()));
    if (!epsilon || squares == nullptr) return std::nullopt;
    const Formula square(*squares);
    if (square.op() != MapOp::kMul || square[0].input() != deviations || square[1].input() != deviations) {
      return std::nullopt;
    }
    return static_cast<float>(*epsilon);
  }

  // The x of x - mean(x), or null.
  Value MatchCentring(Value deviations) {
    const Operation* map = Take<Map>(deviations, 2);
    if (map == nullptr || Formula(*map).op() != MapOp::kSub) return {};
    const Value x = Formula(*map)[0].input();
    return MatchMean(Formula(*map)[1].input()) == x ? x : Value();
  }

  std::span<const int> readers_;
  std::vector<const Operation*> parts_;  // Last first.
};

}  // namespace

bool FuseNorm(Operation& map, std::span<const int> readers) {
  const Formula last(map);
  const MapOp op = last.op();
  if ((op != MapOp::kMul && op != MapOp::kDiv) || map.output->fixed) return false;
  const Value a = last[0].input();
  const Value b = last[1].input();
  if (op == MapOp::kDiv) return Matcher(readers).Match(map, a, b, false);
  return Matcher(readers).Match(map, a, b, true) || Matcher(readers).Match(map, b, a, true);
}

}  // namespace strida
