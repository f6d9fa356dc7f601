#include "core/log.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace strida {
namespace {

std::recursive_mutex mutex;  // A listener may replace itself.
LogListener current;
std::atomic<int32_t> last_level = 0;

}  // namespace

void SetLogListener(const LogListener& listener) {
  const std::lock_guard lock(mutex);
  current = listener;
  last_level = listener.call != nullptr ? listener.last_level : 0;
}

bool IsLogged(LogLevel level) { return static_cast<int32_t>(level) <= last_level.load(std::memory_order_relaxed); }

void LogText(LogLevel level, std::string message) {
  std::ranges::replace(message, '\0', '?');  // Names come from model files.
  const std::lock_guard lock(mutex);
  if (IsLogged(level)) current.call(current.context, static_cast<int32_t>(level), message.c_str());
}

}  // namespace strida
