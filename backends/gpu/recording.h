#pragma once

#include <memory>
#include <vector>

#include "gpu/stream.h"

namespace strida::gpu {

// A script in the driver's own lists, cut into submissions that are short enough for a watchdog.
class Recording {
 public:
  explicit Recording(Stream& stream) : stream_(stream) {}
  ~Recording() { static_cast<void>(Await()); }

  bool empty() const { return parts_.empty(); }
  bool IsBusy() const { return !empty() && stream_.IsBusy(*lists_[parts_.size() - 1]); }
  // Whether it has the script's commands. The tables may differ.
  bool Has(const Script& script, bool timed) const;

  Status Record(const Script& script, bool timed);
  // Runs the commands with this script's table. Its checks give the error of the first index that is out of range.
  Status Replay(const Script& script, std::span<const Step> steps);
  // Waits for a timed replay, and adds to the time of each step.
  Status AddSeconds(const Script& script, std::span<double> seconds);

 private:
  Status Await();
  Status CheckIndices(const Script& script, std::span<const Step> steps);

  Stream& stream_;
  std::shared_ptr<Buffer> table_;
  std::vector<std::unique_ptr<CommandList>> lists_;
  std::vector<size_t> parts_;  // How many commands each list has.

  std::vector<Command> commands_;
  std::vector<uint32_t> table_words_;
  bool has_table_words_ = false;  // Whether the device is known to have them, with no fault written in.
  bool timed_ = false;
  int64_t generation_ = 0;  // Of the device's buffers, when the lists were last known to be good.

  std::vector<uint32_t> faults_;
  std::vector<double> seconds_;
};

}  // namespace strida::gpu
