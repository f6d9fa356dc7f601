#pragma once

#include "strida/strida.h"

namespace strida {

// While it lives, Ctrl-C cancels a session's run, and then reaches Python as usual. Python itself only notes a signal
// and handles it between bytecodes, which never come during an endless loop. Only the main thread may make one.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(strida_session* session);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt();

  // Whether the latest one saw the signal.
  static bool interrupted();

 private:
  // A custom operator may run another session, whose turn then ends before this one's.
  strida_session* outer_;
  bool outer_interrupted_;
};

}  // namespace strida
