strida_module(vulkan
  SOURCES api.cc command_list.cc context.cc device.cc linker.cc memory.cc pipeline.cc validation.cc vulkan_driver.cc
  USES gpu)
target_include_directories(strida_vulkan SYSTEM PRIVATE ${STRIDA_VULKAN_HEADERS})

file(GLOB shaders CONFIGURE_DEPENDS ${STRIDA_SHADERS}/*.comp)
set(modules "")
foreach(shader ${shaders})
  cmake_path(GET shader STEM name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/shaders/${name})
  file(CONFIGURE OUTPUT ${stem}.glsl CONTENT
    "#version 450\n#include \"prelude.glsl\"\n#include \"${name}.comp\"\n#include \"postlude.glsl\"\n")
  # Not optimised, since the linker needs the functions and their names.
  add_custom_command(OUTPUT ${stem}.spv DEPENDS ${stem}.glsl DEPFILE ${stem}.d VERBATIM
    COMMAND ${STRIDA_GLSLC} -fshader-stage=compute --target-env=vulkan1.1 -O0
            -I ${CMAKE_CURRENT_SOURCE_DIR} -I ${STRIDA_SHADERS} -MD -MF ${stem}.d -o ${stem}.spv ${stem}.glsl)
  list(APPEND modules ${stem}.spv)
endforeach()
strida_embed(vulkan ${modules})
