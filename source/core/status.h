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

// Success, or an error whose message names the cause and what to do. Most functions return one, so all that is inlined
// is a test for null.
class [[nodiscard]] Status {
 public:
  Status() = default;
  [[gnu::cold]] Status(ErrorCode code, std::string message);
  [[gnu::cold]] static Status Make(ErrorCode code, const char* pattern, std::initializer_list<FormatArg> args);

  Status(const Status& other) : error_(other.ok() ? nullptr : Share(other.error_)) {}
  [[gnu::always_inline]] Status(Status&& other) noexcept : error_(other.error_) { other.error_ = nullptr; }
  Status& operator=(Status other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  [[gnu::always_inline]] ~Status() {
    if (error_ != nullptr) Release(error_);
  }

  [[gnu::always_inline]] bool ok() const { return error_ == nullptr; }
  ErrorCode code() const;
  const std::string& message() const;

  // The same error as "context: message".
  Status In(std::string_view context) const;

 private:
  template <typename T>
  friend class Result;
  struct Error;

  // The error itself. Success is a fault of the caller's, and becomes an error too.
  [[gnu::cold]] static Status Failure(const Status& error);
  static Error* Share(Error* error) noexcept;
  static void Release(Error* error) noexcept;

  Error* error_ = nullptr;
};

// A value, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  [[gnu::always_inline]] Result(const Status& error) : status_(Status::Failure(error)) {}
  template <typename U = T>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint keeps Result out.
  requires std::convertible_to<U, T> Result(U&& value) : value_(std::forward<U>(value)) {}
  // NOLINTBEGIN(performance-move-constructor-init): the other keeps its status, which says if it has a value.
  Result(const Result& other) requires std::copy_constructible<T> : status_(other.status_) {
    if (ok()) std::construct_at(&value_, other.value_);
  }
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>) : status_(other.status_) {
    if (ok()) std::construct_at(&value_, std::move(other.value_));
  }
  Result& operator=(Result other) noexcept {
    std::destroy_at(this);
    return *std::construct_at(this, std::move(other));
  }
  ~Result() {
    if (ok()) std::destroy_at(&value_);
  }
  // NOLINTEND(performance-move-constructor-init)
  [[gnu::always_inline]] bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  T& operator*() & { return value_; }
  const T& operator*() const& { return value_; }
  T&& operator*() && { return std::move(value_); }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  Status status_;
  union {
    T value_;  // Alive if the status is ok.
  };
};

template <typename... Args>
[[gnu::always_inline]] inline Status InvalidArgument(const char* pattern, const Args&... args) {
  return Status::Make(ErrorCode::kInvalidArgument, pattern, {FormatArg(args)...});
}
template <typename... Args>
[[gnu::always_inline]] inline Status InvalidModel(const char* pattern, const Args&... args) {
  return Status::Make(ErrorCode::kInvalidModel, pattern, {FormatArg(args)...});
}
template <typename... Args>
[[gnu::always_inline]] inline Status Unsupported(const char* pattern, const Args&... args) {
  return Status::Make(ErrorCode::kUnsupported, pattern, {FormatArg(args)...});
}
template <typename... Args>
[[gnu::always_inline]] inline Status IoError(const char* pattern, const Args&... args) {
  return Status::Make(ErrorCode::kIo, pattern, {FormatArg(args)...});
}
template <typename... Args>
[[gnu::always_inline]] inline Status OutOfMemory(const char* pattern, const Args&... args) {
  return Status::Make(ErrorCode::kOutOfMemory, pattern, {FormatArg(args)...});
}
template <typename... Args>
[[gnu::always_inline]] inline Status DeviceError(const char* pattern, const Args&... args) {
  return Status::Make(ErrorCode::kDevice, pattern, {FormatArg(args)...});
}

}  // namespace strida

// The engine throws nothing, but the standard library does when memory or threads run out. A build without exceptions
// ends the process then.
#ifdef __cpp_exceptions
#define STRIDA_ATTEMPT try
#define STRIDA_RECOVER(exception) catch (exception)
#else
#define STRIDA_ATTEMPT if (true)
#define STRIDA_RECOVER(exception) else
#endif

// Returns the error of a Status.
// NOLINTBEGIN(performance-unnecessary-copy-initialization): most arguments are temporaries, which it moves on.
#define STRIDA_TRY(expression)                                                                 \
  do {                                                                                         \
    if (::strida::Status strida_tried = (expression); !strida_tried.ok()) return strida_tried; \
  } while (false)
// NOLINTEND(performance-unnecessary-copy-initialization)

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
