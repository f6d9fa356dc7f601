find_package(Threads REQUIRED)

foreach(library fmt flatbuffers highway protozero cli11 json stb)
  add_library(strida_${library} INTERFACE)
endforeach()
target_compile_definitions(strida_fmt INTERFACE FMT_HEADER_ONLY)
find_program(STRIDA_FLATC flatc REQUIRED)

if(BUILD_TESTING)
  find_package(GTest REQUIRED)
endif()

add_library(strida_zip INTERFACE)
find_library(STRIDA_MINIZIP libminizip.a REQUIRED)
find_library(STRIDA_ZLIB libz.a REQUIRED)
target_link_libraries(strida_zip INTERFACE ${STRIDA_MINIZIP} ${STRIDA_ZLIB})
