#include "region/extent.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/format.h"

namespace strida {
namespace {

// With 32-bit symbols, these limits keep a form and its sum with a varying value within 63 bits.
constexpr int64_t kMaxFactor = int64_t{1} << 27;
constexpr int64_t kMaxVaryingValue = int64_t{1} << 56;
constexpr size_t kMaxTerms = 8;

int64_t Saturated(bool negative) { return negative ? INT64_MIN : INT64_MAX; }

int64_t Sum(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_add_overflow(a, b, &result) ? Saturated(a < 0) : result;
}

int64_t Difference(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_sub_overflow(a, b, &result) ? Saturated(a < 0) : result;
}

int64_t Product(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? Saturated((a < 0) != (b < 0)) : result;
}

int64_t FloorQuotient(int64_t a, int64_t b) {
  if (b == -1) return Difference(0, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

bool Within(int64_t value, int64_t limit) { return value >= -limit && value <= limit; }

}  // namespace

int64_t Extent::RoomToGrow() const {
  int64_t least = value_ + 1;
  for (const LinearForm::Term& term : form_->terms)
    least = std::max(least, form_->symbols->symbols_[term.symbol].min_capacity);
  const auto capacity = static_cast<int64_t>(std::bit_ceil<uint64_t>(least));
  form_->max_shift = std::min(form_->max_shift, capacity - value_);
  return capacity;
}

bool Extent::AlwaysDivisibleBy(int64_t divisor) const {
  const auto divisible = [&](const LinearForm::Term& term) { return term.factor % divisor == 0; };
  return value_ % divisor == 0 && (!varies() || std::all_of(form_->terms.begin(), form_->terms.end(), divisible));
}

// `value` with the varying part of a * a_factor + b * b_factor. What would be too large to vary is pinned.
Extent Extent::Combine(int64_t value, Extent a, int64_t a_factor, Extent b, int64_t b_factor) {
  if (!a.varies() && !b.varies()) return value;
  std::map<int, int64_t> factors;
  for (const auto& [extent, factor] : {std::pair(a, a_factor), std::pair(b, b_factor)}) {
    if (!extent.varies()) continue;
    for (const LinearForm::Term& term : extent.form_->terms) {
      factors[term.symbol] = Sum(factors[term.symbol], Product(term.factor, factor));
    }
  }
  std::vector<LinearForm::Term> terms;
  bool fits = Within(value, kMaxVaryingValue);
  for (const auto& [symbol, factor] : factors) {
    if (factor != 0) terms.push_back({symbol, factor});
    fits = fits && Within(factor, kMaxFactor) && terms.size() <= kMaxTerms;
  }
  if (fits) return {value, (a.varies() ? a : b).form_->symbols->Intern(std::move(terms))};
  a.Pin();
  b.Pin();
  return value;
}

Extent Extent::Add(Extent a, Extent b) { return Combine(Sum(a.value_, b.value_), a, 1, b, 1); }

Extent Extent::Subtract(Extent a, Extent b) { return Combine(Difference(a.value_, b.value_), a, 1, b, -1); }

Extent Extent::Multiply(Extent a, Extent b) {
  if (!a.varies()) std::swap(a, b);
  const int64_t factor = b.Pin();
  return Combine(Product(a.value_, factor), a, factor, 0, 0);
}

Extent operator/(Extent a, Extent b) {
  if (a.varies() && b.varies() && b.value_ != 0) {
    const int64_t ratio = a.value_ / b.value_;
    if (a.Identical(b * ratio) && b != 0) return ratio;
  }
  const int64_t divisor = b.Pin();
  const int64_t quotient = FloorQuotient(a.value_, divisor);
  if (!a.varies()) return quotient;
  if (!Within(divisor, kMaxVaryingValue)) return FloorQuotient(a.Pin(), divisor);
  if (divisor < 0) return -a / -divisor;

  // The multiples of the divisor stay affine. The rest is guarded to leave the quotient as it is.
  std::vector<LinearForm::Term> terms;
  for (const LinearForm::Term& term : a.form_->terms) {
    if (term.factor / divisor != 0) terms.push_back({term.symbol, term.factor / divisor});
  }
  const Extent result(quotient, a.form_->symbols->Intern(std::move(terms)));
  const Extent rest = a - result * divisor;
  Extent::AtMost(0, rest);
  Extent::AtMost(rest, divisor - 1);
  return result;
}

bool Extent::AtMost(Extent a, Extent b) {
  const bool holds = a.value_ <= b.value_;
  LinearForm* form = Combine(0, a, 1, b, -1).form_;
  if (form == nullptr) return holds;
  const int64_t slack = Difference(b.value_, a.value_);
  if (holds) {
    form->max_shift = std::min(form->max_shift, slack);
  } else {
    form->min_shift = std::max(form->min_shift, slack + 1);
  }
  return holds;
}

Extent Symbols::Add(std::string name, int64_t value, int64_t min_capacity) {
  symbols_.push_back({.name = std::move(name), .first = value, .shift = 0, .min_capacity = min_capacity});
  return {value, Intern({{size() - 1, 1}})};
}

LinearForm* Symbols::Intern(std::vector<LinearForm::Term> terms) {
  if (terms.empty()) return nullptr;
  LinearForm form{.symbols = this, .terms = terms};
  return &forms_.try_emplace(std::move(terms), std::move(form)).first->second;
}

bool Symbols::GuardsHold() const {
  return std::all_of(forms_.begin(), forms_.end(), [](const auto& entry) {
    const LinearForm& form = entry.second;
    const int64_t shift = form.Shift();
    return shift >= form.min_shift && shift <= form.max_shift;
  });
}

std::vector<std::string> Symbols::DescribeGuards() const {
  std::vector<std::string> guards;
  for (const auto& [terms, form] : forms_) {
    if (form.min_shift == INT64_MIN && form.max_shift == INT64_MAX) continue;
    // It reads better with a first term that is positive.
    const int64_t sign = terms[0].factor < 0 ? -1 : 1;
    std::string text;
    int64_t first = 0;
    for (const LinearForm::Term& term : terms) {
      const Symbol& symbol = symbols_[term.symbol];
      if (!text.empty()) text += sign * term.factor < 0 ? " - " : " + ";
      text += std::abs(term.factor) == 1 ? symbol.name : Format("{} * {}", std::abs(term.factor), symbol.name);
      first += term.factor * symbol.first;
    }
    const auto bound = [&](int64_t shift) {
      return shift == INT64_MIN || shift == INT64_MAX ? std::string() : Format("{}", Product(sign, Sum(first, shift)));
    };
    const std::string low = bound(sign > 0 ? form.min_shift : form.max_shift);
    const std::string high = bound(sign > 0 ? form.max_shift : form.min_shift);
    text = Format("{}{}{}{}{}", low, low.empty() ? "" : " <= ", text, high.empty() ? "" : " <= ", high);
    guards.push_back(std::move(text));
  }
  return guards;
}

}  // namespace strida
