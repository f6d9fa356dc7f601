// All that the command shows goes through here, since names in a model or a file may hold escape sequences.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/text.h"

namespace strida::cli {

// Writes control characters, changes of text direction and invalid UTF-8 as \xNN.
std::string Printable(std::string_view text);

// One line, to standard output.
void PrintLine(std::string_view line = "");

template <typename... Args>
void Print(fmt::format_string<const Args&...> format, const Args&... args) {
  PrintLine(Format<Args...>(format, args...));
}

// After an empty line.
template <typename... Args>
void PrintHeading(fmt::format_string<const Args&...> format, const Args&... args) {
  PrintLine();
  Print<Args...>(format, args...);
}

// Text that may have several lines.
void PrintLines(std::string_view text);
void PrintError(std::string_view message);

// Returns the errno of the first write to standard output that failed, or 0.
int FlushOutput();

using Row = std::vector<std::string>;

// `alignment` has 'l' or 'r' for each column.
void PrintTable(std::string_view alignment, std::vector<Row> rows);

// A line on standard error that shows what is going on, and is erased at the end. It appears only on a terminal, and
// only once the work has lasted long enough to be noticed.
class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();

  void Update(std::string activity, std::optional<double> fraction = std::nullopt);

 private:
  void DrawUntilDone();

  std::mutex mutex_;
  std::condition_variable finished_;
  bool done_ = false;
  std::string activity_;
  std::optional<double> fraction_;
  std::thread painter_;
};

}  // namespace strida::cli
