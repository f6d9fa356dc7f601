#pragma once

#include <gmock/gmock.h>

#include "core/status.h"

namespace strida::test {

inline const Status& StatusOf(const Status& status) { return status; }
template <typename T>
const Status& StatusOf(const Result<T>& result) {
  return result.status();
}

MATCHER(Succeeds, "") {
  if (!arg.ok()) *result_listener << StatusOf(arg).message();
  return arg.ok();
}

MATCHER_P2(FailsWith, code, words, "") {
  *result_listener << (arg.ok() ? "no error" : StatusOf(arg).message());
  return !arg.ok() && StatusOf(arg).code() == code && StatusOf(arg).message().find(words) != std::string::npos;
}

// The value. An error ends the test.
template <typename T>
T Must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return *std::move(result);
}

}  // namespace strida::test
