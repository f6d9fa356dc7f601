# A script that writes FILES into the C++ source OUTPUT, as strida::NAME::EmbeddedFiles.

set(rows "")
foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  file(SIZE ${path} size)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND rows "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
endforeach()
list(LENGTH FILES count)
string(SHA256 fingerprint "${VERSION}${rows}")

file(WRITE ${OUTPUT} "#include <array>

#include \"gpu/embedded.h\"

namespace strida::${NAME} {

gpu::Embedded EmbeddedFiles() {
  static constexpr std::array<gpu::Embedded::File, ${count}> kFiles = {{
${rows}  }};
  return {kFiles, \"${fingerprint}\"};
}

}  // namespace strida::${NAME}
")
