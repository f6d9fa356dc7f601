strida_module(gpu
  SOURCES
    buffer_registry.cc cache_format.cc devices.cc driver_errors.cc embedded.cc library.cc program_cache.cc
    constants.cc context.cc encoder.cc executable.cc gpu_backend.cc recording.cc script.cc sheet.cc stream.cc support.cc
    attention.cc coded_factor.cc factor.cc indexing.cc lines.cc map.cc pieces.cc product.cc raster.cc reduce.cc resample.cc
    sort.cc windows.cc
  USES program
  LIBRARIES ${CMAKE_DL_LIBS})
