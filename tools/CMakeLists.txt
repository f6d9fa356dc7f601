add_executable(strida_cli
  agreement.cc arguments.cc backend_peer.cc cases.cc comparison.cc fallbacks.cc first_difference.cc inputs.cc load.cc
  main.cc measure.cc onnx_runtime.cc operator_list.cc picture_input.cc plans_view.cc ports.cc process.cc summary.cc
  terminal.cc text.cc
  bench_command.cc compare_command.cc convert_command.cc devices_command.cc inspect_command.cc run_command.cc
  verify_command.cc
  data/array.cc data/file.cc data/npy.cc data/npz.cc data/onnx_data.cc data/picture.cc data/small_types.cc data/stb.cc
  data/zip_reader.cc)

# The command carries the script that drives ONNX Runtime, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS run_onnx_runtime.py)
file(READ run_onnx_runtime.py script)
file(CONFIGURE OUTPUT run_onnx_runtime.inc CONTENT "R\"python(@script@)python\"" @ONLY)

target_include_directories(strida_cli PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(strida_cli PRIVATE
  strida_api strida_cli11 strida_fmt strida_json strida_protozero strida_stb strida_zip Threads::Threads)
set_target_properties(strida_cli PROPERTIES OUTPUT_NAME strida RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# These only parse flags and print, and their libraries take long to optimise.
set_source_files_properties(main.cc bench_command.cc comparison.cc devices_command.cc fallbacks.cc inspect_command.cc
  onnx_runtime.cc operator_list.cc plans_view.cc
  PROPERTIES COMPILE_OPTIONS -Os)
set_source_files_properties(data/stb.cc PROPERTIES COMPILE_OPTIONS -w)

install(TARGETS strida_cli RUNTIME DESTINATION bin)
