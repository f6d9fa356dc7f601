# A script that writes FILES into the C++ source OUTPUT, as strida::NAME::EmbeddedFiles.

set(rows "")
foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  file(READ ${path} hex HEX)
  if(name MATCHES "\\.spv$")
    # Most words of SPIR-V are small numbers, so this halves it. gpu::Embedded::ReadWords has the code.
    string(REGEX REPLACE "(........)" " \\1" hex "${hex}")
    string(REGEX REPLACE " ([0-7].)000000" "\\1" hex "${hex}")
    string(REGEX REPLACE " (..)0(.)0000" "8\\2\\1" hex "${hex}")
    string(REGEX REPLACE " (..)000(.)00" "9\\2\\1" hex "${hex}")
    string(REPLACE " " "ff" hex "${hex}")
  endif()
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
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
