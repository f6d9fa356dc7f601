#include "files.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

// The sanitizer does not know where a mapped file ends, so a read in the rest of its last page would go unseen.
extern "C" {
void* __real_mmap64(void* address, size_t size, int protection, int flags, int descriptor, off_t offset);
int __real_munmap(void* address, size_t size);

void* __wrap_mmap64(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  void* memory = __real_mmap64(address, size, protection, flags, descriptor, offset);
  if (memory != MAP_FAILED) ASAN_POISON_MEMORY_REGION(static_cast<char*>(memory) + size, -size % getpagesize());
  return memory;
}

int __wrap_munmap(void* address, size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(address, size + -size % getpagesize());
  return __real_munmap(address, size);
}
}
#endif

namespace strida::fuzz {
namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() { fs::create_directories(path / "variables"); }
  ~Folder() { fs::remove_all(path); }

  fs::path path = fs::temp_directory_path() / ("strida-fuzz-" + std::to_string(getpid()));
};

}  // namespace

std::string ScratchPath(std::string_view name) {
  static const Folder folder;
  return folder.path / name;
}

std::string WriteScratch(std::string_view name, std::string_view bytes) {
  std::string path = ScratchPath(name);
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) throw std::runtime_error("cannot write " + path);
  return path;
}

}  // namespace strida::fuzz
