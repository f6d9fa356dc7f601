#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "plan/passes.h"

namespace strida {
namespace {

// An arena within a 32nd of the least will do. Each try at a smaller one may look at every pair of tenants.
constexpr size_t kSlackDivisor = 32;
constexpr size_t kMaxTries = 32;
constexpr size_t kMaxPairsTried = size_t{1} << 24;

// A temporary and the tasks between which it is alive. Joins run before task 0, and a chain counts as one task.
struct Tenant {
  Storage* storage;
  size_t size_bytes = 0;
  int first = INT_MAX;
  int last = -1;

  size_t begin() const { return storage->offset_bytes; }
  size_t end() const { return begin() + size_bytes; }
};

std::vector<Tenant> FindTenants(Schedule& schedule, size_t alignment, bool reuse) {
  std::vector<Tenant> tenants;
  tenants.reserve(schedule.storages.size());
  for (Storage& storage : schedule.storages) tenants.push_back({&storage, AlignUp(storage.size_bytes(), alignment)});
  const auto touch = [&](const std::vector<Place>& places, int time) {
    for (const Place& place : places) {
      Tenant& tenant = tenants[place.storage];
      tenant.first = std::min(tenant.first, time);
      tenant.last = reuse ? time : INT_MAX;
    }
  };
  for (const Task& join : schedule.joins) touch(join.outputs, 0);
  int time = 0;
  for (const Task& task : schedule.tasks) {
    touch(task.inputs, time);
    touch(task.outputs, time);
    if (!task.piped) ++time;
  }
  std::erase_if(tenants, [](const Tenant& tenant) { return tenant.storage->kind != Storage::kTemporary; });
  return tenants;
}

// The lowest offset that is free for the tenant's whole life. `housed` is sorted by offset.
size_t FirstFit(const Tenant& tenant, const std::vector<Tenant>& housed) {
  size_t offset = 0;
  for (const Tenant& other : housed) {
    if (other.begin() >= offset + tenant.size_bytes) break;
    if (other.first <= tenant.last && tenant.first <= other.last) offset = std::max(offset, other.end());
  }
  return offset;
}

// Gives each tenant its arena and offset, in order. Returns the sizes of the arenas.
std::vector<size_t> House(std::span<const Tenant> tenants, size_t max_bytes) {
  std::vector<std::vector<Tenant>> arenas;
  std::vector<size_t> sizes;
  for (const Tenant& tenant : tenants) {
    Storage& storage = *tenant.storage;
    for (storage.arena = 0;; ++storage.arena) {
      if (storage.arena == std::ssize(arenas)) arenas.emplace_back();
      storage.offset_bytes = FirstFit(tenant, arenas[storage.arena]);
      if (tenant.end() <= max_bytes) break;
    }
    std::vector<Tenant>& housed = arenas[storage.arena];
    const auto before = [](const Tenant& a, const Tenant& b) { return a.begin() < b.begin(); };
    housed.insert(std::upper_bound(housed.begin(), housed.end(), tenant, before), tenant);
    sizes.resize(arenas.size());
    sizes[storage.arena] = std::max(sizes[storage.arena], tenant.end());
  }
  return sizes;
}

// The free ranges of the arenas at one time.
class Holes {
 public:
  explicit Holes(size_t max_bytes) : max_bytes_(max_bytes) {}

  // The smallest that fits, or else the top of the last arena.
  void Fill(const Tenant& tenant) {
    auto hole = by_size_.lower_bound({tenant.size_bytes, {}});
    if (hole == by_size_.end()) {
      if (sizes_.empty() || sizes_.back() + tenant.size_bytes > max_bytes_) sizes_.push_back(0);
      Open({static_cast<int>(sizes_.size()) - 1, sizes_.back()}, tenant.size_bytes);
      sizes_.back() += tenant.size_bytes;
      hole = by_size_.lower_bound({tenant.size_bytes, {}});
    }
    const Address start = hole->second;
    const size_t rest = Close(by_address_.find(start)) - tenant.size_bytes;
    std::tie(tenant.storage->arena, tenant.storage->offset_bytes) = start;
    if (rest > 0) Open({start.first, tenant.end()}, rest);
  }
  void Vacate(const Tenant& tenant) { Open({tenant.storage->arena, tenant.begin()}, tenant.size_bytes); }

  const std::vector<size_t>& sizes() const { return sizes_; }

 private:
  using Address = std::pair<int, size_t>;  // An arena and an offset.

