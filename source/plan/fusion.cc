#include <algorithm>

#include "core/kept.h"
#include "plan/attention.h"
#include "plan/norm.h"
#include "plan/passes.h"
#include "plan/readers.h"
#include "plan/reshapes.h"
#include "plan/splicer.h"
#include "plan/viewed_maps.h"
#include "program/contents.h"

namespace strida {
namespace {

constexpr bool kKeepsAttention = KeepsKernel("attention");
constexpr bool kKeepsNorm = KeepsKernel("norm");

class Fuser {
 public:
  Fuser(Program& program, std::span<const Wanted> wanted, const BackendLimits& limits)
      : operations_(program.operations()),
        readers_(CountReaders(program, wanted)),
        read_by_map_(readers_.size()),
        max_inputs_(std::min(limits.max_map_inputs, MapProgram::kMaxInputs)),
        attention_(limits.attention),
        widening_reduce_(limits.widening_reduce) {}

  // A map absorbs its producers, so a fused operation runs where its last part did, when all its inputs exist.
  void Run() {
    // This comes first, while each cast is still a map of its own.
    for (Operation& operation : operations_) {
      if (widening_reduce_ && readers_[operation.output.id()] > 0) SkipWidening(operation);
      if (!std::holds_alternative<Map>(operation.primitive) || readers_[operation.output.id()] == 0) continue;
      for (const Value input : operation.inputs) read_by_map_[input.id()] = true;
    }
    for (Operation& operation : operations_) {
      if (readers_[operation.output.id()] == 0) continue;
      // By now all that comes before a product is fused, and it has no epilogue yet.
      if (kKeepsAttention && attention_ && std::holds_alternative<MatMul>(operation.primitive))
        FuseAttention(operation, readers_, max_inputs_);
      if (!std::holds_alternative<Map>(operation.primitive)) continue;
      if (!operation.output->fixed) UseImmediates(operation);
      if (kKeepsNorm && FuseNorm(operation, readers_)) continue;
      while (AbsorbOne(operation, false)) continue;
      if (WaitsForReader(operation)) continue;
      if (AbsorbOne(operation, true) || AbsorbReshapedProduct(operation)) continue;
      while (AbsorbViewedMap(operation)) continue;
    }
  }

 private:
  void Replace(Operation& operation, Primitive primitive, std::vector<Value> inputs) {
    for (const Value input : operation.inputs) --readers_[input.id()];
    for (const Value input : inputs) ++readers_[input.id()];
    operation.primitive = std::move(primitive);
    operation.inputs = std::move(inputs);
  }

  void UseImmediates(Operation& map) {
    Splicer splicer;
    const int result = splicer.Append(std::get<Map>(map.primitive).program, [&](int64_t k, DType type) {
      const Value input = map.inputs[k];
      const bool scalar = input->fixed && ElementCount(input.shape()) == 1;
      const Contents::Elements* known = scalar ? contents_.Of(input, Contents::Need::kOptional) : nullptr;
      return known != nullptr ? splicer.Constant(type, {known->front().Pin()}) : splicer.Input(input, type);
    });
    if (!splicer.inputs().empty()) Replace(map, Map{splicer.Finish(result)}, splicer.inputs());
  }

  // Bytes are decoded by the map that reads them, so that they are what is stored if that joins another product.
  bool WaitsForReader(const Operation& map) const {
    return map.inputs.size() == 1 && map.inputs[0].type() == DType::kUint8 && map.output.type() == DType::kFloat32 &&
           map.inputs[0]->origin == Origin::kComputed && readers_[map.output.id()] == 1 &&
           read_by_map_[map.output.id()];
  }

  // Absorbs a map, or else a primitive that takes an epilogue. The latest producer comes first: its result is the
  // freshest, and the others need not wait for it.
  bool AbsorbOne(Operation& map, bool as_epilogue) {
    std::vector<Value> inputs = map.inputs;
    std::sort(inputs.begin(), inputs.end(), [](Value a, Value b) { return a.id() > b.id(); });
    for (const Value input : inputs) {
      if (input->origin != Origin::kComputed || readers_[input.id()] != 1 || input->fixed != map.output->fixed)
        continue;
      Operation& producer = operations_[input->operation];
      const bool keeps_type = input.type() == map.output.type() || CodingOf(producer.primitive) == Coding::kIntegers;
      const bool suits = as_epilogue ? EpilogueOf(producer.primitive) != nullptr && keeps_type
                                     : std::holds_alternative<Map>(producer.primitive);
      if (suits && input.shape() == map.output.shape() && Absorb(map, producer)) return true;
    }
    return false;
  }

