if(BUILD_TESTING)
  add_executable(raster_benchmark raster.cc)
  target_link_libraries(raster_benchmark PRIVATE strida_cpu)
endif()
