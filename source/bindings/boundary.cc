#include "bindings/boundary.h"

#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "core/log.h"

namespace strida {
namespace {

thread_local std::string last_message;
thread_local const char* last_error = "";

strida_status Fail(strida_status status, std::string_view prefix, std::string_view message) noexcept {
  STRIDA_ATTEMPT {
    last_message.assign(prefix).append(message);
    // Names come from model files, and a NUL in one would cut the message short.
    std::replace(last_message.begin(), last_message.end(), '\0', '?');
    last_error = last_message.c_str();
  }
  STRIDA_RECOVER(const std::bad_alloc&) { last_error = "out of memory"; }
  return status;
}

strida_status ToStatus(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return STRIDA_INVALID_ARGUMENT;
    case ErrorCode::kInvalidModel:
      return STRIDA_INVALID_MODEL;
    case ErrorCode::kUnsupported:
      return STRIDA_UNSUPPORTED;
    case ErrorCode::kIo:
      return STRIDA_IO_ERROR;
    case ErrorCode::kOutOfMemory:
      return STRIDA_OUT_OF_MEMORY;
    case ErrorCode::kCancelled:
      return STRIDA_CANCELLED;
    case ErrorCode::kDevice:
      return STRIDA_DEVICE_ERROR;
    case ErrorCode::kTimedOut:
      return STRIDA_TIMED_OUT;
    case ErrorCode::kNotYetKnown:
      break;
  }
  return STRIDA_INTERNAL_ERROR;
}

}  // namespace

Status CheckRequired(const char* function, std::initializer_list<Required> parameters) {
  for (const Required& parameter : parameters) {
    if (parameter.pointer == nullptr && parameter.count > 0) {
      return InvalidArgument("{}: '{}' is null", function, parameter.name);
    }
  }
  return {};
}

strida_status Report(const Status& status) noexcept {
  return status.ok() ? STRIDA_OK : Fail(ToStatus(status.code()), "", status.message());
}

#ifdef __cpp_exceptions
strida_status ReportCurrentException() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return Fail(STRIDA_OUT_OF_MEMORY, "", "out of memory");
  } catch (const std::exception& error) {
    return Fail(STRIDA_INTERNAL_ERROR, "internal error: ", error.what());
  } catch (...) {
    return Fail(STRIDA_INTERNAL_ERROR, "internal error: ", "an unknown exception");
  }
}
#else
strida_status ReportCurrentException() noexcept { return STRIDA_INTERNAL_ERROR; }
#endif

Status CheckOptionsSize(const void* options, size_t given_bytes, size_t known_bytes) {
  constexpr size_t kMaxBytes = 1024;  // Anything larger was never initialised.
  if (given_bytes == 0 || given_bytes % alignof(size_t) != 0 || given_bytes > kMaxBytes) {
    return InvalidArgument("the options' struct_size is {}; set it to the size of the struct", given_bytes);
  }
  for (size_t i = known_bytes; i < given_bytes; ++i) {
    if (static_cast<const char*>(options)[i] != 0) {
      return Unsupported("an option is set that Strida {} does not have; use a newer library", strida_version());
    }
  }
  return {};
}

}  // namespace strida

const char* strida_version() { return STRIDA_VERSION; }

const char* strida_last_error() { return strida::last_error; }

strida_status strida_set_log_callback(strida_log_callback callback, void* context, strida_log_level level) {
  return strida::Guard(__func__, {}, [&]() -> strida::Status {
    if (callback != nullptr && (level < STRIDA_LOG_WARNING || level > STRIDA_LOG_DEBUG)) {
      return strida::InvalidArgument("there is no log level {}; use one such as STRIDA_LOG_WARNING", level);
    }
    strida::SetLogListener({callback, context, level});
    return {};
  });
}
