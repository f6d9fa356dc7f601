#include "opencl/source.h"

#include <algorithm>

namespace strida::opencl {
namespace {

// Resolves includes. The #line directives make a build log name the file as it is in the tree.
Status AppendFile(std::string_view name, std::string& source) {
  constexpr std::string_view kInclude = "#include \"";
  STRIDA_ASSIGN(std::string_view text, EmbeddedFiles().Read(name));
  source += Format("#line 1 \"{}\"\n", name);
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.starts_with(kInclude)) {
      line.remove_prefix(kInclude.size());
      STRIDA_TRY(AppendFile(line.substr(0, line.find('"')), source));
      source += Format("#line {} \"{}\"\n", number + 1, name);
    } else {
      source.append(line).push_back('\n');
    }
  }
  return {};
}

std::string ProgramFunction(std::span<const gpu::Call> calls) {
  std::string text = "#ifdef HAS_PROGRAM\nvec4 Program(const Spot spot, const vec4 v0) {\n";
  int value = 0;
  for (const gpu::Call& call : calls) {
    const std::string arguments = call.arity == 0 ? Format("spot, {}", call.operands[0])
                                                  : "v" + Join(std::span(call.operands).first(call.arity), ", v");
    text += Format("  const vec4 v{} = {}({});\n", ++value, call.function, arguments);
  }
  return text + Format("  return v{};\n}}\n#endif\n", value);
}

}  // namespace

Result<std::string> SourceOf(const gpu::Shader& shader) {
  std::string source = Format("#define LANES {}\n", shader.lanes);
  STRIDA_TRY(AppendFile("prelude.cl", source));
  STRIDA_TRY(AppendFile(Format("{}.comp", shader.name), source));
  source += ProgramFunction(shader.program);
  STRIDA_TRY(AppendFile("entry.cl", source));
  return source;
}

}  // namespace strida::opencl
