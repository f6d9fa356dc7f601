#include "lazy/device.h"

#include "core/json_writer.h"

namespace strida::lazy {
namespace {

constexpr int64_t kMaxPending = 4096;
// Fewer may be a single expression, which should stay whole however large its inputs are.
constexpr int64_t kMinBacklog = 16;
constexpr size_t kMinBacklogBytes = size_t{128} << 20;

}  // namespace

// It is never destroyed, so that tensors can be freed while the process exits.
std::recursive_mutex& Mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

int& OpenTraces() {
  static int count = 0;
  return count;
}

void Device::DropPlans() {
  plans_.Clear();
  eager_.DropPlans();
}

void Device::List(Node& node) {
  node.older = std::exchange(newest_, &node);
  if (node.older != nullptr) node.older->newer = &node;
  ++pending_;
}

void Device::Unlist(Node& node) {
  if (node.newer == nullptr && newest_ != &node) return;
  (node.newer != nullptr ? node.newer->older : newest_) = node.older;
  if (node.older != nullptr) node.older->newer = node.newer;
  node.older = node.newer = nullptr;
  --pending_;
}

bool Device::IsBacklogged() {
  const size_t bytes = memory().pool_bytes();
  settled_bytes_ = std::min(settled_bytes_, bytes);
  const bool grown = pending_ >= kMinBacklog && bytes > std::max(kMinBacklogBytes, 2 * settled_bytes_);
  if (grown) settled_bytes_ = bytes;
  return grown || pending_ > kMaxPending;
}

std::string Device::StatsJson() {
  const Counters& counters = eager_.counters();
  const DeviceCounters transfers = eager_.engine().backend.counters();
  JsonWriter json;
  json.BeginObject();
  json.Number("bytes_copied", counters.bytes_copied - counters.bytes_filled);
  json.Number("dispatches", counters.dispatches);
  json.Number("plans_built", counters.plans_built);
  json.Number("pending_operators", pending_);
  json.Number("pool_bytes", memory().pool_bytes());
  json.Number("arena_bytes", memory().arena_bytes());
  json.Number("bytes_uploaded", transfers.bytes_uploaded);
  json.Number("bytes_downloaded", transfers.bytes_downloaded);
  json.BeginArray("fallback_ops");
  for (const std::string& op : plans_.fallbacks()) json.String({}, op);
  json.EndArray();
  json.EndObject();
  return json.text();
}

}  // namespace strida::lazy
