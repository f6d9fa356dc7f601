#include "session/agreement.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/json.h"
#include "data/small_types.h"

namespace strida::cli {
namespace {

std::string Difference(const TensorView& got, const TensorView& expected, size_t index) {
  return Format("at {}, got {} but expected {}", FormatPosition(got, index), FormatElement(got, index),
                FormatElement(expected, index));
}

Verdict CompareIntegers(const TensorView& got, const TensorView& expected) {
  const size_t count = got.count();
  const size_t width = strida_dtype_size(got.dtype());
  const auto* got_bytes = static_cast<const std::byte*>(got.data());
  const auto* expected_bytes = static_cast<const std::byte*>(expected.data());
  const bool is_small = IsSmall(got.dtype());  // Then the spare bits of a byte do not count.
  size_t wrong = 0;
  size_t first = 0;
  for (size_t i = 0; i < count; ++i) {
    const bool differs = is_small ? ElementAt(got, i) != ElementAt(expected, i)
                                  : std::memcmp(got_bytes + i * width, expected_bytes + i * width, width) != 0;
    if (differs && wrong++ == 0) first = i;
  }
  if (wrong == 0) return {true, "equal"};
  return {false, Format("{} of {} values differ; {}", wrong, count, Difference(got, expected, first))};
}

Verdict CompareFloats(const TensorView& got, const TensorView& expected, double tolerance) {
  const size_t count = got.count();
  double magnitude = 0;
  double error = 0;
  size_t worst = 0;
  size_t finite = 0;
  for (size_t i = 0; i < count; ++i) {
    const double a = ElementAt(got, i);
    const double b = ElementAt(expected, i);
    if (!std::isfinite(a) || !std::isfinite(b)) {
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      return {false, Difference(got, expected, i)};
    }
    ++finite;
    magnitude = std::max(magnitude, std::abs(b));
    if (std::abs(a - b) > error) {
      error = std::abs(a - b);
      worst = i;
    }
  }
  if (count > 0 && finite == 0) return {true, "equal, but no value is finite", true};
  const std::string detail = Format("largest error {:.3g}, allowed {:.3g}", error, tolerance * magnitude);
  const double share = error == 0 ? 0 : error / magnitude;
  if (error <= tolerance * magnitude) return {.agrees = true, .detail = detail, .error = share};
  return {.detail = Format("{}; {}", detail, Difference(got, expected, worst)), .error = share};
}

Verdict CompareTensors(const TensorView& got, const TensorView& expected, double tolerance) {
  if (got.dtype() != expected.dtype() || !std::ranges::equal(got.shape(), expected.shape())) {
    return {false, Format("got {} but expected {}", Describe(got), Describe(expected))};
  }
  Verdict verdict = IsFloat(got.dtype()) ? CompareFloats(got, expected, tolerance) : CompareIntegers(got, expected);
  verdict.detail = Format("{}, {}", Describe(got), verdict.detail);
  return verdict;
}

Verdict Compare(const Value& got, std::span<const Array> expected, double tolerance) {
  if (got.is_absent()) return {false, "it is absent, but a value is expected"};
  const std::string length = Counted(static_cast<int64_t>(got.size()), "tensor");
  if (got.size() != expected.size()) return {false, Format("got {} but expected {}", length, expected.size())};
  if (!got.is_sequence()) return CompareTensors(got.tensor(), expected[0].view(), tolerance);
  Verdict whole = {.agrees = true, .detail = Format("a sequence of {}", length), .is_vacuous = !expected.empty()};
  for (size_t i = 0; i < expected.size(); ++i) {
    const Verdict verdict = CompareTensors(got.tensor(i), expected[i].view(), tolerance);
    if (whole.agrees && !verdict.agrees) whole.detail = Format("element {}: {}", i, verdict.detail);
    whole.agrees &= verdict.agrees;
    whole.is_vacuous &= verdict.is_vacuous;
    whole.error = std::max(whole.error, verdict.error);
  }
  if (whole.is_vacuous) whole.detail += ", equal, but no value is finite";
  return whole;
}

}  // namespace

double ToleranceFor(std::optional<double> asked, const std::string& stats_json) {
  return asked.value_or(DefaultTolerance(Text(Json::parse(stats_json), "precision")));
}

void CaseValues::Add(const std::string& name, const Value& value) {
  if (value.is_absent()) {
    absent.insert(name);
    return;
  }
  std::vector<Array>& arrays = present[name];
  for (size_t i = 0; i < value.size(); ++i) {
    const TensorView tensor = value.tensor(i);
    const auto* bytes = static_cast<const std::byte*>(tensor.data());
    arrays.push_back(
        {tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}, {bytes, bytes + tensor.size_bytes()}});
  }
}

Verdict CheckOutput(const Value& got, const std::string& name, const CaseValues& expected, double tolerance) {
  if (expected.absent.contains(name)) return {got.is_absent(), got.is_absent() ? "absent" : "it should be absent"};
  if (expected.present.contains(name)) return Compare(got, expected.present.at(name), tolerance);
  return {false, "the case has no expected value for this output"};
}

}  // namespace strida::cli
