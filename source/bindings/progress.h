#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/budget.h"

namespace strida {

// The progress callback of a C struct of options. It is empty if there is none.
template <typename Options>
std::function<void(std::string_view, double)> ProgressOf(const Options& given) {
  if (given.progress == nullptr) return {};
  return [given](std::string_view stage, double fraction) {
    const BudgetScope applications_own(nullptr);
    given.progress(given.progress_context, std::string(stage).c_str(), fraction);
  };
}

}  // namespace strida
