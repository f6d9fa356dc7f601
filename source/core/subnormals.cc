#include "core/subnormals.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace strida {
namespace {

#if defined(__x86_64__)
constexpr unsigned kFlushBits = 0x8040;  // For results, and for operands.
bool GetMode() { return (_mm_getcsr() & kFlushBits) != 0; }
void SetMode(bool flush) { _mm_setcsr((_mm_getcsr() & ~kFlushBits) | (flush ? kFlushBits : 0)); }
#else
bool GetMode() { return false; }
void SetMode(bool /*flush*/) {}
#endif

}  // namespace

SubnormalMode::SubnormalMode(bool flush) : flush_(flush), flushed_before_(GetMode()) {
  if (flush_ != flushed_before_) SetMode(flush_);
}

SubnormalMode::~SubnormalMode() {
  if (flush_ != flushed_before_) SetMode(flushed_before_);
}

bool SubnormalMode::Flushes() { return GetMode(); }

}  // namespace strida