  bool AbsorbReshapedProduct(Operation& map) {
    for (const Value input : std::vector(map.inputs)) {
      if (input->origin != Origin::kVirtual || input.type() != map.output.type() ||
          !Identical(input.shape(), map.output.shape())) {
        continue;
      }
      const std::optional<Operation> product = RegroupProduct(input, readers_);
      readers_.resize(input.program().value_count(), 1);
      if (product && Absorb(map, *product)) return true;
    }
    return false;
  }

  bool AbsorbViewedMap(Operation& map) {
    for (const Value input : std::vector(map.inputs)) {
      if (input->origin != Origin::kVirtual || !Identical(input.shape(), map.output.shape())) continue;
      const std::optional<Operation> producer = MoveViewToInputs(input, readers_);
      readers_.resize(input.program().value_count(), 1);
      if (producer && Absorb(map, *producer)) return true;
    }
    return false;
  }

  // A sum or product of integers that were cast to int64 reads them as they were.
  void SkipWidening(Operation& operation) {
    const auto* reduce = std::get_if<Reduce>(&operation.primitive);
    if (reduce == nullptr || (reduce->kind != Reduce::kSum && reduce->kind != Reduce::kProduct)) return;
    const Value wide = operation.inputs[0];
    if (wide.type() != DType::kInt64 || wide->origin != Origin::kComputed) return;
    const Operation& cast = operations_[wide->operation];
    const auto* map = std::get_if<Map>(&cast.primitive);
    if (map == nullptr || map->program.size() != 2 || map->program.code[1].op != MapOp::kCast) return;
    const Value narrow = cast.inputs[0];
    if (cast.inputs.size() > 1 || IsFloat(narrow.type()) || SizeOf(narrow.type()) == SizeOf(wide.type())) return;
    Replace(operation, operation.primitive, {narrow});
    if (readers_[wide.id()] > 0) return;
    --readers_[narrow.id()];
    operation.nodes.insert(operation.nodes.begin(), cast.nodes.begin(), cast.nodes.end());
  }

  bool Absorb(Operation& map, const Operation& producer) {
    Primitive fused = producer.primitive;
    MapProgram* epilogue = EpilogueOf(fused);
    MapProgram& program = epilogue != nullptr ? *epilogue : std::get<Map>(fused).program;
    const int own = epilogue != nullptr ? OwnInputCount(fused) : 0;
    const int unnamed = epilogue != nullptr ? 1 : 0;

    Splicer splicer{std::vector<Value>(unnamed)};
    const auto read_producer = [&](int64_t k, DType type) {
      return splicer.Input(k < unnamed ? Value() : producer.inputs[own + k - unnamed], type);
    };
    const int produced =
        program.empty() ? read_producer(0, producer.output.type()) : splicer.Append(program, read_producer);
    program = splicer.Finish(splicer.Append(std::get<Map>(map.primitive).program, [&](int64_t k, DType type) {
      return map.inputs[k] == producer.output ? produced : splicer.Input(map.inputs[k], type);
    }));

    std::vector<Value> inputs(producer.inputs.begin(), producer.inputs.begin() + own);
    inputs.insert(inputs.end(), splicer.inputs().begin() + unnamed, splicer.inputs().end());
    if (std::ssize(inputs) > max_inputs_ || program.size() > MapProgram::kMaxInstructions) return false;

    for (const Value input : producer.inputs) --readers_[input.id()];
    Replace(map, std::move(fused), std::move(inputs));
    map.nodes.insert(map.nodes.begin(), producer.nodes.begin(), producer.nodes.end());
    return true;
  }

  std::vector<Operation>& operations_;
  std::vector<int> readers_;  // Attention and norms leave counts that are too high, which only prevents fusion.
  std::vector<bool> read_by_map_;
  int max_inputs_;
  bool attention_;
  bool widening_reduce_;
  Contents contents_;
};

}  // namespace

void Fuse(Program& program, std::span<const Wanted> wanted, const BackendLimits& limits) {
  Fuser(program, wanted, limits).Run();
}

}  // namespace strida
