# Every build compiles the targets, and can replay inputs. Only the preset `fuzz` searches for new ones.
add_executable(fuzz data_targets.cc exercise.cc files.cc graph_mutator.cc highway_abort.cc main.cc targets.cc
  ${PROJECT_SOURCE_DIR}/tools/data/onnx_data.cc)
target_link_libraries(fuzz PRIVATE strida_bindings strida_convert strida_protozero strida_schema strida_tools)
if(CMAKE_CXX_FLAGS MATCHES fuzzer)
  foreach(target fuzz strida_convert)
    target_compile_definitions(${target} PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  endforeach()
  target_sources(backends_test PRIVATE highway_abort.cc)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=mmap64,--wrap=munmap)
endif()
