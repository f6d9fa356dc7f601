# strida_quote(FILE) lets sources include NAME.inc, which is the file as a string literal.
function(strida_quote file)
  cmake_path(GET file FILENAME name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"quoted(@text@)quoted\"" @ONLY)
endfunction()
strida_quote(bench/report.css)
foreach(script peer_protocol run_litert run_onnx_runtime run_tensorflow)
  strida_quote(peers/${script}.py)
endforeach()

# What both programs have. These only parse flags and print, and their libraries take long to optimise.
set(slow_to_optimise
  fallbacks.cc flags.cc bench/charts.cc bench/command.cc bench/html.cc bench/machine.cc bench/plain.cc bench/profile.cc
  bench/results.cc bench/sweep.cc bench/tables.cc bench/trace.cc bench/trial.cc)
add_library(strida_tools STATIC ${slow_to_optimise}
  agreement.cc arguments.cc inputs.cc picture_input.cc ports.cc sessions.cc terminal.cc text.cc
  bench/isolation.cc bench/measure.cc
  data/array.cc data/file.cc data/npy.cc data/npz.cc data/picture.cc data/small_types.cc data/stb.cc data/zip_reader.cc)
target_include_directories(strida_tools PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(strida_tools PUBLIC
  strida_headers $<LINK_ONLY:strida_bindings> strida_cli11 strida_fmt strida_json strida_stb strida_zip Threads::Threads)
set_source_files_properties(data/stb.cc PROPERTIES COMPILE_OPTIONS -w)

# One file to push. Only the C library is shared, since GPU drivers cannot be loaded into a static program.
add_executable(strida_bench bench/main.cc)
target_link_libraries(strida_bench PRIVATE strida_tools)
strida_link_lean(strida_bench)
if(NOT APPLE)
  # The drivers bring their own C++ runtime, and must not see ours.
  target_link_options(strida_bench PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
endif()
set_target_properties(strida_bench PROPERTIES OUTPUT_NAME strida-bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS strida_bench)
install(PROGRAMS bench/remote.py TYPE BIN RENAME strida-bench-remote)

if(STRIDA_CONVERTER)
  set(printers main.cc comparison.cc compression.cc devices_command.cc inspect_command.cc needs_command.cc operator_list.cc
    plans_view.cc python_peer.cc)
  list(APPEND slow_to_optimise ${printers})
  add_executable(strida_cli ${printers}
    backend_peer.cc cases.cc first_difference.cc load.cc process.cc summary.cc data/onnx_data.cc
    compare_command.cc convert_command.cc run_command.cc verify_command.cc)
  target_link_libraries(strida_cli PRIVATE strida_tools strida_api strida_protozero)
  set_target_properties(strida_cli PROPERTIES OUTPUT_NAME strida RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  install(TARGETS strida_cli)
endif()
set_source_files_properties(${slow_to_optimise} PROPERTIES COMPILE_OPTIONS -Os)
