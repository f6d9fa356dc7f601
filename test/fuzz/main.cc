// fuzz --target=NAME, and then libFuzzer's arguments. Without libFuzzer, it replays files and says what became of each.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "data/file.h"
#include "files.h"
#include "targets.h"

namespace {

using strida::fuzz::Target;

const Target& FindTarget(std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    for (const Target& target : strida::fuzz::Targets()) {
      if (argument == "--target=" + std::string(target.name)) return target;
    }
  }
  std::fputs("Name a target of targets.cc, as in --target=onnx\n", stderr);
  std::exit(2);
}

}  // namespace

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

static const Target* target = nullptr;

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int* count, char*** arguments) {
  target = &FindTarget(std::span(*arguments, *count));
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->test({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  constexpr unsigned kTries = 8;
  for (unsigned i = 0; i < kTries && target->mutate != nullptr; ++i) {
    const std::string mutant = target->mutate({reinterpret_cast<const char*>(data), size}, seed + i);
    if (mutant.empty() || mutant.size() > max_size) continue;
    std::memcpy(data, mutant.data(), mutant.size());
    return mutant.size();
  }
  // These formats record their lengths, so most changes of size get no further than that.
  std::string before(reinterpret_cast<const char*>(data), size);
  for (unsigned i = 0;; ++i) {
    const size_t changed = LLVMFuzzerMutate(data, size, max_size);
    if (changed == size || seed % 8 == 0 || i == kTries) return changed;
    std::memcpy(data, before.data(), size);
  }
}
}

#else

int main(int count, char** arguments) {
  const Target& target = FindTarget(std::span(arguments, count));
  for (const char* path : std::span(arguments, count).subspan(2)) {
    const std::string bytes = strida::cli::ReadFile(path);
    std::printf("%s %s\n", target.test(bytes) ? "taken" : "refused", path);
    constexpr uint32_t kMutants = 20;
    for (uint32_t seed = 1; seed <= kMutants && target.mutate != nullptr; ++seed)
      target.test(target.mutate(bytes, seed));
  }
}

#endif
