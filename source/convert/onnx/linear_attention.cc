// LinearAttention, as a Loop over the tokens. Heads lie as [key heads, value heads for each], so that they broadcast.

#include <algorithm>

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// ONNX's inputs, in order.
enum Operand { kQuery, kKey, kValue, kPast, kDecay, kBeta, kOperandCount };
constexpr std::string_view kOperandNames[] = {"query", "key", "value", "past_state", "decay", "beta"};

class Recurrence {
 public:
  explicit Recurrence(NodeImport& import) : import_(import), emit_(import.emitter()) {}

  Status Import() {
    STRIDA_TRY(CheckOperands());
    STRIDA_TRY(TakeHeads());
    import_.Drop("chunk_size");
    Measure();
    AddLoop();
    return {};
  }

 private:
  bool Has(Operand operand) const { return import_.input(operand) != kNoValue; }
  ValueId Times(ValueId size, int64_t factor) const { return emit_(Op::Mul, {size, emit_.Integer(factor)}); }
  ValueId Reshape(ValueId x, std::initializer_list<ValueId> sizes) const { return emit_.Reshape(x, emit_.List(sizes)); }
  Status CheckOperands() {
    const Node& node = import_.node();
    if (node.inputs.size() > kOperandCount || node.outputs.size() > 3 || !Has(kQuery) || !Has(kKey) || !Has(kValue)) {
      return InvalidModel("it needs a query, a key and a value, and may have at most 6 inputs and 3 outputs");
    }
    const std::string rule = import_.TakeString("update_rule").value_or("gated_delta");
    const bool gated = rule == "gated" || rule == "gated_delta";
    const bool delta = rule == "delta" || rule == "gated_delta";
    if (!gated && !delta && rule != "linear") return Unsupported("with update_rule '{}'", rule);
    if (Has(kDecay) == gated && Has(kBeta) == delta) return {};
    return InvalidModel("update_rule '{}' takes {} 'decay' and {} 'beta'", rule, gated ? "a" : "no",
                        delta ? "a" : "no");
  }

  Status TakeHeads() {
    const int64_t queries = import_.TakeInt("q_num_heads").value_or(0);
    const int64_t values = import_.TakeInt("v_num_heads").value_or(0);
    key_heads_ = import_.TakeInt("kv_num_heads").value_or(0);
    const bool positive = queries > 0 && key_heads_ > 0 && values >= 0;
    if (!positive || queries % key_heads_ != 0 || values % key_heads_ != 0 || (values > 0 && queries != key_heads_)) {
      return InvalidModel(
          "q_num_heads, kv_num_heads and v_num_heads are {}, {} and {}, but the first must be a positive multiple of "
          "the second, or else equal it and divide the third",
          queries, key_heads_, values);
    }
    query_heads_ = queries;
    value_heads_ = values > 0 ? values : key_heads_;
    return {};
  }

  ValueId HeadWidth(Operand operand, int64_t heads) const {
    return emit_(Op::Div, {emit_.Length(import_.input(operand), -1), emit_.Integer(heads)});
  }

  // The checks lead up to the number of steps, which everything else needs.
  void Measure() {
    const ValueId shape = emit_(Op::Shape, {import_.input(kQuery)});
    const ValueId sizes = emit_.RequireEqual(shape, "the rank of query", emit_(Op::Size, {shape}), emit_.Integer(3));
    batch_ = emit_.Select(sizes, 0);
    steps_ = emit_.Select(sizes, 1);
    key_width_ = HeadWidth(kQuery, query_heads_);
    value_width_ = HeadWidth(kValue, value_heads_);
    const auto require = [&](Operand operand, std::initializer_list<ValueId> expected) {
      const ValueId actual = emit_(Op::Shape, {import_.input(operand)});
      steps_ =
          emit_.RequireEqual(steps_, Format("the shape of {}", kOperandNames[operand]), actual, emit_.List(expected));
    };
    const auto one_or = [&](ValueId size, ValueId other) {
      return emit_(Op::Where, {emit_(Op::Equal, {size, emit_.Integer(1)}), size, other});
    };
    require(kQuery, {batch_, steps_, Times(key_width_, query_heads_)});
    require(kKey, {batch_, steps_, Times(key_width_, key_heads_)});
    require(kValue, {batch_, steps_, Times(value_width_, value_heads_)});
    if (Has(kPast)) require(kPast, {batch_, emit_.Integer(value_heads_), key_width_, value_width_});
    if (Has(kDecay)) {
      require(kDecay, {batch_, steps_, Times(one_or(HeadWidth(kDecay, value_heads_), key_width_), value_heads_)});
    }
    if (Has(kBeta)) require(kBeta, {batch_, steps_, one_or(HeadWidth(kBeta, 1), emit_.Integer(value_heads_))});
  }

