#include "commands/arguments.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "base/text.h"

namespace strida::cli {
namespace {

std::vector<std::string> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (separators.find(letter) != std::string_view::npos) {
      parts.emplace_back();
    } else if (letter != ' ' || !parts.back().empty()) {
      parts.back() += letter;
    }
  }
  return parts;
}

std::optional<Shape> ParseSizes(std::string_view text) {
  Shape shape;
  if (text.empty()) return shape;
  for (const std::string& part : Split(text, "xX,")) {
    const std::from_chars_result end = std::from_chars(part.data(), part.data() + part.size(), shape.emplace_back());
    if (end.ec != std::errc() || *end.ptr != '\0' || shape.back() < 0) return std::nullopt;
  }
  return shape;
}

// NaN unless all of the text is a number.
double ParseNumber(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' ? value : NAN;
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
  for (const std::string& part : Split(text, ",")) {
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

}  // namespace strida::cli
