strida_module(opencl SOURCES api.cc command_list.cc device.cc opencl_driver.cc pipeline.cc source.cc USES gpu)
target_include_directories(strida_opencl SYSTEM PRIVATE ${STRIDA_OPENCL_HEADERS})

file(GLOB shaders CONFIGURE_DEPENDS ${STRIDA_SHADERS}/*.comp ${STRIDA_SHADERS}/*.inc)
strida_embed(opencl ${CMAKE_CURRENT_SOURCE_DIR}/prelude.cl ${CMAKE_CURRENT_SOURCE_DIR}/entry.cl ${shaders})
