strida_module(gpu
  SOURCES cache_format.cc devices.cc driver_errors.cc embedded.cc library.cc program_cache.cc
  USES graph program
  LIBRARIES ${CMAKE_DL_LIBS})
