#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>
#include <vector>

// What a driver compiles. shaders/README.md describes the dialect in which shaders are written.
namespace strida::gpu {

// One line of a map program, as a call of a function in shaders/program.inc that gives a vec4. Value 0 is the second
// parameter of Program, and value i + 1 is the result of call i.
struct Call {
  std::string_view function;
  // How many values it takes. If none, it takes Program's first parameter and the int operands[0].
  int arity = 0;
  std::array<int, 3> operands{};

  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison with 0 that is generated.
  friend auto operator<=>(const Call&, const Call&) = default;
};

// No shape, stride or constant is part of it, so that one pipeline serves them all.
struct Shader {
  std::string_view name;  // Of a file shaders/NAME.comp.
  int lanes = 0;          // LANES, the size of a workgroup: a power of two, and always kMaxLanes in Vulkan.
  // The body of `vec4 Program(const Spot spot, const vec4 first)`, which returns the last value. A shader that does not
  // include program.inc has no calls.
  std::vector<Call> program;

  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison with 0 that is generated.
  friend auto operator<=>(const Shader&, const Shader&) = default;
};

inline constexpr int kMaxLanes = 64;

}  // namespace strida::gpu