  // One token's matrices, as [batch, key heads, heads for each, rows, columns].
  ValueId Token(CountedLoop& loop, ValueId x, int64_t heads, ValueId rows, ValueId columns) const {
    const ValueId each = emit_.Integer(heads / key_heads_);
    return loop.Scan(Reshape(x, {batch_, steps_, emit_.Integer(key_heads_), each, rows, columns}), 1);
  }

  ValueId Wide(Operand operand) const { return emit_(Op::Widen, {import_.input(operand)}); }

  ValueId InitialState() const {
    const ValueId heads = emit_.Integer(key_heads_);
    const ValueId each = emit_.Integer(value_heads_ / key_heads_);
    const std::initializer_list<ValueId> sizes = {batch_, heads, each, key_width_, value_width_};
    if (Has(kPast)) return Reshape(Wide(kPast), sizes);
    return emit_(Op::Expand, {emit_.Number(0, Wide(kQuery)), emit_.List(sizes)});
  }

  // The state decays, and then takes in the key's product with the value, or with what it did not predict of that.
  ValueId NextState(CountedLoop& loop, ValueId state) const {
    const Emitter& body = loop.body();
    const ValueId one = emit_.Integer(1);
    const ValueId key = Token(loop, Wide(kKey), key_heads_, one, key_width_);
    ValueId update = Token(loop, Wide(kValue), value_heads_, one, value_width_);
    if (Has(kDecay)) {
      const ValueId factors = emit_(Op::Exp, {Wide(kDecay)});
      state = body(Op::Mul, {state, Token(loop, factors, value_heads_, HeadWidth(kDecay, value_heads_), one)});
    }
    if (Has(kBeta)) {
      const ValueId rates = emit_(Op::Expand, {Wide(kBeta), emit_.Integers({value_heads_})});
      const ValueId error = body(Op::Sub, {update, body(Op::MatMul, {key, state})});
      update = body(Op::Mul, {error, Token(loop, rates, value_heads_, one, one)});
    }
    const ValueId column = body(Op::Transpose, {key}, {{"perm", std::vector<int64_t>{0, 1, 2, 4, 3}}});
    return body(Op::Add, {state, body(Op::Mul, {column, update})});
  }

  ValueId Scaled(ValueId y) {
    const float scale = import_.TakeFloat("scale").value_or(0);
    if (scale != 0) return emit_(Op::Mul, {y, emit_.Number(scale, y)});
    return emit_(Op::Div, {y, emit_(Op::Sqrt, {emit_(Op::CastLike, {key_width_, y})})});
  }

  void AddLoop() {
    GraphBuilder& builder = import_.builder();
    CountedLoop loop(emit_, steps_);
    const ValueId state = NextState(loop, loop.Carry(InitialState()));
    const ValueId queries = Token(loop, Wide(kQuery), key_heads_, emit_.Integer(query_heads_ / key_heads_), key_width_);
    const ValueId last = builder.AddValue(emit_.name());
    const ValueId outputs = builder.AddValue(emit_.name());
    const ValueId states = builder.AddValue(emit_.name());
    loop.Stack({.element = loop.body()(Op::MatMul, {queries, state}), .result = outputs});
    if (import_.output(2) != kNoValue) loop.Stack({.element = state, .result = states});
    loop.Yield(state, last);
    std::move(loop).Finish();

    // A stack of no steps lacks the other sizes and the type.
    const ValueId width = Times(value_width_, std::max(query_heads_, value_heads_));
    const ValueId y = Scaled(Reshape(emit_(Op::CastLike, {outputs, Wide(kQuery)}), {steps_, batch_, width}));
    emit_.Define(import_.output(0), emit_(Op::CastLike, {emit_.Transpose(y, {1, 0, 2}), import_.input(kQuery)}));
    const ValueId like = import_.input(Has(kPast) ? kPast : kQuery);
    const ValueId heads = emit_.Integer(value_heads_);
    emit_.Define(import_.output(1),
                 Reshape(emit_(Op::CastLike, {last, like}), {batch_, heads, key_width_, value_width_}));
    if (import_.output(2) == kNoValue) return;
    const ValueId all = Reshape(emit_(Op::CastLike, {states, like}), {steps_, batch_, heads, key_width_, value_width_});
    emit_.Define(import_.output(2), emit_.Transpose(all, {1, 0, 2, 3, 4}));
  }

  NodeImport& import_;
  Emitter emit_;
  int64_t query_heads_ = 1;
  int64_t key_heads_ = 1;
  int64_t value_heads_ = 1;
  ValueId batch_ = kNoValue;
  ValueId steps_ = kNoValue;
  ValueId key_width_ = kNoValue;
  ValueId value_width_ = kNoValue;
};

}  // namespace

Status ImportLinearAttention(NodeImport& import) { return Recurrence(import).Import(); }

}  // namespace strida::onnx
