#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace strida {

class Symbols;

// The varying part of an extent: a sum of multiples of symbols, measured from where they stood at lowering.
struct LinearForm {
  struct Term {
    int symbol;
    int64_t factor;
    // NOLINTNEXTLINE(modernize-use-nullptr): it flags the 0 that the compiler compares an ordering with.
    friend auto operator<=>(const Term&, const Term&) = default;
  };

  Symbols* symbols;
  std::vector<Term> terms;
  // The guard: the plan holds while Shift() stays in this range.
  int64_t min_shift = INT64_MIN;
  int64_t max_shift = INT64_MAX;

  int64_t Shift() const;
};

// A size or an offset: a constant, or affine in run-time values such as a loop index or a growing length.
//
// Use it as an integer. Whatever the code learns about a varying extent (a comparison, a quotient, Pin) is recorded
// as a guard, and the plan is reused for all values that pass its guards. So compare where you can and pin where you
// must. Arithmetic saturates, which turns overflow into a shape that is refused as too large.
class Extent {
 public:
  constexpr Extent(int64_t value = 0) : value_(value) {}

  bool varies() const { return form_ != nullptr; }
  // The plain number. The plan then holds for this value only.
  int64_t Pin() const {
    if (varies()) form_->min_shift = form_->max_shift = 0;
    return value_;
  }
  // A constant upper bound with room to grow, for strides and memory.
  int64_t Capacity() const { return varies() ? RoomToGrow() : value_; }
  // The value in this run, with no guard: for messages, heuristics and running the plan.
  int64_t Now() const { return varies() ? value_ + form_->Shift() : value_; }
  // Whether both are equal for all values of the symbols. It records no guard.
  bool Identical(Extent other) const { return value_ == other.value_ && form_ == other.form_; }
  // Whether it is a multiple of a positive number for all values of the symbols. It records no guard.
  bool AlwaysDivisibleBy(int64_t divisor) const;

  // Most extents are constants, and lowering does this arithmetic by the million.
  friend Extent operator+(Extent a, Extent b) {
    int64_t sum = 0;
    return a.varies() || b.varies() || __builtin_add_overflow(a.value_, b.value_, &sum) ? Add(a, b) : sum;
  }
  friend Extent operator-(Extent a, Extent b) {
    int64_t rest = 0;
    return a.varies() || b.varies() || __builtin_sub_overflow(a.value_, b.value_, &rest) ? Subtract(a, b) : rest;
  }
  friend Extent operator*(Extent a, Extent b) {
    int64_t product = 0;
    return a.varies() || b.varies() || __builtin_mul_overflow(a.value_, b.value_, &product) ? Multiply(a, b) : product;
  }
  // These round toward minus infinity. The divisor must not be zero.
  friend Extent operator/(Extent a, Extent b);
  friend Extent operator%(Extent a, Extent b) { return a - a / b * b; }
  Extent operator-() const { return 0 - *this; }
  Extent& operator+=(Extent other) { return *this = *this + other; }
  Extent& operator-=(Extent other) { return *this = *this - other; }
  Extent& operator*=(Extent other) { return *this = *this * other; }

  friend bool operator<=(Extent a, Extent b) { return a.varies() || b.varies() ? AtMost(a, b) : a.value_ <= b.value_; }
  friend bool operator>=(Extent a, Extent b) { return b <= a; }
  friend bool operator<(Extent a, Extent b) { return !(b <= a); }
  friend bool operator>(Extent a, Extent b) { return !(a <= b); }
  friend bool operator==(Extent a, Extent b) { return a.value_ < b.value_ ? b <= a : a <= b && b <= a; }

 private:
  friend class Symbols;
  Extent(int64_t value, LinearForm* form) : value_(value), form_(form) {}
  int64_t RoomToGrow() const;
  static Extent Add(Extent a, Extent b);
  static Extent Subtract(Extent a, Extent b);
  static Extent Multiply(Extent a, Extent b);
  static bool AtMost(Extent a, Extent b);
  static Extent Combine(int64_t value, Extent a, int64_t a_factor, Extent b, int64_t b_factor);

  int64_t value_;  // At lowering.
  LinearForm* form_ = nullptr;
};

inline Extent Min(Extent a, Extent b) { return a <= b ? a : b; }
inline Extent Max(Extent a, Extent b) { return a >= b ? a : b; }
inline Extent CeilDiv(Extent a, Extent b) { return -(-a / b); }
inline std::string ToString(Extent extent) { return std::to_string(extent.Now()); }

// The run-time values of one plan, and the guards on them. It must outlive its extents.
class Symbols {
 public:
  static constexpr int64_t kMinCapacity = 16;

  Symbols() = default;
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  // Larger values cannot be symbols, so that no form overflows.
  static bool Fits(int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }

  // Adds symbol number size(), whose value must fit. Sizes that follow it get room for at least `min_capacity`.
  Extent Add(std::string name, int64_t value, int64_t min_capacity = kMinCapacity);
  int size() const { return static_cast<int>(symbols_.size()); }

  // For a later run: set every symbol, then ask whether the guards hold.
  void Set(int symbol, int64_t value) { symbols_[symbol].shift = value - symbols_[symbol].first; }
  bool GuardsHold() const;

  // Such as "0 <= i <= 9".
  std::vector<std::string> DescribeGuards() const;

 private:
  friend class Extent;
  friend Extent operator/(Extent a, Extent b);
  friend struct LinearForm;
  struct Symbol {
    std::string name;
    int64_t first;
    int64_t shift;
    int64_t min_capacity;
  };
  LinearForm* Intern(std::vector<LinearForm::Term> terms);

  std::vector<Symbol> symbols_;
  std::map<std::vector<LinearForm::Term>, LinearForm> forms_;
};

inline int64_t LinearForm::Shift() const {
  int64_t shift = 0;
  for (const Term& term : terms) shift += term.factor * symbols->symbols_[term.symbol].shift;
  return shift;
}

}  // namespace strida
