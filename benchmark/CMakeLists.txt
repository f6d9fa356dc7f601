add_library(raster_patterns STATIC raster_patterns.cc)
target_link_libraries(raster_patterns PUBLIC strida_program)

add_executable(raster_benchmark raster.cc)
target_link_libraries(raster_benchmark PRIVATE raster_patterns strida_cpu)

add_executable(gpu_raster_benchmark gpu_raster.cc)
target_link_libraries(gpu_raster_benchmark PRIVATE raster_patterns strida_bindings)

add_executable(views_benchmark views.cc)
target_link_libraries(views_benchmark PRIVATE strida_shared)

add_executable(run_raw run_raw.c)
set_target_properties(run_raw PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(run_raw PRIVATE strida_shared)
