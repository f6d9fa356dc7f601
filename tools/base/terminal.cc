#include "base/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <utility>

namespace strida::cli {
namespace {

int output_error = 0;

void NoteOutput(int result) {
  if (result < 0 && output_error == 0) output_error = errno;
}

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

// The bytes in the first character, or 0 if it is not safe to show.
size_t SafeLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!IsContinuation(byte)) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr uint32_t kLeast[] = {0xA0, 0x800, 0x10000};  // Below these: C1 controls and overlong forms.
  const bool is_valid = code >= kLeast[length - 2] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_valid && !reorders ? length : 0;
}

size_t Width(std::string_view text) { return text.size() - std::count_if(text.begin(), text.end(), IsContinuation); }

void ForEachLine(std::string_view text, void (*visit)(std::string_view)) {
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    visit(text.substr(start, end - start));
    start = end + 1;
  }
}

// A line that wraps cannot be redrawn.
std::string FitTerminal(std::string line) {
  winsize size{};
  const size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  size_t end = std::min(line.size(), columns - 1);
  while (end > 0 && IsContinuation(line[end])) --end;
  line.resize(end);
  return line;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = SafeLength(text);
    safe += length > 0 ? std::string(text.substr(0, length)) : Format("\\x{:02x}", text[0] & 0xFF);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

void PrintLine(std::string_view line) { NoteOutput(std::puts(Printable(line).c_str())); }

void PrintLines(std::string_view text) { ForEachLine(text, PrintLine); }

void PrintError(std::string_view message) {
  FlushOutput();
  ForEachLine(Format("strida: {}", message),
              [](std::string_view line) { std::fprintf(stderr, "%s\n", Printable(line).c_str()); });
}

int FlushOutput() {
  NoteOutput(std::fflush(stdout));
  return output_error;
}

void PrintTable(std::string_view alignment, std::vector<Row> rows) {
  std::vector<size_t> widths(alignment.size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - Width(row[i]), ' ');
      line.append("  ").append(alignment[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    PrintLine(line.erase(line.find_last_not_of(' ') + 1));
  }
}

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (isatty(STDERR_FILENO) != 0) painter_ = std::thread(&Progress::DrawUntilDone, this);
}

Progress::~Progress() {
  if (!painter_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  finished_.notify_one();
  painter_.join();
}

void Progress::Update(std::string activity, std::optional<double> fraction) {
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
  fraction_ = fraction;
}

void Progress::DrawUntilDone() {
  constexpr int kFramesPerSecond = 4;
  constexpr auto kFrameTime = std::chrono::milliseconds(1000 / kFramesPerSecond);
  std::unique_lock lock(mutex_);
  int frames = 0;
  while (!finished_.wait_for(lock, kFrameTime, [this] { return done_; })) {
    ++frames;
    const std::string share = fraction_ ? Format(", {:.0f}%", *fraction_ * 100) : "";
    // The activity comes last, since a long path may be cut.
    const std::string line =
        Format("{} {} s{}  {}", "|/-\\"[frames % 4], frames / kFramesPerSecond, share, Printable(activity_));
    std::fprintf(stderr, "\r%s\x1b[K", FitTerminal(line).c_str());
  }
  if (frames > 0) std::fputs("\r\x1b[K", stderr);
}

}  // namespace strida::cli
