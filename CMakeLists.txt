cmake_minimum_required(VERSION 3.22)
project(strida VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)
option(STRIDA_CONVERTER "Build the importers, and the strida command and Python module that need them" ON)
option(STRIDA_BENCH "Build strida-bench" ON)
option(STRIDA_EXCEPTIONS "Recover when a small allocation fails. OFF ends the process instead, and is smaller" ON)

include(GNUInstallDirs)
include(cmake/cut_down.cmake)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)
include(cmake/gpu.cmake)

if(STRIDA_CONVERTER)
  set(converter_folder source/convert)
endif()
if(STRIDA_CONVERTER OR STRIDA_BENCH)
  set(tools_folder tools)
endif()

# In order of dependency: a folder may use only those before it.
foreach(folder
    schema source/core source/region source/graph source/program source/geometry source/plan source/runtime
    source/lazy source/frame ${converter_folder} backends/reference backends/cpu backends/gpu ${gpu_driver_folders}
    source/bindings sdk ${tools_folder})
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(benchmark)
  add_subdirectory(test)
endif()
