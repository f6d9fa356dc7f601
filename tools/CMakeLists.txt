# Each folder includes only from those above it:
#   base       Messages, the terminal, signals and other programs.
#   data       Arrays, and the files that hold them.
#   session    From the options to a session that has run, and whether its outputs are the expected ones.
#   bench      The benchmark tool.
#   compare    The search for the operator at which two ways of running a model part.
#   commands   The flags, the other subcommands, and both programs.

# strida_quote(FILE) lets sources include NAME.inc, which is the file as a string literal.
function(strida_quote file)
  cmake_path(GET file FILENAME name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"quoted(@text@)quoted\"" @ONLY)
endfunction()
strida_quote(bench/report.css)
foreach(script peer_protocol run_litert run_onnx_runtime run_tensorflow)
  strida_quote(compare/peers/${script}.py)
endforeach()

# What both programs have. These only parse flags and print, and their libraries take long to optimise.
set(slow_to_optimise
  bench/charts.cc bench/command.cc bench/html.cc bench/machine.cc bench/plain.cc bench/profile.cc bench/results.cc
  bench/sweep.cc bench/tables.cc bench/trace.cc bench/trial.cc commands/flags.cc commands/program.cc
  session/fallbacks.cc)
add_library(strida_tools STATIC ${slow_to_optimise}
  base/memory.cc base/signals.cc base/terminal.cc base/text.cc
  data/array.cc data/file.cc data/file_kind.cc data/model_files.cc data/npy.cc data/npz.cc data/output_file.cc
  data/picture.cc data/picture_header.cc data/small_types.cc data/stb.cc data/zip_reader.cc
  session/agreement.cc session/generated_inputs.cc session/inputs.cc session/picture_input.cc session/ports.cc
  session/sessions.cc bench/isolation.cc bench/measure.cc commands/arguments.cc)
target_include_directories(strida_tools PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(strida_tools PUBLIC
  strida_headers $<LINK_ONLY:strida_bindings> strida_cli11 strida_fmt strida_json strida_stb strida_zip Threads::Threads)
set_source_files_properties(data/stb.cc PROPERTIES COMPILE_OPTIONS -w)

# One file to push. Only the C library is shared, since GPU drivers cannot be loaded into a static program.
add_executable(strida_bench commands/bench_main.cc)
list(APPEND slow_to_optimise commands/bench_main.cc)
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
  set(printers compare/comparison.cc compare/operator_list.cc compare/python_peer.cc commands/compression.cc
    commands/devices_command.cc commands/inspect_command.cc commands/main.cc commands/needs_command.cc
    commands/plans_view.cc)
  list(APPEND slow_to_optimise ${printers})
  add_executable(strida_cli ${printers}
    base/process.cc data/onnx_data.cc session/cases.cc session/load.cc compare/backend_peer.cc
    compare/first_difference.cc commands/compare_command.cc commands/convert_command.cc commands/run_command.cc
    commands/summary.cc commands/verify_command.cc)
  target_link_libraries(strida_cli PRIVATE strida_tools strida_api strida_protozero)
  set_target_properties(strida_cli PROPERTIES OUTPUT_NAME strida RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  install(TARGETS strida_cli)
endif()
set_source_files_properties(${slow_to_optimise} PROPERTIES COMPILE_OPTIONS -Os)
