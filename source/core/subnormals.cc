#include "core/subnormals.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace strida {
namespace {

#if defined(__x86_64__)
constexpr unsigned kFlushBits = 0x8040;  // For results, and for operands.
unsigned GetControl() { return _mm_getcsr(); }
void SetControl(unsigned bits) { _mm_setcsr(bits); }
#else
constexpr unsigned kFlushBits = 0;
unsigned GetControl() { return 0; }
void SetControl(unsigned /*bits*/) {}
#endif

}  // namespace

SubnormalMode::SubnormalMode(bool flush) : added_bits_(flush ? kFlushBits & ~GetControl() : 0) {
  if (added_bits_ != 0) SetControl(GetControl() | added_bits_);
}

SubnormalMode::~SubnormalMode() {
  if (added_bits_ != 0) SetControl(GetControl() & ~added_bits_);
}

bool SubnormalMode::Flushes() { return (GetControl() & kFlushBits) != 0; }

}  // namespace strida
