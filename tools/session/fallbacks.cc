#include "session/fallbacks.h"

#include <algorithm>

#include "base/json.h"

namespace strida::cli {

void Fallbacks::Note(const std::string& stats_json) {
  const Json stats = Json::parse(stats_json);
  backend_ = stats.at("backend");
  ran_halves_ |= stats.at("precision") == "fp16";
  for (const std::string& name : stats.at("fallback_ops").get<std::vector<std::string>>()) {
    if (std::ranges::find(operators_, name) == operators_.end()) operators_.push_back(name);
  }
}

void Fallbacks::Warn(const std::string& model, std::string_view precision) const {
  if (precision == "fp16" && !ran_halves_) {
    PrintError(Printable(Format(
        "{}: it ran in fp32, since either this {} device has no fp16 arithmetic, or no product in the model suits it",
        model, backend_)));
  }
  if (operators_.empty()) return;
  constexpr size_t kMostNames = 20;
  PrintError(
      Printable(Format("{}: {} fell back from {} to {}: {}", model, Counted(std::ssize(operators_), "operator"),
                       backend_, backend_ == "cpu" ? "plain loops" : "the CPU", Abridge(operators_, kMostNames))));
}

}  // namespace strida::cli
