#pragma once

#include <utility>

namespace strida {

// Calls a function when it goes, also if a failed allocation unwinds past it. The function must not allocate.
template <typename Function>
class [[nodiscard]] OnExit {
 public:
  explicit OnExit(Function function) : function_(std::move(function)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { function_(); }

 private:
  Function function_;
};

}  // namespace strida
