#include "gpu/script.h"

#include <cstring>

namespace strida::gpu {

void Script::Clear() {
  table.clear();
  commands.clear();
  costs.clear();
  checks.clear();
  links.clear();
}

size_t Script::Align() {
  table.resize(AlignUp(table.size(), kParamsAlignment / sizeof(uint32_t)));
  return table.size();
}

void Script::Write(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const size_t first = table.size();
  table.resize(first + bytes.size() / sizeof(uint32_t));
  std::memcpy(&table[first], bytes.data(), bytes.size());
}

void Script::Add(const Command& command, Cost cost) {
  // If memory runs out, a spare cost does no harm, but Append must not leave a command that it has not moved.
  costs.push_back(cost);
  commands.push_back(command);
}

void Script::Append(const Script& other) {
  const size_t first = Align();
  table.insert(table.end(), other.table.begin(), other.table.end());
  for (const size_t link : other.links) table[first + link] += first / 4;
  for (size_t i = 0; i < other.commands.size(); ++i) {
    Add(other.commands[i], other.costs[i]);
    if (auto* dispatch = std::get_if<Dispatch>(&commands.back())) dispatch->params_offset += first * sizeof(uint32_t);
  }
}

int64_t Script::work() const {
  int64_t total = 0;
  for (const Cost& cost : costs) total += cost.work;
  return total;
}

}  // namespace strida::gpu
