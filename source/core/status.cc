#include "core/status.h"

#include <atomic>

namespace strida {

struct Status::Error {
  ErrorCode code;
  std::string message;
  std::atomic<int> owners = 1;
};

Status::Status(ErrorCode code, std::string message) : error_(new Error{code, std::move(message)}) {}

Status Status::Make(ErrorCode code, const char* pattern, std::initializer_list<FormatArg> args) {
  return {code, FormatArgs(pattern, args)};
}

Status Status::Failure(const Status& error) {
  return error.ok() ? Status(ErrorCode::kUnsupported, "internal error: a function gave neither a value nor an error")
                    : error;
}

Status::Error* Status::Share(Error* error) noexcept {
  ++error->owners;
  return error;
}

void Status::Release(Error* error) noexcept {
  if (--error->owners == 0) delete error;
}

ErrorCode Status::code() const { return error_->code; }

const std::string& Status::message() const { return error_->message; }

Status Status::In(std::string_view context) const {
  return ok() ? *this : Status(code(), Format("{}: {}", context, message()));
}

}  // namespace strida
