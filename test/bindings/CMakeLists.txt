add_executable(write_test_models write_test_models.cc)
target_link_libraries(write_test_models PRIVATE strida_graph strida_schema)
set(models add.strida layers.strida lists.strida relu.onnx concat_slice.strida slice_concat.strida endless.strida lstm.onnx)
add_custom_command(OUTPUT ${models} COMMAND write_test_models DEPENDS write_test_models)
add_custom_target(test_models DEPENDS ${models})
add_compile_definitions(MODELS="${CMAKE_CURRENT_BINARY_DIR}/")

# Strict C, against the shared library alone. Linking as C++ gives it the sanitizers' flags.
add_executable(c_api_test c_api_test.c)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
target_compile_options(c_api_test PRIVATE -Wpedantic)
target_link_libraries(c_api_test PRIVATE strida_shared)
add_dependencies(c_api_test test_models)
add_test(NAME CApi COMMAND c_api_test)

strida_test(bindings
  SOURCES
    allocation_test.cc cpp_api_test.cc custom_test.cc embedding_test.cc frame_test.cc lazy_tensor_test.cc tensor_test.cc
  USES api test_backends)
set(devices [["cpu"]] [["reference"]] $<$<BOOL:${STRIDA_OPENCL}>:"opencl"> $<$<BOOL:${STRIDA_VULKAN}>:"vulkan">)
set_source_files_properties(lazy_tensor_test.cc PROPERTIES COMPILE_DEFINITIONS "DEVICES=$<JOIN:${devices},$<COMMA>>")
add_dependencies(bindings_test test_models)

if(NOT APPLE)
  add_test(NAME SharedLibraryExportsExactlyTheCApi COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh
    ${CMAKE_NM} $<TARGET_FILE:strida_shared> ${PROJECT_SOURCE_DIR}/include/strida/strida.h
    ${PROJECT_SOURCE_DIR}/include/strida/tensor.h ${PROJECT_SOURCE_DIR}/include/strida/tensor_ops.h
    ${PROJECT_SOURCE_DIR}/include/strida/trace.h ${PROJECT_SOURCE_DIR}/include/strida/custom.h
    ${PROJECT_SOURCE_DIR}/include/strida/frame.h)
endif()
