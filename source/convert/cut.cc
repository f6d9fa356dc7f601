#include "convert/cut.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>
#include <utility>

namespace strida {
namespace {

using Names = std::set<std::string, std::less<>>;

// The fewest edits that turn `word` into a part of `text`, whatever their case. Exporters' names are long paths, of
// which people remember a piece.
size_t EditsToMatch(std::string_view word, std::string_view text) {
  std::vector<size_t> edits(word.size() + 1);  // For each prefix of the word, to end at this place in the text.
  std::iota(edits.begin(), edits.end(), 0);
  size_t least = word.size();
  for (const unsigned char letter : text) {
    size_t diagonal = 0;
    for (size_t i = 1; i <= word.size(); ++i) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(word[i - 1]));
      const size_t best = std::min({diagonal + (same ? 0 : 1), edits[i] + 1, edits[i - 1] + 1});
      diagonal = std::exchange(edits[i], best);
    }
    least = std::min(least, edits.back());
  }
  return least;
}

std::vector<std::string> NearMatches(std::string_view name, const Names& tensors) {
  constexpr size_t kMostMatches = 5;
  constexpr size_t kMostLetters = 200;
  name = name.substr(0, kMostLetters);
  std::set<std::tuple<size_t, size_t, std::string_view>> ranked;
  for (const std::string& tensor : tensors) {
    const size_t edits = EditsToMatch(name, tensor);
    if (3 * edits <= name.size()) ranked.emplace(edits, tensor.size(), tensor);
    if (ranked.size() > kMostMatches) ranked.erase(std::prev(ranked.end()));
  }
  std::vector<std::string> matches;
  matches.reserve(ranked.size());
  for (const auto& match : ranked) matches.push_back(Format("'{}'", std::get<std::string_view>(match)));
  return matches;
}

Status RefuseName(std::string_view name, const Names& tensors, const Wiring& wiring) {
  const auto named = std::ranges::find(wiring.operators, name, &Wiring::Operator::name);
  if (named != wiring.operators.end() && !named->outputs.empty()) {
    return InvalidArgument("cannot cut at '{}', which is an operator; name a tensor, such as its output '{}'", name,
                           named->outputs[0]);
  }
  const std::vector<std::string> matches = NearMatches(name, tensors);
  return InvalidArgument(
      "cannot cut at '{}': the main graph has no such tensor; {}`strida inspect --tensors` lists them", name,
      matches.empty() ? "" : Format("the nearest are {}, and ", Join(matches)));
}

}  // namespace

Status CheckNames(const Wiring& wiring, const Cut& cut) {
  Names tensors(wiring.sources.begin(), wiring.sources.end());
  for (const Wiring::Operator& op : wiring.operators) tensors.insert(op.outputs.begin(), op.outputs.end());
  const auto check = [&](const std::string& name, std::string_view role, Names& seen) -> Status {
    if (!tensors.contains(name)) return RefuseName(name, tensors, wiring);
    return seen.insert(name).second ? Status() : InvalidArgument("'{}' is given twice as an {}", name, role);
  };
  Names inputs;
  Names outputs;
  for (const Cut::Input& input : cut.inputs) STRIDA_TRY(check(input.name, "input", inputs));
  for (const std::string& output : cut.outputs) STRIDA_TRY(check(output, "output", outputs));
  return {};
}

Status RefuseUnreadInput(std::string_view name) {
  return InvalidArgument("nothing between the inputs and the outputs reads the input '{}'; leave it out", name);
}

Result<Part> FindPart(const Wiring& wiring, const Cut& cut) {
  STRIDA_TRY(CheckNames(wiring, cut));
  Names given;
  for (const Cut::Input& input : cut.inputs) given.insert(input.name);
  Part part{.operators = std::vector<bool>(wiring.operators.size()),
            .outputs = cut.outputs.empty() ? wiring.outputs : cut.outputs};
  part.tensors.insert(part.outputs.begin(), part.outputs.end());
  const auto must_compute = [&](const std::string& name) {
    return part.tensors.contains(name) && !given.contains(name);
  };
  for (size_t i = wiring.operators.size(); i-- > 0;) {
    const Wiring::Operator& op = wiring.operators[i];
    part.operators[i] = std::ranges::any_of(op.outputs, must_compute);
    if (part.operators[i]) part.tensors.insert(op.inputs.begin(), op.inputs.end());
  }
  for (const std::string& name : given) {
    if (!part.tensors.contains(name)) return RefuseUnreadInput(name);
  }
  return part;
}

Result<DeclaredType> TypeOfInput(const Cut::Input& input, DeclaredType declared) {
  if (declared.type == DType::kUnknown) declared.type = input.type;
  if (declared.type == DType::kUnknown) {
    return InvalidArgument(
        "the model does not say what type '{}' has; give the element type with that input's name, such as float32",
        input.name);
  }
  if (input.type != DType::kUnknown && input.type != declared.type) {
    return InvalidArgument("the input '{}' is given the type {}, but it is {}", input.name, input.type, declared);
  }
  return declared;
}

}  // namespace strida
