#include "gpu/recording.h"

#include <algorithm>
#include <utility>

#include "gpu/params.h"

namespace strida::gpu {
namespace {

// The inverse of Report in shaders/indexing.comp. The first word is larger for an earlier position.
int64_t FaultyIndex(std::span<const uint32_t> fault) {
  uint64_t bits = 0;
  for (int i = 0; i < kFaultWords; ++i) bits |= uint64_t{fault[i] & 3} << 2 * i;
  return static_cast<int64_t>(bits);
}

}  // namespace

bool Recording::Has(const Script& script, bool timed) const {
  return !empty() && timed_ == timed && commands_ == script.commands &&
         script.table_bytes() + kParamsBytes <= table_->size() && stream_.buffers().Predate(commands_, generation_);
}

Status Recording::Await() {
  Status status;
  for (const auto& list : lists_) status = stream_.Await(*list);
  return status;
}

Status Recording::Record(const Script& script, bool timed) {
  STRIDA_TRY(Await());
  parts_.clear();
  commands_.clear();
  if (const size_t size = script.table_bytes() + kParamsBytes; !table_ || table_->size() < size) {
    has_table_words_ = false;
    STRIDA_ASSIGN(table_, stream_.Allocate(table_ ? size + size / 2 : size));
  }
  for (size_t first = 0; first < script.commands.size(); first += parts_.back()) {
    size_t count = 1;
    for (int64_t work = script.costs[first].work; first + count < script.commands.size(); ++count) {
      work += script.costs[first + count].work;
      if (work > stream_.submission_work()) break;
    }
    if (parts_.size() == lists_.size()) {
      STRIDA_ASSIGN(std::unique_ptr<CommandList> list, stream_.NewList());
      lists_.push_back(std::move(list));
    }
    STRIDA_TRY(lists_[parts_.size()]->Record(std::span(script.commands).subspan(first, count), table_.get(), timed));
    parts_.push_back(count);
  }
  commands_ = script.commands;
  timed_ = timed;
  generation_ = stream_.buffers().generation();
  return {};
}

Status Recording::Replay(const Script& script, std::span<const Step> steps) {
  generation_ = stream_.buffers().generation();
  if (!std::exchange(has_table_words_, false) || script.table != table_words_) {
    STRIDA_TRY(stream_.Upload(std::as_bytes(std::span(script.table)), {table_.get()}));
    table_words_ = script.table;
  }
  for (size_t i = 0; i < parts_.size(); ++i) STRIDA_TRY(stream_.Submit(*lists_[i]));
  if (!script.checks.empty()) STRIDA_TRY(CheckIndices(script, steps));
  has_table_words_ = true;
  return {};
}

Status Recording::CheckIndices(const Script& script, std::span<const Step> steps) {
  const size_t first = script.checks.front().first_word;
  faults_.resize(script.checks.back().first_word + kFaultWords - first);
  STRIDA_TRY(stream_.Download({table_.get(), first * sizeof(uint32_t)}, std::as_writable_bytes(std::span(faults_))));

  const Script::IndexCheck* found = nullptr;
  uint32_t earliest = 0;
  for (const Script::IndexCheck& check : script.checks) {
    const uint32_t earliness = faults_[check.first_word - first] >> 2;
    if (earliness <= earliest || (found != nullptr && found->step != check.step)) continue;
    found = &check;
    earliest = earliness;
  }
  if (found == nullptr) return {};
  const Status error =
      IndexOutOfRange(FaultyIndex(std::span(faults_).subspan(found->first_word - first)), found->axis, found->size);
  const std::string& label = steps[found->step].label;
  return label.empty() ? error : error.In(label);
}

Status Recording::AddSeconds(const Script& script, std::span<double> seconds) {
  STRIDA_TRY(Await());
  auto cost = script.costs.begin();
  for (size_t i = 0; i < parts_.size(); ++i) {
    seconds_.resize(parts_[i]);
    STRIDA_TRY(lists_[i]->ReadSeconds(seconds_));
    for (const double taken : seconds_) seconds[(cost++)->step] += taken;
  }
  return {};
}

}  // namespace strida::gpu
