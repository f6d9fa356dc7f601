#pragma once

#include <mutex>
#include <string>

#include "lazy/plan_cache.h"
#include "runtime/eager.h"

namespace strida::lazy {

// Hold it for all of this module but views, and to drop anything but a Tensor, which takes it by itself.
std::recursive_mutex& Mutex();
// How many traces are open, on all threads.
int& OpenTraces();

// A backend with the memory, the plans and the pending work of its tensors. It must outlive them.
class Device {
 public:
  Device(std::string name, SessionOptions options)
      : name_(std::move(name)),
        is_host_(options.backend->limits().host_memory),
        eager_(std::move(options)),
        plans_(eager_.engine()) {}

  const std::string& name() const { return name_; }
  bool is_host() const { return is_host_; }
  Eager& eager() { return eager_; }
  Memory& memory() { return eager_.engine().memory; }
  PlanCache& plans() { return plans_; }
  // Forgets all that the backend has prepared.
  void DropPlans();
  std::string StatsJson();

  // The pending nodes outside traces.
  void List(Node& node);
  void Unlist(Node& node);
  Node* newest() const { return newest_; }

  // Whether there are so many pending nodes, or they may be holding on to so much memory, that all should run.
  bool IsBacklogged();

 private:
  std::string name_;
  bool is_host_;
  Eager eager_;
  PlanCache plans_;
  Node* newest_ = nullptr;
  int64_t pending_ = 0;
  size_t settled_bytes_ = 0;  // The least that the pool has held since the last backlog.
};

}  // namespace strida::lazy
