#include <algorithm>
#include <climits>

#include "plan/passes.h"

namespace strida {
namespace {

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

}  // namespace

Status PlanArenas(Schedule& schedule, const BackendLimits& limits, bool reuse) {
  std::vector<Tenant> tenants = FindTenants(schedule, limits.alignment_bytes, reuse);
  // The large ones go first, and the small ones fill the gaps.
  std::stable_sort(tenants.begin(), tenants.end(),
                   [](const Tenant& a, const Tenant& b) { return a.size_bytes > b.size_bytes; });

  std::vector<std::vector<Tenant>> arenas;
  for (const Tenant& tenant : tenants) {
    Storage& storage = *tenant.storage;
    if (tenant.size_bytes > limits.max_buffer_bytes) {
      return OutOfMemory("{} exceeds the backend's largest buffer of {} bytes; use smaller inputs or another backend",
                         storage.value, limits.max_buffer_bytes);
    }
    for (storage.arena = 0;; ++storage.arena) {
      if (storage.arena == std::ssize(arenas)) arenas.emplace_back();
      storage.offset_bytes = FirstFit(tenant, arenas[storage.arena]);
      if (tenant.end() <= limits.max_buffer_bytes) break;
    }
    std::vector<Tenant>& housed = arenas[storage.arena];
    const auto before = [](const Tenant& a, const Tenant& b) { return a.begin() < b.begin(); };
    housed.insert(std::upper_bound(housed.begin(), housed.end(), tenant, before), tenant);
    schedule.arena_bytes.resize(arenas.size());
    schedule.arena_bytes[storage.arena] = std::max(schedule.arena_bytes[storage.arena], tenant.end());
  }
  return {};
}

}  // namespace strida
