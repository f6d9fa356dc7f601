#pragma once

namespace strida {

// Many x86 cores take a hundred times as long over a subnormal number, and weight decay fills the dead channels of a
// network with those. While this lives, its thread counts them as zero if `flush`. Other processors need no such help.
class SubnormalMode {
 public:
  explicit SubnormalMode(bool flush);
  SubnormalMode(const SubnormalMode&) = delete;
  SubnormalMode& operator=(const SubnormalMode&) = delete;
  ~SubnormalMode();

  // Of the calling thread.
  static bool Flushes();

 private:
  unsigned added_bits_;  // The application's own stay as they are.
};

}  // namespace strida
