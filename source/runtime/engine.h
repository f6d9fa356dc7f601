#pragma once

#include "runtime/array.h"
#include "runtime/constant_cache.h"
#include "runtime/copier.h"
#include "runtime/interrupt.h"
#include "runtime/memory.h"
#include "runtime/session.h"

namespace strida {

// What all the plans of a session share.
struct Engine {
  explicit Engine(SessionOptions session_options)
      : options(std::move(session_options)), backend(*options.backend), memory(backend), copier(backend, counters) {}

  SessionOptions options;
  Backend& backend;
  Counters counters;  // Of the current run.
  Memory memory;
  ArrayPool arrays;
  Copier copier;
  ConstantCache constants;
  Interrupt interrupt;
  bool profiling = false;
  int64_t run_number = 0;
};

}  // namespace strida
