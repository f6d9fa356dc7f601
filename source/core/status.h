#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/format.h"

namespace strida {

enum class ErrorCode {
  kInvalidArgument,  // The caller's inputs or options, or what an operator received because of them.
  kInvalidModel,     // A damaged or foreign file, or a malformed graph.
  kUnsupported,      // Valid, but not implemented.
  kIo,
  kOutOfMemory,
  kCancelled,
  kTimedOut,
  kDevice,       // No driver or device, or one that failed.
  kNotYetKnown,  // Lowering needs a value that has to be computed first. It ends a plan; callers never see it.
};

// Success, or an error whose message names the cause and what to do.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(ErrorCode code, std::string message);

  bool ok() const { return error_ == nullptr; }
  ErrorCode code() const { return error_->code; }
  const std::string& message() const { return error_->message; }

  // The same error as "context: message".
  Status In(std::string_view context) const;

 private:
  struct Error {
    ErrorCode code;
    std::string message;
  };
  std::shared_ptr<const Error> error_;
};

// A value, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(Status error) : status_(std::move(error)) {}
  template <typename U = T>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint keeps Result out.
  requires std::convertible_to<U, T> Result(U&& value) : value_(std::forward<U>(value)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

template <typename... Args>
Status InvalidArgument(std::string_view pattern, const Args&... args) {
  return {ErrorCode::kInvalidArgument, Format(pattern, args...)};
}
template <typename... Args>
Status InvalidModel(std::string_view pattern, const Args&... args) {
  return {ErrorCode::kInvalidModel, Format(pattern, args...)};
}
template <typename... Args>
Status Unsupported(std::string_view pattern, const Args&... args) {
  return {ErrorCode::kUnsupported, Format(pattern, args...)};
}
template <typename... Args>
Status IoError(std::string_view pattern, const Args&... args) {
  return {ErrorCode::kIo, Format(pattern, args...)};
}
template <typename... Args>
Status OutOfMemory(std::string_view pattern, const Args&... args) {
  return {ErrorCode::kOutOfMemory, Format(pattern, args...)};
}
template <typename... Args>
Status DeviceError(std::string_view pattern, const Args&... args) {
  return {ErrorCode::kDevice, Format(pattern, args...)};
}

}  // namespace strida

// Returns the error of a Status.
#define STRIDA_TRY(expression)                                                                 \
  do {                                                                                         \
    if (::strida::Status strida_tried = (expression); !strida_tried.ok()) return strida_tried; \
  } while (false)

// STRIDA_ASSIGN(const int axis, FindAxis(...)) takes the value of a Result or returns its error.
#define STRIDA_ASSIGN(target, ...) STRIDA_ASSIGN_VIA(STRIDA_PASTE(strida_result_, __LINE__), target, __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define STRIDA_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                 \
  if (!result.ok()) return result.status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define STRIDA_PASTE(a, b) STRIDA_PASTE_TOKENS(a, b)
#define STRIDA_PASTE_TOKENS(a, b) a##b
