set(engine graph runtime frame reference cpu gpu)
set(drivers "")
foreach(api OPENCL VULKAN)
  if(STRIDA_${api})
    string(TOLOWER ${api} module)
    list(APPEND engine ${module})
    list(APPEND drivers STRIDA_${api})
  endif()
endforeach()

set(sources backends.cc boundary.cc custom.cc devices.cc frame.cc late_cpu.cc model.cc session.cc value.cc)
if(NOT STRIDA_KEEP) # Tensors may use any operator.
  list(APPEND engine lazy)
  list(APPEND sources
    session_tensors.cc tensor.cc tensor_array.cc tensor_devices.cc tensor_ops.cc tensor_views.cc trace.cc)
endif()

# The C API. sdk/ makes libstrida of it.
strida_module(bindings SOURCES ${sources} USES headers ${engine})
target_compile_definitions(strida_bindings PRIVATE ${drivers})
set_source_files_properties(boundary.cc PROPERTIES COMPILE_DEFINITIONS STRIDA_VERSION="${PROJECT_VERSION}")

if(NOT STRIDA_CONVERTER)
  return()
endif()
strida_module(convert_bindings SOURCES compress.cc convert.cc USES bindings convert)
set_target_properties(strida_convert_bindings PROPERTIES OUTPUT_NAME strida_convert)

# The engine and the importers, linked statically, with only the public headers in sight.
add_library(strida_api INTERFACE)
target_link_libraries(strida_api INTERFACE strida_headers $<LINK_ONLY:strida_convert_bindings>)

option(STRIDA_PYTHON "Build the Python module, if there is a Python that has nanobind" ON)
if(STRIDA_PYTHON)
  add_subdirectory(python)
endif()
