cmake_minimum_required(VERSION 3.22)
project(strida VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)
include(cmake/gpu.cmake)

# In order of dependency: a folder may use only those before it.
foreach(folder
    schema source/core source/region source/graph source/program source/geometry source/plan source/runtime
    source/lazy source/convert backends/reference backends/cpu backends/gpu ${gpu_driver_folders}
    source/bindings tools benchmark)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(test)
endif()
