// Finds the first operator after which two ways of running a model disagree.
//
// Making every tensor an output would turn off fusion, and with it any fault that needs fusion. So the search halves
// the list of operators instead, and asks only for the tensors that cross the cut. Before it, all is fused as usual.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "compare/operator_list.h"
#include "session/agreement.h"

namespace strida::cli {

using Names = std::set<std::string>;
using VerdictsByName = std::map<std::string, Verdict>;

bool AllAgree(const VerdictsByName& verdicts);

struct Search {
  std::span<const Operator> operators;
  Names outputs;
  Names comparable;  // The tensors that both sides have. Conversion folds some away, and adds others.
  // Runs both sides with these tensors as their only outputs.
  std::function<VerdictsByName(const Names&)> compare;
};

struct Difference {
  size_t index = 0;       // Of the operator.
  VerdictsByName before;  // At the last cut that agrees.
  VerdictsByName after;   // At the first that does not.
};

// Nothing if all that the operators yield as outputs agrees.
std::optional<Difference> FindFirstDifference(const Search& search);

}  // namespace strida::cli
