add_library(strida_headers INTERFACE)
target_include_directories(strida_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)

set(engine graph runtime lazy reference cpu gpu)
set(drivers "")
foreach(api OPENCL VULKAN)
  if(STRIDA_${api})
    string(TOLOWER ${api} module)
    list(APPEND engine ${module})
    list(APPEND drivers STRIDA_${api})
  endif()
endforeach()

# libstrida and libstrida_convert.
strida_module(bindings
  SOURCES
    backends.cc boundary.cc custom.cc devices.cc late_cpu.cc model.cc session.cc session_tensors.cc tensor.cc
    tensor_array.cc tensor_devices.cc tensor_ops.cc tensor_views.cc trace.cc value.cc
  USES headers ${engine})
set_source_files_properties(devices.cc PROPERTIES COMPILE_DEFINITIONS "${drivers}")
set_source_files_properties(boundary.cc PROPERTIES COMPILE_DEFINITIONS STRIDA_VERSION="${PROJECT_VERSION}")
set_target_properties(strida_bindings PROPERTIES OUTPUT_NAME strida)
strida_module(convert_bindings SOURCES convert.cc USES bindings convert)
set_target_properties(strida_convert_bindings PROPERTIES OUTPUT_NAME strida_convert)

# Both, linked statically, with only the public headers in sight.
add_library(strida_api INTERFACE)
target_link_libraries(strida_api INTERFACE strida_headers $<LINK_ONLY:strida_convert_bindings>)

# libstrida as a shared library, which exports the C API and nothing else.
add_library(strida_shared SHARED $<TARGET_OBJECTS:strida_bindings>)
list(TRANSFORM engine PREPEND strida_)
target_link_libraries(strida_shared PUBLIC strida_headers PRIVATE ${engine})
set_target_properties(strida_shared PROPERTIES
  OUTPUT_NAME strida SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(APPLE)
  target_link_options(strida_shared PRIVATE LINKER:-exported_symbol,_strida_*,-dead_strip)
else()
  target_link_options(strida_shared PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,--no-undefined)
endif()

option(STRIDA_PYTHON "Build the Python module, if there is a Python that has nanobind" ON)
if(STRIDA_PYTHON)
  add_subdirectory(python)
endif()
