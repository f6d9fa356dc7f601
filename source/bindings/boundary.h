// What every C entry point does on the way in and out.
#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "core/status.h"
#include "strida/strida.h"

namespace strida {

// A parameter that may not be null, unless it points to no elements.
struct Required {
  const char* name;
  const void* pointer;
  size_t count = 1;
};

Status CheckRequired(const char* function, std::initializer_list<Required> parameters);

// These set the thread's last error.
strida_status Report(const Status& status) noexcept;
strida_status ReportCurrentException() noexcept;

// Runs the body of a C function, unless a required parameter is null. No exception gets out.
template <typename Body>
strida_status Guard(const char* function, std::initializer_list<Required> parameters, Body body) noexcept {
  STRIDA_ATTEMPT {
    const Status status = CheckRequired(function, parameters);
    return Report(status.ok() ? body() : status);
  }
  STRIDA_RECOVER(...) { return ReportCurrentException(); }
}

Status CheckOptionsSize(const void* options, size_t given_bytes, size_t known_bytes);

// The caller's struct may be that of an older or a newer header. Fields that it lacks are zero.
template <typename Options>
Result<Options> ReadOptions(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  STRIDA_TRY(CheckOptionsSize(given, given->struct_size, sizeof(Options)));
  std::memcpy(&options, given, std::min(given->struct_size, sizeof(Options)));
  return options;
}

}  // namespace strida
