#include "core/budget.h"

#include <unistd.h>
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include <atomic>

namespace strida {

struct Budget {
  uint64_t limit_bytes = 0;
  bool is_the_machines = false;
  std::atomic<uint64_t> used_bytes = 0;
};

namespace {

thread_local const BudgetScope* innermost = nullptr;

uint64_t MachineBytes() {
#ifdef __linux__
  struct sysinfo info {};
  return sysinfo(&info) == 0 ? (uint64_t{info.totalram} + info.totalswap) * info.mem_unit : UINT64_MAX;
#else
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : UINT64_MAX;
#endif
}

}  // namespace

std::shared_ptr<Budget> MakeBudget(uint64_t limit_bytes) {
  auto budget = std::make_shared<Budget>();
  budget->is_the_machines = limit_bytes == 0;
  budget->limit_bytes = limit_bytes == 0 ? MachineBytes() : limit_bytes;
  return budget;
}

BudgetScope::BudgetScope(std::shared_ptr<Budget> budget)
    : budget_(std::move(budget)), outer_(std::exchange(innermost, this)) {}

BudgetScope::~BudgetScope() { innermost = outer_; }

std::shared_ptr<Budget> BudgetScope::Current() { return innermost != nullptr ? innermost->budget_ : nullptr; }

Status CheckBudget(uint64_t more_bytes) {
  if (innermost == nullptr || !innermost->budget_) return {};
  const Budget& budget = *innermost->budget_;
  const uint64_t used = budget.used_bytes.load(std::memory_order_relaxed);
  if (used <= budget.limit_bytes && more_bytes <= budget.limit_bytes - used) return {};
  return OutOfMemory(budget.is_the_machines
                         ? "cannot allocate {} bytes beside the {} in use, as the machine has {}; use smaller inputs"
                         : "cannot allocate {} bytes beside the {} in use, as the memory limit is {}; raise the limit, "
                           "or use a smaller model or inputs",
                     more_bytes, used, budget.limit_bytes);
}

Charge& Charge::operator=(Charge&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Charge::~Charge() {
  if (budget_) budget_->used_bytes.fetch_sub(bytes_, std::memory_order_relaxed);
}

Status Charge::Take(uint64_t bytes) {
  STRIDA_TRY(CheckBudget(bytes));
  Overdraw(bytes);
  return {};
}

Status Charge::TakeOnDevice(uint64_t bytes) {
  const std::shared_ptr<Budget> budget = BudgetScope::Current();
  return budget && !budget->is_the_machines ? Take(bytes) : Status();
}

void Charge::Overdraw(uint64_t bytes) {
  if (!budget_) budget_ = BudgetScope::Current();
  if (!budget_) return;
  budget_->used_bytes.fetch_add(bytes, std::memory_order_relaxed);
  bytes_ += bytes;
}

}  // namespace strida
