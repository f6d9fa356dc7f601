// Under Clang's sanitizers, Highway's headers assert, and its library is not linked.
#include <cstdio>
#include <cstdlib>

namespace hwy {
[[noreturn]] void Abort(const char* file, int line, const char* /*format*/, ...) {
  std::fprintf(stderr, "%s:%d: an assertion of Highway's failed\n", file, line);
  std::abort();
}
}  // namespace hwy
