#pragma once

#include <string>

#include "core/format.h"

// What the engine tells an application that listens. Without a listener, no message is even made.
namespace strida {

enum class LogLevel { kWarning = 1, kInfo = 2, kDebug = 3 };

struct LogListener {
  void (*call)(void* context, int32_t level, const char* message) = nullptr;
  void* context = nullptr;
  int32_t last_level = 0;  // The most detailed that it hears.
};

// Once it returns, no other thread is in the last listener.
void SetLogListener(const LogListener& listener);

bool IsLogged(LogLevel level);
void LogText(LogLevel level, std::string message);

template <typename... Args>
void Log(LogLevel level, const char* pattern, const Args&... args) {
  if (IsLogged(level)) LogText(level, Format(pattern, args...));
}

}  // namespace strida
