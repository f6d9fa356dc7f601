// Follows the shader. The linker replaces this body, and can call what it calls: glslc drops every other function.
#ifdef HAS_PROGRAM
#define KEEP0(name) name(spot, 0);
#define KEEP1(name) name(first);
#define KEEP2(name) name(first, first);
#define KEEP3(name) name(first, first, first);
#define KEEP(name, arity) KEEP##arity(name)

vec4 Program(const Spot spot, const vec4 first) {
  PROGRAM_FUNCTIONS(KEEP)
  return first;
}
#endif
