#include "core/status.h"

namespace strida {

Status::Status(ErrorCode code, std::string message)
    : error_(std::make_shared<const Error>(Error{code, std::move(message)})) {}

Status Status::In(std::string_view context) const {
  return ok() ? *this : Status(code(), Format("{}: {}", context, message()));
}

}  // namespace strida
