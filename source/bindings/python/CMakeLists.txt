set(python ${Python_EXECUTABLE})
if(NOT python)
  unset(python)
  set(hints "")
  if(DEFINED ENV{VIRTUAL_ENV})
    set(hints $ENV{VIRTUAL_ENV}/bin)
  endif()
  find_program(python NAMES python3 python NAMES_PER_DIR HINTS ${hints} NO_CACHE)
endif()
execute_process(COMMAND ${python} -m nanobind --cmake_dir
  RESULT_VARIABLE failed OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(failed AND Python_EXECUTABLE)
  message(FATAL_ERROR "${python} has no nanobind. Run `${python} -m pip install nanobind`, or set STRIDA_PYTHON=OFF.")
elseif(failed)
  message(STATUS "Leaving out the Python module: set Python_EXECUTABLE to a Python that has nanobind")
  return()
endif()

set(Python_EXECUTABLE ${python} CACHE FILEPATH "The Python that the module is built for")
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
include(${nanobind_folder}/nanobind-config.cmake)

# With ${PROJECT_BINARY_DIR}/python on its path, Python imports the package straight from the build.
set(package ${PROJECT_BINARY_DIR}/python/strida)
file(GLOB files CONFIGURE_DEPENDS strida/*.py strida/*.pyi strida/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

nanobind_add_module(strida_python NB_SUPPRESS_WARNINGS
  arguments.cc arrays.cc custom.cc elementwise.cc exchange.cc indexing.cc interrupt.cc models.cc native.cc operators.cc
  session.cc tensor_array.cc tensors.cc views.cc)
target_compile_options(nanobind-static PRIVATE -w)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_FLAGS MATCHES fsanitize)
  # In instrumented code, GCC loses track of whether the std::optional of nanobind's casters is empty.
  target_compile_options(strida_python PRIVATE -Wno-maybe-uninitialized)
endif()
target_link_libraries(strida_python PRIVATE strida_api)
set_target_properties(strida_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
if(NOT APPLE)
  # Otherwise the C API is exported, and a libstrida of another version in the same process could take its place.
  target_link_options(strida_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS strida_python DESTINATION strida COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:strida_cli> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
