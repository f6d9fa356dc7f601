// TfIdfVectorizer on integers. Each n-gram of the input is compared with all those of the pool.

#include <algorithm>

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

// The graph has a few nodes for each item of an n-gram at each skip.
constexpr int64_t kMaxComparisons = 4096;

// How often each of the n-grams in `pool` occurs, with its items `step` apart. The tokens are [..., length, 1].
ValueId CountMatches(const Emitter& emit, ValueId tokens, std::span<const int64_t> pool, int64_t n, int64_t step) {
  const ValueId axis = emit.Integers({-2});
  ValueId matches = kNoValue;
  for (int64_t item = 0; item < n; ++item) {
    std::vector<int64_t> wanted;
    for (size_t i = item; i < pool.size(); i += n) wanted.push_back(pool[i]);
    const int64_t end = item == n - 1 ? INT64_MAX : (item + 1 - n) * step;
    const ValueId items = emit(Op::Slice, {tokens, emit.Integers({item * step}), emit.Integers({end}), axis});
    const ValueId same = emit(Op::Equal, {items, emit.builder().AddIntegers(wanted)});
    matches = item == 0 ? same : emit(Op::And, {matches, same});
  }
  const ValueId ones = emit.Cast(matches, DType::kFloat32);
  return emit(Op::ReduceSum, {ones, axis}, {IntAttribute("keepdims", 0)});
}

// Of the n-grams whose lengths are asked for, which are numbers [first, end) of the pool.
struct Counts {
  std::vector<ValueId> by_length;
  int64_t first = 0;
  int64_t end = 0;
};

Result<Counts> CountNgrams(NodeImport& import, const Emitter& emit, std::span<const int64_t> pool) {
  const std::vector<int64_t> starts = import.TakeInts("ngram_counts").value_or(std::vector<int64_t>());
  const int64_t shortest = import.TakeInt("min_gram_length").value_or(0);
  const int64_t longest = import.TakeInt("max_gram_length").value_or(0);
  const int64_t skips = import.TakeInt("max_skip_count").value_or(-1);
  if (shortest < 1 || longest < shortest || longest > std::ssize(starts) || skips < 0) {
    return InvalidModel(
        "it needs 1 <= min_gram_length <= max_gram_length <= the length of ngram_counts, and max_skip_count >= 0");
  }
  if (longest > 1 && skips >= kMaxComparisons / longest / longest) return Unsupported("with so many skips and lengths");

  const ValueId x = emit.Cast(import.input(0), DType::kInt64);
  const ValueId tokens = emit(Op::Unsqueeze, {x, emit.Integers({-1})});
  Counts counts;
  for (int64_t n = 1; n <= longest; ++n) {
    const int64_t begin = starts[n - 1];
    const int64_t end = n < std::ssize(starts) ? starts[n] : std::ssize(pool);
    if (begin < 0 || end < begin || end > std::ssize(pool) || (end - begin) % n != 0) {
      return InvalidModel("its {}-grams, from {} to {} of the pool, do not fit pool_int64s", n, begin, end);
    }
    if (n == shortest) counts.first = counts.end;
    counts.end += (end - begin) / n;
    if (n < shortest) continue;
    std::vector<ValueId> by_step(n == 1 ? 1 : skips + 1);
    for (int64_t skip = 0; skip < std::ssize(by_step); ++skip) {
      by_step[skip] = CountMatches(emit, tokens, pool.subspan(begin, end - begin), n, skip + 1);
    }
    counts.by_length.push_back(emit(Op::Sum, std::move(by_step)));
  }
  return counts;
}

}  // namespace

Status ImportTfIdf(NodeImport& import) {
  const auto pool = import.TakeInts("pool_int64s");
  if (!pool) return Unsupported("on strings");
  const std::vector<int64_t> outputs = import.TakeInts("ngram_indexes").value_or(std::vector<int64_t>());
  const auto is_index = [](int64_t i) { return i >= 0 && i < INT32_MAX; };
  if (import.node().inputs.size() != 1 || outputs.empty() || !std::ranges::all_of(outputs, is_index)) {
    return InvalidModel("it needs one input, and ngram_indexes from 0 to 2^31 - 2");
  }
  const std::string mode = import.TakeString("mode").value_or("");
  if (mode != "TF" && mode != "IDF" && mode != "TFIDF") return Unsupported("with mode '{}'", mode);
  const std::vector<float> weights = import.TakeFloats("weights").value_or(std::vector<float>(outputs.size(), 1));
  GraphBuilder& builder = import.builder();
  const Emitter emit(builder, import.node().name);
  STRIDA_ASSIGN(const Counts counts, CountNgrams(import, emit, *pool));
  if (counts.end > std::ssize(outputs) || weights.size() != outputs.size()) {
    return InvalidModel("it has {} weights and {} ngram_indexes for {} n-grams", weights.size(), outputs.size(),
                        counts.end);
  }

  const auto counted = [&](const auto& list) {
    return std::span(list).subspan(counts.first, counts.end - counts.first);
  };
  ValueId y = emit(Op::Concat, counts.by_length, {IntAttribute("axis", -1)});
  if (mode == "IDF") y = emit(Op::Sign, {y});
  if (mode != "TF") y = emit(Op::Mul, {y, builder.AddConstant(FloatList(counted(weights)))});
  const ValueId indices = emit(Op::Expand, {builder.AddIntegers(counted(outputs)), emit(Op::Shape, {y})});
  const ValueId width = emit.Integers({*std::ranges::max_element(outputs) + 1});
  const ValueId shape =
      emit(Op::Concat, {emit(Op::Shape, {y}, {IntAttribute("end", -1)}), width}, {IntAttribute("axis", 0)});
  emit.Define(import.output(0), emit(Op::ScatterElements, {emit(Op::ConstantOfShape, {shape}), indices, y},
                                     {IntAttribute("axis", -1), {"reduction", "add"}}));
  return {};
}

}  // namespace strida::onnx
