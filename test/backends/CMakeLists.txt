add_subdirectory(test_backends)

strida_test(backends
  SOURCES
    attention_generator.cc definitions_test.cc every_backend.cc executable_test.cc expected.cc generators.cc
    large_images_test.cc opaque_backend_test.cc placement.cc primitives_test.cc problem.cc programs.cc
    raster_patterns_test.cc
  USES cpu test_backends)
