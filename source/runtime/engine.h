#pragma once

#include "geometry/custom.h"
#include "runtime/array.h"
#include "runtime/constant_cache.h"
#include "runtime/copier.h"
#include "runtime/interrupt.h"
#include "runtime/memory.h"
#include "runtime/options.h"

namespace strida {

// What all the plans of a session share.
struct Engine {
  explicit Engine(SessionOptions session_options)
      : options(std::move(session_options)), backend(*options.backend), memory(backend), copier(backend, counters) {
    interrupt.SetMaxWork(options.max_work);
  }

  // Moves a tensor that is not empty to a new block, which is row-major for the sizes `room`.
  Status Relocate(RuntimeTensor& tensor, const Dims& room);
  // Waits for the device after some work, even if that failed, so that no error is left for later work. The work's
  // own error comes first.
  Status Finish(const Status& work);

  SessionOptions options;
  Backend& backend;
  Counters counters;  // Of the current run.
  Memory memory;
  ArrayPool arrays;
  Copier copier;
  ConstantCache constants;
  Interrupt interrupt;
  CustomOperators custom_operators;
  bool profiling = false;
  int64_t run_number = 0;
};

}  // namespace strida
