# Which GPU backends are built. They need only headers and a shader compiler: their libraries are loaded at run time.

set(STRIDA_SHADERS ${PROJECT_SOURCE_DIR}/backends/gpu/shaders)
set(gpu_driver_folders "")

# strida_gpu_option(API APT packages... NEEDS variables...) sets STRIDA_<API> to true or false. In the cache it stays
# AUTO unless the user chose, so that the next configuration sees what was installed meanwhile.
function(strida_gpu_option api)
  cmake_parse_arguments(ARG "" "" "APT;NEEDS" ${ARGN})
  string(TOUPPER STRIDA_${api} option)
  string(TOLOWER backends/${api} folder)
  set(${option} AUTO CACHE STRING "Build the ${api} backend: ON, OFF, or AUTO for if it can be built")
  if(NOT ${option})
    return()
  endif()
  list(JOIN ARG_APT " " packages)
  set(advice "On Debian or Ubuntu, run\n  sudo apt-get install ${packages}\nor do without it: -D${option}=OFF")
  foreach(need ${ARG_NEEDS})
    if(NOT ${need} AND ${option} STREQUAL AUTO)
      message(WARNING "The ${api} backend is left out, since ${need} was not found. ${advice}")
      set(${option} OFF PARENT_SCOPE)
      return()
    elseif(NOT ${need})
      message(FATAL_ERROR "The ${api} backend cannot be built, since ${need} was not found. ${advice}")
    endif()
  endforeach()
  set(${option} ON PARENT_SCOPE)
  set(gpu_driver_folders ${gpu_driver_folders} ${folder} PARENT_SCOPE)
endfunction()

find_path(STRIDA_OPENCL_HEADERS CL/cl.h)
if(ANDROID AND NOT STRIDA_OPENCL_HEADERS AND EXISTS /usr/include/CL/cl.h)
  # The NDK has none. The host's suit any system, but their neighbours do not.
  file(COPY /usr/include/CL DESTINATION ${PROJECT_BINARY_DIR}/opencl-headers)
  set(STRIDA_OPENCL_HEADERS ${PROJECT_BINARY_DIR}/opencl-headers)
endif()
strida_gpu_option(OpenCL APT opencl-c-headers NEEDS STRIDA_OPENCL_HEADERS)

find_path(STRIDA_VULKAN_HEADERS vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include)
find_program(STRIDA_GLSLC glslc HINTS $ENV{VULKAN_SDK}/bin ${ANDROID_NDK}/shader-tools/${ANDROID_HOST_TAG})
strida_gpu_option(Vulkan APT libvulkan-dev glslc NEEDS STRIDA_VULKAN_HEADERS STRIDA_GLSLC)

# strida_embed(NAME files...) gives the module NAME the definitions that gpu/embedded.h describes.
function(strida_embed name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded.cc)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  add_custom_command(OUTPUT ${source} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DVERSION=${PROJECT_VERSION} "-DFILES=${ARGN}" -DOUTPUT=${source} -P ${script})
  target_sources(strida_${name} PRIVATE ${source})
endfunction()
