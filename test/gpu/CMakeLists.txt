strida_test(program_cache SOURCES devices_test.cc program_cache_test.cc USES gpu)

list(TRANSFORM gpu_driver_folders REPLACE "backends/" "" OUTPUT_VARIABLE drivers)
if(NOT drivers)
  return()
endif()
add_compile_definitions($<$<BOOL:${STRIDA_OPENCL}>:STRIDA_OPENCL> $<$<BOOL:${STRIDA_VULKAN}>:STRIDA_VULKAN>)
include_directories(SYSTEM
  $<$<BOOL:${STRIDA_OPENCL}>:${STRIDA_OPENCL_HEADERS}> $<$<BOOL:${STRIDA_VULKAN}>:${STRIDA_VULKAN_HEADERS}>)

# A library that stands in for both APIs, and fails the calls that a test chooses.
add_library(faulty_driver SHARED faulty_driver.cc)
target_link_libraries(faulty_driver PRIVATE ${CMAKE_DL_LIBS})
foreach(driver ${drivers})
  target_include_directories(faulty_driver PRIVATE $<TARGET_PROPERTY:strida_${driver},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()

strida_test(drivers SOURCES driver_test.cc faults_test.cc $<$<BOOL:${STRIDA_VULKAN}>:vulkan_test.cc> USES ${drivers})
target_link_libraries(drivers_test PRIVATE faulty_driver)
target_compile_definitions(drivers_test PRIVATE FAULTY_DRIVER="$<TARGET_FILE:faulty_driver>")
