add_subdirectory(test_backends)

strida_test(backends
  SOURCES
    attention_generator.cc chain_test.cc definitions_test.cc every_backend.cc executable_test.cc expected.cc generators.cc
    gpu_limits_test.cc gpu_replay_test.cc gpus.cc large_images_test.cc opaque_backend_test.cc placement.cc primitives_test.cc problem.cc programs.cc
    flushing.cc flushing_test.cc functions_test.cc peak_test.cc raster_patterns_test.cc typed_work_test.cc
    coded_problems.cc coded_test.cc integer_test.cc gpu_pieces_test.cc in_place_test.cc sort_test.cc extremes_test.cc
  USES cpu test_backends)
foreach(api opencl vulkan)
  if(TARGET strida_${api})
    string(TOUPPER ${api} name)
    target_link_libraries(backends_test PRIVATE strida_${api})
    set_property(SOURCE gpus.cc APPEND PROPERTY COMPILE_DEFINITIONS STRIDA_${name})
  endif()
endforeach()
