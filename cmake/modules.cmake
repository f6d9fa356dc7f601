# How the project's own code is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Unique symbols could not be hidden in the static library. The notes on 32-bit Arm are about GCC 6.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-gnu-unique> -Wno-psabi)
  # These spend bytes on code outside the inner loops.
  set(lean_speed -fno-inline-functions -fno-align-functions -fno-align-jumps -freorder-blocks-algorithm=simple)
endif()
add_compile_definitions(_FILE_OFFSET_BITS=64)

set(engine_options "")
if(NOT STRIDA_CONVERTER) # Then there are no tests, which need RTTI to derive from the engine's classes.
  list(APPEND engine_options -fno-rtti -fno-asynchronous-unwind-tables)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON) # The static library's linker could not read clang's.
  endif()
  if(NOT APPLE) # Its ABI asks for them.
    list(APPEND engine_options -fomit-frame-pointer)
  endif()
endif()
if(NOT STRIDA_EXCEPTIONS)
  list(APPEND engine_options -fno-exceptions -fno-unwind-tables)
endif()

add_library(strida_headers INTERFACE)
target_include_directories(strida_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)

find_program(STRIDA_CCACHE ccache)
if(STRIDA_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${STRIDA_CCACHE})
endif()

# strida_module(NAME SOURCES ... [HOT ...] [USES ...] [LIBRARIES ...]) makes the current folder the static library strida_NAME.
# Its headers are included as "NAME/file.h" through a link that only its users have on their include path, so
# including a module that USES does not reach fails to compile.
# A release optimises SOURCES for size, and HOT, the sources that steady runs spend their time in, for speed.
function(strida_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;HOT;USES;LIBRARIES" ${ARGN})
  if(STRIDA_KEEP) # Only the CPU's microkernels stay optimised for speed.
    list(APPEND ARG_SOURCES ${ARG_HOT})
    set(ARG_HOT "")
  endif()
  set_property(SOURCE ${ARG_SOURCES} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  set_property(SOURCE ${ARG_HOT} APPEND PROPERTY COMPILE_OPTIONS ${lean_speed})
  set(root ${PROJECT_BINARY_DIR}/modules/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  list(TRANSFORM ARG_USES PREPEND strida_)
  add_library(strida_${name} STATIC ${ARG_SOURCES} ${ARG_HOT})
  target_include_directories(strida_${name} PUBLIC ${root})
  target_compile_options(strida_${name} PRIVATE ${engine_options})
  target_link_libraries(strida_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LIBRARIES})
endfunction()

# strida_link_lean(TARGET) drops unused code from what goes to a device, and suits it to pages of 16 KB.
function(strida_link_lean target)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
  else()
    target_link_options(${target} PRIVATE LINKER:--gc-sections,-z,max-page-size=16384,-z,common-page-size=16384)
  endif()
endfunction()

# strida_test(NAME SOURCES ... USES ...) makes the GoogleTest program NAME_test.
function(strida_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM ARG_USES PREPEND strida_)
  add_executable(${name}_test ${ARG_SOURCES})
  target_compile_options(${name}_test PRIVATE -O1)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)
endfunction()
