#include "core/log.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace strida {
namespace {

// A listener may replace itself, and threads may still log while the process exits.
std::recursive_mutex& Mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

LogListener current;
std::atomic<int32_t> last_level = 0;

}  // namespace

void SetLogListener(const LogListener& listener) {
  const std::lock_guard lock(Mutex());
  current = listener;
  last_level = listener.call != nullptr ? listener.last_level : 0;
}

bool IsLogged(LogLevel level) { return static_cast<int32_t>(level) <= last_level.load(std::memory_order_relaxed); }

void LogText(LogLevel level, std::string message) {
  std::ranges::replace(message, '\0', '?');  // Names come from model files.
  const std::lock_guard lock(Mutex());
  if (IsLogged(level)) current.call(current.context, static_cast<int32_t>(level), message.c_str());
}

}  // namespace strida
