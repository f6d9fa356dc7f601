#include "commands/arguments.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "base/text.h"

namespace strida::cli {
namespace {

std::string_view Trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// What a list holds, without the brackets that a program prints around it, or the comma of Python's (5,).
std::string_view Unwrap(std::string_view text) {
  text = Trim(text);
  for (const std::string_view pair : {"[]", "()", "{}"}) {
    if (!text.starts_with(pair[0]) || !text.ends_with(pair[1])) continue;
    text = Trim(text.substr(1, text.size() - 2));
    return text.size() > 1 && text.ends_with(',') ? text.substr(0, text.size() - 1) : text;
  }
  return text;
}

// Removes the number from the start of the text, if there is one.
template <typename T>
bool TakeNumber(std::string_view& text, T& number) {
  const std::from_chars_result end = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end.ptr - text.data());
  return end.ec == std::errc();
}

std::optional<Shape> ParseSizes(std::string_view text) {
  constexpr std::string_view kSeparators[] = {"x", "X", "×", ","};  // Spaces alone will do too.
  Shape shape;
  for (text = Unwrap(text); !text.empty(); text = Trim(text)) {
    const auto* separator = std::ranges::find_if(kSeparators, [&](auto mark) { return text.starts_with(mark); });
    if (!shape.empty() && separator != std::end(kSeparators)) text = Trim(text.substr(separator->size()));
    if (text.starts_with('-') || !TakeNumber(text, shape.emplace_back())) return std::nullopt;
  }
  return shape;
}

// NaN unless all of the text is a number.
double ParseNumber(std::string_view padded) {
  const std::string text(Trim(padded));
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' ? value : NAN;
}

// 0 if it is none.
uint64_t BytesOfUnit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t place = std::string_view("kmgt").find(unit[0]);
  const std::string_view rest = unit.substr(1);
  if (place == std::string_view::npos || (!rest.empty() && rest != "ib" && rest != "b")) return 0;
  uint64_t bytes = 1;
  for (size_t i = 0; i <= place; ++i) bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

}  // namespace

Shapes ParseShapes(const std::vector<std::string>& texts) {
  Shapes shapes;
  for (const std::string& text : texts) {
    const size_t equals = text.rfind('=');
    const std::optional<Shape> shape = equals == std::string::npos ? std::nullopt : ParseSizes(text.substr(equals + 1));
    if (!shape)
      throw UsageError(Format("--shape takes an input's name and sizes, such as image=1x3x224x224, not '{}'", text));
    const std::string name = text.substr(0, equals);
    if (!shapes.emplace(name, *shape).second) throw UsageError(Format("--shape is given twice for '{}'", name));
  }
  return shapes;
}

std::vector<Shapes> ParseShapeSets(const std::vector<std::string>& texts) {
  std::map<std::string, std::vector<Shape>> lists;
  size_t count = 1;
  for (const std::string& text : texts) {
    for (const auto& [name, shape] : ParseShapes({text})) {
      lists[name].push_back(shape);
      count = std::max(count, lists[name].size());
    }
  }
  std::vector<Shapes> sets(count);
  for (const auto& [name, list] : lists) {
    if (list.size() != 1 && list.size() != count) {
      throw UsageError(
          Format("--shape is given {} times for '{}' and {} times for another input; give each input one shape, or one "
                 "for each case",
                 list.size(), name, count));
    }
    for (size_t i = 0; i < count; ++i) sets[i][name] = list[i % list.size()];
  }
  return sets;
}

std::vector<StateLink> ParseLinks(const std::vector<std::string>& texts) {
  std::vector<StateLink> links;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
      throw UsageError(Format("--state takes an input's name and an output's, such as past=present, not '{}'", text));
    }
    links.push_back({text.substr(0, equals), text.substr(equals + 1)});
  }
  return links;
}

// A name may hold '=', so only a type's name ends it.
std::vector<NewInput> ParseNewInputs(const std::vector<std::string>& texts) {
  constexpr DType kNumbers = 256;
  std::vector<NewInput> inputs;
  for (const std::string& text : texts) {
    NewInput& input = inputs.emplace_back(NewInput{text});
    for (DType dtype = 1; dtype < kNumbers; ++dtype) {
      const std::string ending = Format("={}", strida_dtype_name(dtype));
      if (strida_dtype_size(dtype) != 0 && text.ends_with(ending)) input = {text.substr(0, text.rfind('=')), dtype};
    }
    for (const char* vague : {"=float", "=double", "=half", "=int", "=long"}) {
      if (text.ends_with(vague))
        throw UsageError(Format("--from {}: give the type's width, as in float32 or int64", text));
    }
  }
  return inputs;
}

Shape ParsePictureSize(std::string_view text) {
  const Shape size = ParseSizes(text).value_or(Shape());
  if (size.empty() || size.size() > 2 || std::min(size.front(), size.back()) == 0) {
    throw UsageError(Format("--resize takes HEIGHTxWIDTH, such as 224x224, not '{}'", text));
  }
  return {size.front(), size.back()};
}

std::vector<double> ParseNumbers(std::string_view flag, std::string_view text) {
  std::vector<double> numbers;
  const std::string_view list = Unwrap(text);
  for (size_t start = 0; start <= list.size();) {
    const std::string_view part = list.substr(start, list.find(',', start) - start);
    start += part.size() + 1;
    const size_t slash = part.find('/');
    const double divisor = slash == std::string::npos ? 1 : ParseNumber(part.substr(slash + 1));
    numbers.push_back(ParseNumber(part.substr(0, slash)) / divisor);
    if (!std::isfinite(numbers.back())) {
      throw UsageError(
          Format("{} takes numbers with commas between, such as 0.5 or 1/58,1/57,1/57, not '{}'", flag, text));
    }
  }
  return numbers;
}

uint64_t ParseByteSize(std::string_view flag, std::string_view text) {
  const std::string lower = Lowercase(Trim(text));
  const std::string_view number = std::string_view(lower).substr(0, lower.find_first_not_of("0123456789."));
  const uint64_t unit = BytesOfUnit(Trim(std::string_view(lower).substr(number.size())));
  // A double cannot hold every count of bytes, so only the fraction passes through one.
  const size_t point = std::min(number.find('.'), number.size());
  std::string_view whole = number.substr(0, point);
  const double rest = point < number.size() ? ParseNumber(number.substr(point)) * static_cast<double>(unit) : 0;
  // A fraction of a byte is a mistake, and must not become 0.
  const bool is_valid = unit != 0 && (point == number.size() || unit > 1) && (rest == 0 || rest >= 1);
  uint64_t bytes = 0;
  if (!is_valid || (point > 0 ? !TakeNumber(whole, bytes) : number.empty()) ||
      __builtin_mul_overflow(bytes, unit, &bytes) || __builtin_add_overflow(bytes, std::llround(rest), &bytes)) {
    throw UsageError(Format("{} takes a size, such as 512M, 1.5GiB or 1000000, not '{}'", flag, text));
  }
  return bytes;
}

}  // namespace strida::cli
