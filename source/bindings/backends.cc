#include "bindings/backends.h"

#include "cpu/cpu_backend.h"
#include "reference/reference_backend.h"

namespace strida {

Result<SessionOptions> MakeBackends(std::string_view name, std::string_view precision, int threads) {
  if (precision == "fp16") return Unsupported("the precision 'fp16' is not supported in this version; use fp32");
  if (precision != "fp32") return InvalidArgument("there is no precision '{}'; use fp32", precision);
  if (threads < 0) return InvalidArgument("cannot run on {} threads; give a count, or 0 for all cores", threads);

  if (name == "reference") return SessionOptions{.backend = MakeReferenceBackend()};
  if (name == "cpu") {
    STRIDA_ASSIGN(std::shared_ptr<Backend> cpu, MakeCpuBackend({.threads = threads}));
    return SessionOptions{.backend = std::move(cpu), .fallbacks = {MakeReferenceBackend()}};
  }
  if (name == "opencl" || name == "vulkan") {
    return Unsupported("the backend '{}' is not supported in this version; use cpu or reference", name);
  }
  return InvalidArgument("there is no backend '{}'; use cpu or reference", name);
}

}  // namespace strida
