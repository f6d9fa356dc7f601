# libstrida, shared and static, and how it is installed. Both export the C API and nothing else.

# Prefab names a module after its target. Elsewhere, the command has that name.
set(shared strida_shared)
if(ANDROID)
  set(shared strida)
endif()
add_library(${shared} SHARED $<TARGET_OBJECTS:strida_bindings>)
get_target_property(engine strida_bindings INTERFACE_LINK_LIBRARIES)
target_link_libraries(${shared} PRIVATE ${engine})
target_include_directories(${shared} INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(${shared} PROPERTIES
  OUTPUT_NAME strida EXPORT_NAME strida SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY) # Gradle chooses its own.
  set_target_properties(${shared} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
strida_link_lean(${shared})
if(APPLE)
  target_link_options(${shared} PRIVATE LINKER:-exported_symbol,_strida_*)
else()
  target_link_options(${shared} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--no-undefined)
endif()
add_library(strida::strida ALIAS ${shared})

# The static one is a single object whose other symbols are local, so that an application's own fmt or FlatBuffers
# cannot take the place of ours. Its sections stay apart, for the application's linker to drop.
set(archives "")
foreach(module lazy frame vulkan opencl gpu cpu reference runtime plan geometry program graph region core)
  if(TARGET strida_${module})
    list(APPEND archives $<TARGET_FILE:strida_${module}>)
  endif()
endforeach()
set(object ${CMAKE_CURRENT_BINARY_DIR}/strida.o)
set(parts $<TARGET_OBJECTS:strida_bindings> ${archives})
if(APPLE)
  list(TRANSFORM CMAKE_OSX_ARCHITECTURES PREPEND "-arch;" OUTPUT_VARIABLE architectures)
  set(merge ${CMAKE_CXX_COMPILER} ${architectures} $<$<BOOL:${CMAKE_OSX_SYSROOT}>:-isysroot${CMAKE_OSX_SYSROOT}>
    -nostdlib -r -Wl,-exported_symbol,_strida_* ${parts} -o ${object})
else()
  set(linker ${CMAKE_LINKER})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # Only its driver can finish link-time optimisation.
    set(linker ${CMAKE_CXX_COMPILER} -nostdlib -flto -flto-partition=none -flinker-output=nolto-rel -ffunction-sections -fdata-sections)
  endif()
  set(merge ${linker} -r ${parts} -o ${object}
    COMMAND ${CMAKE_OBJCOPY} --remove-section=.group --wildcard --keep-global-symbol=strida_* ${object})
endif()
add_custom_command(OUTPUT ${object} COMMAND ${merge} DEPENDS strida_bindings ${parts} COMMAND_EXPAND_LISTS VERBATIM)
add_library(strida_static STATIC ${object})
target_include_directories(strida_static INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(strida_static PROPERTIES
  OUTPUT_NAME strida EXPORT_NAME static LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# By name, so that a project which knows only C can link it.
set(runtimes ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES} ${CMAKE_DL_LIBS})
list(FILTER runtimes INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m|dl)$")
list(REMOVE_DUPLICATES runtimes)
target_link_libraries(strida_static INTERFACE ${runtimes} ${CMAKE_THREAD_LIBS_INIT})
add_library(strida::static ALIAS strida_static)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/strida TYPE INCLUDE PATTERN convert.* EXCLUDE)
install(TARGETS ${shared} strida_static EXPORT strida)

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/strida)
install(EXPORT strida NAMESPACE strida:: FILE strida-config.cmake DESTINATION ${package})
write_basic_package_version_file(strida-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/strida-config-version.cmake DESTINATION ${package})

# Its paths are relative to itself, so the installed folder can be moved.
file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM runtimes PREPEND -l)
list(JOIN runtimes " " pc_runtimes)
configure_file(strida.pc.in strida.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/strida.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_subdirectory(java)
