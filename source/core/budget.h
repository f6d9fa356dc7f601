// How much memory a session or an import may hold. Allocations deep inside it find the budget through their thread.
#pragma once

#include <cstdint>
#include <memory>

#include "core/status.h"

namespace strida {

struct Budget;

// 0 is all of the machine's memory and swap.
std::shared_ptr<Budget> MakeBudget(uint64_t limit_bytes);

// While it lives, what this thread allocates counts against the budget, or against none if that is null.
class BudgetScope {
 public:
  explicit BudgetScope(std::shared_ptr<Budget> budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

  static std::shared_ptr<Budget> Current();

 private:
  friend Status CheckBudget(uint64_t more_bytes);

  std::shared_ptr<Budget> budget_;
  const BudgetScope* outer_;
};

// Whether this thread's budget has room for so much more.
Status CheckBudget(uint64_t more_bytes);

// Bytes that count against a budget until it goes, on any thread.
class Charge {
 public:
  Charge() = default;
  Charge(Charge&& other) noexcept { *this = std::move(other); }
  Charge& operator=(Charge&& other) noexcept;
  ~Charge();

  // Counts more, if there is room.
  Status Take(uint64_t bytes);
  // The same for a GPU's memory, which only a limit of the caller's covers.
  Status TakeOnDevice(uint64_t bytes);
  // Counts more even if there is no room, for code that cannot fail. Later requests are then refused.
  void Overdraw(uint64_t bytes);

 private:
  std::shared_ptr<Budget> budget_;
  uint64_t bytes_ = 0;
};

}  // namespace strida
