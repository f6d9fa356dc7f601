add_compile_definitions(SOURCE="${PROJECT_SOURCE_DIR}/")
set(gpus $<$<BOOL:${STRIDA_OPENCL}>:"opencl"$<COMMA>>$<$<BOOL:${STRIDA_VULKAN}>:"vulkan">)

strida_test(faults SOURCES allocation_faults.cc faults_test.cc frozen_case.cc USES tools api)
set_source_files_properties(faults_test.cc PROPERTIES COMPILE_DEFINITIONS "GPUS=${gpus}")
if(NOT APPLE)
  target_link_options(faults_test PRIVATE LINKER:--wrap=posix_memalign)
endif()

strida_test(threads SOURCES frozen_case.cc threads_test.cc USES tools api)