  // It joins its neighbours.
  void Open(Address start, size_t size) {
    if (const auto next = by_address_.find({start.first, start.second + size}); next != by_address_.end())
      size += Close(next);
    if (auto last = by_address_.lower_bound(start); last != by_address_.begin()) {
      const Address before = (--last)->first;
      if (Address(before.first, before.second + last->second) == start) {
        size += Close(last);
        start = before;
      }
    }
    by_address_.emplace(start, size);
    by_size_.emplace(size, start);
  }
  size_t Close(std::map<Address, size_t>::iterator hole) {
    const size_t size = hole->second;
    by_size_.erase({size, hole->first});
    by_address_.erase(hole);
    return size;
  }

  size_t max_bytes_;
  std::vector<size_t> sizes_;
  std::map<Address, size_t> by_address_;
  std::set<std::pair<size_t, Address>> by_size_;
};

// For more tenants than can be compared in pairs: each takes its place when its time comes, as malloc would give it.
std::vector<size_t> HouseInTurn(std::vector<Tenant> tenants, size_t max_bytes) {
  std::stable_sort(tenants.begin(), tenants.end(), [](const Tenant& a, const Tenant& b) { return a.first < b.first; });
  Holes holes(max_bytes);
  std::multimap<int, const Tenant*> leaving;
  for (const Tenant& tenant : tenants) {
    for (auto gone = leaving.begin(); gone != leaving.end() && gone->first < tenant.first; gone = leaving.erase(gone)) {
      holes.Vacate(*gone->second);
    }
    holes.Fill(tenant);
    leaving.emplace(tenant.last, &tenant);
  }
  return holes.sizes();
}

// The most that is alive at once, which no placement can beat.
size_t LeastBytes(std::span<const Tenant> tenants) {
  std::vector<std::pair<int64_t, int64_t>> changes;  // At equal times, those that leave come first.
  for (const Tenant& tenant : tenants) {
    const auto size = static_cast<int64_t>(tenant.size_bytes);
    changes.emplace_back(tenant.first, size);
    changes.emplace_back(int64_t{tenant.last} + 1, -size);
  }
  std::sort(changes.begin(), changes.end());
  int64_t alive = 0;
  int64_t most = 0;
  for (const auto& change : changes) most = std::max(most, alive += change.second);
  return most;
}

// While the one arena is much larger than it need be, lets the tenant at its top choose first. Keeps the best order.
std::vector<size_t> Tighten(std::vector<Tenant> tenants, std::vector<size_t> sizes, size_t max_bytes) {
  const size_t least = LeastBytes(tenants);
  const size_t tries = std::min(kMaxTries, kMaxPairsTried / tenants.size() / tenants.size());
  std::vector<Tenant> best;
  for (size_t i = 0; i < tries && sizes[0] > least + least / kSlackDivisor; ++i) {
    if (best.empty()) best = tenants;
    const auto lower = [](const Tenant& a, const Tenant& b) { return a.end() < b.end(); };
    const auto top = std::max_element(tenants.begin(), tenants.end(), lower);
    std::rotate(tenants.begin(), top, top + 1);
    const std::vector<size_t> tried = House(tenants, max_bytes);
    if (tried.size() > 1 || tried[0] >= sizes[0]) continue;
    sizes = tried;
    best = tenants;
  }
  return best.empty() ? sizes : House(best, max_bytes);
}

}  // namespace

Status PlanArenas(Schedule& schedule, const BackendLimits& limits, bool reuse) {
  std::vector<Tenant> tenants = FindTenants(schedule, limits.alignment_bytes, reuse);
  // The large ones go first, and the small ones fill the gaps.
  std::stable_sort(tenants.begin(), tenants.end(),
                   [](const Tenant& a, const Tenant& b) { return a.size_bytes > b.size_bytes; });
  if (!tenants.empty() && tenants[0].size_bytes > limits.max_buffer_bytes) {
    return OutOfMemory("{} exceeds the backend's largest buffer of {} bytes; use smaller inputs or another backend",
                       tenants[0].storage->value, limits.max_buffer_bytes);
  }
  double total_bytes = 0;
  for (const Tenant& tenant : tenants) total_bytes += static_cast<double>(tenant.size_bytes);
  // No offset can overflow then.
  if (total_bytes > 0x1p60) return OutOfMemory("the temporaries take more than 2^60 bytes; use smaller inputs");
  if (!tenants.empty() && tenants.size() > kMaxPairsTried / tenants.size()) {
    schedule.arena_bytes = HouseInTurn(std::move(tenants), limits.max_buffer_bytes);
    return {};
  }
  schedule.arena_bytes = House(tenants, limits.max_buffer_bytes);
  if (schedule.arena_bytes.size() == 1) {
    schedule.arena_bytes = Tighten(std::move(tenants), schedule.arena_bytes, limits.max_buffer_bytes);
  }
  return {};
}

}  // namespace strida
