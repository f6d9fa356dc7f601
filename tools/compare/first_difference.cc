#include "compare/first_difference.h"

#include <algorithm>

namespace strida::cli {
namespace {

// What the rest of the model needs from the first `count` operators. In place of a tensor that cannot be compared, it
// has those that the tensor comes from.
Names Crossing(const Search& search, size_t count) {
  Names needed = search.outputs;
  Names crossing;
  for (size_t i = search.operators.size(); i-- > 0;) {
    const Operator& op = search.operators[i];
    for (const std::string& name : op.outputs) {
      if (!needed.contains(name)) continue;
      if (i < count && search.comparable.contains(name)) {
        crossing.insert(name);
      } else {
        needed.insert(op.inputs.begin(), op.inputs.end());
      }
    }
  }
  return crossing;
}

}  // namespace

bool AllAgree(const VerdictsByName& verdicts) {
  return std::ranges::all_of(verdicts, [](const auto& entry) { return entry.second.agrees; });
}

std::optional<Difference> FindFirstDifference(const Search& search) {
  std::map<Names, VerdictsByName> known = {{{}, {}}};
  const auto compare_after = [&](size_t count) -> const VerdictsByName& {
    const Names tensors = Crossing(search, count);
    if (!known.contains(tensors)) known.emplace(tensors, search.compare(tensors));
    return known.at(tensors);
  };
  size_t agreeing = 0;
  size_t differing = search.operators.size();
  while (differing - agreeing > 1) {
    const size_t middle = (agreeing + differing) / 2;
    (AllAgree(compare_after(middle)) ? agreeing : differing) = middle;
  }
  const VerdictsByName& after = compare_after(differing);
  const auto differs = [&](const std::string& name) { return after.contains(name) && !after.at(name).agrees; };
  // It is the last operator, unless moving the cut changed how an earlier one is fused.
  for (size_t i = differing; i-- > 0;) {
    if (std::ranges::any_of(search.operators[i].outputs, differs)) return Difference{i, compare_after(agreeing), after};
  }
  return std::nullopt;
}

}  // namespace strida::cli
